package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
)

// MayLoseWrites is said of every recovery from a survivor.
const MayLoseWrites = "Writes that were acknowledged may be lost, since only the lost members may have had them."

// begin is the record of a new procedure, which takes the place of an earlier one that may be nil.
func begin(k kind, source string, earlier *record, s *member.Snapshot) *record {
	r := &record{Format: recordFormat, Kind: k, Source: source, ID: time.Now().UTC().Format("20060102t150405")}
	r.WasPaused = v1alpha1.Asked(&s.Set.ObjectMeta, v1alpha1.AnnotationPaused)
	if earlier != nil {
		r.stored = earlier.stored
		r.Revision = earlier.Revision
		if !earlier.Finished {
			r.WasPaused = r.WasPaused && earlier.WasPaused
		}
	}
	return r
}

// add refuses a member that could not be kept from starting again with its data.
func (r *record) add(members ...*member.Member) error {
	for _, m := range members {
		if len(m.ClaimNames) == 0 && !m.WithoutData {
			return fmt.Errorf("%s has no claim, so its data cannot be set aside; follow the steps that kubectl quorate diagnose gives",
				m.Name)
		}
		p := &participant{Name: m.Name}
		for _, name := range m.ClaimNames {
			p.Claims = append(p.Claims, &claim{Name: name})
		}
		r.Members = append(r.Members, p)
	}
	return nil
}

// earlier reads the last procedure's record. It refuses if that is unfinished, and is not the one that is asked for.
func (s *System) earlier(ctx context.Context, k kind, source string) (*record, error) {
	r, err := s.readRecord(ctx)
	if err != nil || !r.unfinished() || (r.Kind == k && (source == "" || source == r.Source)) {
		return r, err
	}
	return nil, fmt.Errorf("another procedure is unfinished; go on with it first:\n  %s", s.commandOf(r))
}

func (s *System) notSupported(what string) error {
	return fmt.Errorf("there is no way to %s the system of %s under this kind; %s gives its makers' steps",
		what, s.Set.Name, shell.Namespace(s.Name).Quorate("diagnose", s.Reference))
}

func (s *System) seeds(command func(system.Seed) []string) bool {
	return command != nil && (!s.profile().Recovery.OnlySets || !s.Owner.IsGuard())
}

func (s *System) canRecover() error {
	forces := s.membership().HasDriver() && prober.ForcerOf(driver.Config{Spec: s.membership()}) != nil
	if !forces && !s.seeds(s.profile().Recovery.FromSurvivor) {
		return s.notSupported("recover")
	}
	return nil
}

func (s *System) canRestore() error {
	if !s.seeds(s.profile().Recovery.FromBackup) {
		return s.notSupported("restore")
	}
	return nil
}

// Recover prepares a new cluster from one survivor, which is the most advanced if from is "".
func (s *System) Recover(ctx context.Context, from string) (*Procedure, error) {
	earlier, err := s.earlier(ctx, recovering, from)
	if err != nil || earlier.unfinished() {
		return s.procedure(earlier, err)
	}
	if err := s.canRecover(); err != nil {
		return nil, err
	}
	d, snapshot, err := s.examine(ctx)
	if err != nil {
		return nil, err
	}
	name, err := d.Survivor(from)
	if err != nil {
		return nil, err
	}
	r := begin(recovering, name, earlier, snapshot)
	survivor := snapshot.Member(name)
	r.Revision = max(r.Revision, d.highestRevision())
	if command := s.profile().Recovery.FromSurvivor; command != nil {
		return s.procedure(r, s.planSeed(ctx, r, snapshot, survivor, command))
	}
	err = s.call(ctx, func(ctx context.Context, config driver.Config) (err error) {
		r.Configuration, err = prober.ForcerOf(config).Configuration(ctx, snapshot.Peer(survivor))
		return err
	})
	others := snapshot.Where(func(m *member.Member) bool { return m != survivor })
	return s.procedure(r, errors.Join(err, r.add(others...)))
}

// Restore prepares a new cluster from a backup, which is written CLAIM:PATH.
// It may follow a recovery that could not be finished.
func (s *System) Restore(ctx context.Context, backup string) (*Procedure, error) {
	earlier, err := s.readRecord(ctx)
	if err != nil || (earlier.unfinished() && earlier.Kind == restoring && earlier.Source == backup) {
		return s.procedure(earlier, err)
	}
	if err := s.canRestore(); err != nil {
		return nil, err
	}
	d, snapshot, err := s.examine(ctx)
	if err != nil {
		return nil, err
	}
	// A member that does not answer is stopped like any other, but only a node that is in touch can confirm that.
	for _, m := range snapshot.Members {
		if err := checkNode(snapshot, m); err != nil {
			return nil, err
		}
	}
	first, err := s.nearBackup(ctx, snapshot, backup)
	if err != nil {
		return nil, err
	}
	r := begin(restoring, backup, earlier, snapshot)
	r.Revision = max(r.Revision, d.highestRevision())
	if err := s.planSeed(ctx, r, snapshot, first, s.profile().Recovery.FromBackup); err != nil {
		return nil, err
	}
	if earlier.unfinished() {
		r.takeOver(earlier, snapshot)
	}
	return s.procedure(r, nil)
}

// takeOver keeps on record the members that an unfinished procedure still holds back, with their old volumes.
func (r *record) takeOver(earlier *record, s *member.Snapshot) {
	for _, m := range r.Members {
		i := slices.IndexFunc(earlier.Members, func(other *participant) bool { return other.Name == m.Name })
		if i < 0 || !slices.ContainsFunc(s.Member(m.Name).Claims, isHeld) {
			continue
		}
		m.Stopped = true
		m.Claims = nil
		for _, c := range earlier.Members[i].Claims {
			m.Claims = append(m.Claims, &claim{Name: c.Name, Old: c.Old})
		}
	}
}

func checkNode(s *member.Snapshot, m *member.Member) error {
	if node := unconfirmedNode(s, m); node != "" {
		return fmt.Errorf("%s may still be running: %s", m.Name, outOfTouch(node))
	}
	return nil
}

// nearBackup is the member to fill from a backup:
// one in a domain where the backup's volume can be mounted, or else the first.
func (s *System) nearBackup(ctx context.Context, snapshot *member.Snapshot, backup string) (*member.Member, error) {
	name, _, err := ParseBackup(backup)
	if err != nil {
		return nil, err
	}
	holder, err := live.Optional(s.Kube.CoreV1().PersistentVolumeClaims(s.Name).Get(ctx, name, metav1.GetOptions{}))
	switch {
	case err != nil:
		return nil, err
	case holder == nil || !member.Bound(holder):
		return nil, fmt.Errorf("there is no claim %s with a volume in namespace %s", name, s.Name)
	case len(snapshot.Members) == 0:
		return nil, fmt.Errorf("%s has no members; scale it to its size first", s.Set.Name)
	}
	volume, err := s.Kube.CoreV1().PersistentVolumes().Get(ctx, holder.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	for _, m := range snapshot.Members {
		for _, node := range snapshot.Nodes {
			inDomain := m.Domain != "" && node.Labels[snapshot.Set.Spec.Placement.TopologyKey] == m.Domain
			if inDomain && placement.Reaches(node, []*corev1.PersistentVolume{volume}) {
				return m, nil
			}
		}
	}
	return snapshot.Members[0], nil
}

// Replace prepares new, empty claims for one member of a system that has a quorum without it.
func (s *System) Replace(ctx context.Context, name string) (*Procedure, error) {
	earlier, err := s.earlier(ctx, replacing, name)
	if err != nil || earlier.unfinished() {
		return s.procedure(earlier, err)
	}
	if profile := s.profile(); profile.Data != system.DataCopied && !profile.Recovery.Rejoins {
		return nil, fmt.Errorf("nothing shows that the others would give an empty %s its data and its place back, "+
			"so replace it by the system's own procedure", name)
	}
	o, err := s.mayReplace(ctx, name)
	if err != nil {
		return nil, err
	}
	m := o.Member(name)
	if err := s.checkJoins(ctx, o.Snapshot, m); err != nil {
		return nil, err
	}
	r := begin(replacing, name, earlier, o.Snapshot)
	return s.procedure(r, r.add(m))
}

// mayReplace wants a fresh view in which all others are healthy. For a member that still serves, it asks the gate too.
func (s *System) mayReplace(ctx context.Context, name string) (observation, error) {
	o, err := s.observe(ctx)
	if err != nil {
		return o, fmt.Errorf("%s: %w", s.Set.Name, err)
	}
	m := o.Member(name)
	seen := o.seen(name)
	if m == nil {
		return o, fmt.Errorf("%s has no member %s", s.Set.Name, name)
	}
	others := o.Where(func(other *member.Member) bool { return other != m })
	if !slices.ContainsFunc(others, func(other *member.Member) bool { return !other.WithoutData }) {
		return o, fmt.Errorf("%s has no other member to copy the data from", name)
	}
	// Another that is empty has nothing to lose, and two such members could otherwise never be replaced.
	for _, other := range others {
		its := o.seen(other.Name)
		if its.Health != v1alpha1.Healthy && (seen.Health == v1alpha1.Healthy || !o.LostData(other)) {
			return o, fmt.Errorf("%s is not healthy, so %s may have data that it lacks: %s", other.Name, name, its.Message)
		}
	}
	noQuorum := o.NoQuorum(o.Set.Spec.Disruption.Policy)
	switch {
	case noQuorum != "":
		return o, errors.New(noQuorum + "; see kubectl quorate diagnose " + s.Reference)
	case o.Refusal != "":
		return o, errors.New("the driver is not let in: " + o.Refusal)
	case seen.Critical != "":
		return o, fmt.Errorf("the system cannot spare %s: %s", name, seen.Critical)
	case o.Spare != nil && *o.Spare < 1 && seen.Health == v1alpha1.Healthy:
		return o, fmt.Errorf("the system can spare no member, so %s may have the only copy of some data", name)
	case s.profile().Recovery.Rejoins && seen.Vote == "":
		return o, fmt.Errorf("the driver gets no list of members, so it cannot take %s off that list; give it credentials that may", name)
	}
	if err := checkNode(o.Snapshot, m); err != nil || seen.Health != v1alpha1.Healthy {
		return o, err
	}
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Name: name, Namespace: s.Name},
		DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
	}
	return o, s.Kube.PolicyV1().Evictions(s.Name).Evict(ctx, eviction)
}

// Undo prepares the way back to the volumes that the last recovery or restore set aside.
func (s *System) Undo(ctx context.Context) (*Procedure, error) {
	earlier, err := s.readRecord(ctx)
	switch {
	case err != nil || (earlier != nil && earlier.Kind == undoing && !earlier.Finished):
		// Even one that has stopped nobody goes on, since only its record still names the old volumes.
		return s.procedure(earlier, err)
	case earlier == nil, earlier.Kind == replacing, earlier.Kind == undoing, !earlier.Finished && !earlier.unfinished():
		return nil, errors.New("the last procedure on record, if there is one, is no recovery or restore that has stopped a member")
	case earlier.Forced:
		return nil, fmt.Errorf("%s was forced as it ran, and its old peers would now be a second cluster; "+
			"to read their data, mount the claims with the label %s=%s in a pod of your own", earlier.Source,
			v1alpha1.LabelKept, s.Set.Name)
	}
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	r := begin(undoing, "", earlier, snapshot)
	for _, m := range earlier.Members {
		if !m.Stopped {
			continue
		}
		back := &participant{Name: m.Name}
		for _, c := range m.Claims {
			back.Claims = append(back.Claims, &claim{Name: c.Name, Next: c.Old})
		}
		r.Members = append(r.Members, back)
	}
	return s.procedure(r, s.checkKept(ctx, r))
}

// checkKept refuses an undo whose volumes have been deleted, before any member is stopped for it.
func (s *System) checkKept(ctx context.Context, r *record) error {
	for _, m := range r.Members {
		for _, c := range m.Claims {
			if c.Next == "" {
				continue
			}
			if _, err := s.Kube.CoreV1().PersistentVolumes().Get(ctx, c.Next, metav1.GetOptions{}); err != nil {
				return fmt.Errorf("the old volume of %s cannot be found: %w", m.Name, err)
			}
		}
	}
	return nil
}
