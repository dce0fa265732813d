package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
)

// The keys of a record's ConfigMap. A record has the controller read Secrets and run commands in
// pods, so it is signed: the right to write a ConfigMap must not be enough to ask for that.
const (
	RecordKey    = "follow-up.json"
	SignatureKey = "signature"
)

// Finisher makes the follow-ups that their set or guard no longer will.
type Finisher interface {
	Finish(ctx context.Context, key cache.ObjectName, target prober.Target, call driver.Call) error
}

// undoing lists the follow-ups that put the system back from what was done before them.
var undoing = []driver.Verb{driver.AfterRestart, driver.AfterHandOff, driver.AfterRemoval}

// Record is all that it takes to make a follow-up with no set, guard or roster.
type Record struct {
	// Owner names the set or the guard whose roster has the follow-up.
	Owner      string                  `json:"owner"`
	OfGuard    bool                    `json:"guard,omitempty"`
	ID         int64                   `json:"id"`
	Verb       driver.Verb             `json:"verb"`
	About      RecordedPeer            `json:"about"`
	Members    []RecordedPeer          `json:"members"`
	Membership v1alpha1.MembershipSpec `json:"membership"`
}

// RecordedPeer has no address, since the member may have another pod by the time that it is asked.
type RecordedPeer struct {
	Name      string `json:"name"`
	Host      string `json:"host"`
	Container string `json:"container,omitempty"`
}

func recordPeer(peer driver.Peer) RecordedPeer {
	return RecordedPeer{Name: peer.Name, Host: peer.Host, Container: peer.Container}
}

// ParseRecord does not check the signature.
func ParseRecord(stored *corev1.ConfigMap) (record Record, err error) {
	err = json.Unmarshal([]byte(stored.Data[RecordKey]), &record)
	return record, err
}

func (s *Sync) recordName(f roster.FollowUp) string {
	return fmt.Sprintf("%s-%d", s.Set.RosterName(), f.ID)
}

// dropMadeRecords comes before the roster forgets a follow-up, since a record that no roster
// lists is taken to be abandoned. That of a follow-up which was dropped and not made is left to be.
func (s *Sync) dropMadeRecords(ctx context.Context, p *plan.Plan) error {
	if s.Finisher == nil || p.StoredRoster == nil || p.Observation == nil {
		return nil
	}
	last := p.Observation.Last
	for _, f := range p.StoredRoster.FollowUps {
		if f.ID == last.FollowUp && last.Err == "" && slices.Contains(undoing, f.Verb) {
			return writer.IgnoreNotFound(s.Kube.CoreV1().ConfigMaps(s.Set.Namespace).Delete(ctx, s.recordName(f),
				metav1.DeleteOptions{}))
		}
	}
	return nil
}

// storeRecords comes after the roster has a follow-up, and before the act that calls for it.
func (s *Sync) storeRecords(ctx context.Context, p *plan.Plan) error {
	for _, f := range p.Roster.FollowUps {
		if s.Finisher == nil || !slices.Contains(undoing, f.Verb) {
			continue
		}
		err := s.storeRecord(ctx, p, f)
		if writer.Refused(err) || errors.Is(err, errUnsigned) {
			// The roster still has the follow-up, and holding the set up would keep it from being made.
			s.Event(ctx, corev1.EventTypeWarning, v1alpha1.ReasonChangingMembership,
				fmt.Sprintf("The follow-up %s is lost if %s is deleted before it is made: %v", f.Verb, s.Set.Name, err))
		} else if err != nil {
			return err
		}
	}
	return nil
}

var errUnsigned = errors.New("its record cannot be signed")

func (s *Sync) storeRecord(ctx context.Context, p *plan.Plan, f roster.FollowUp) error {
	stored := s.Cluster.Records.Get(s.Set.Namespace, s.recordName(f))
	if stored != nil {
		if old, err := ParseRecord(stored); err == nil && equality.Semantic.DeepEqual(old.Membership, p.Set.Spec.Membership) {
			return nil
		}
	}
	text, err := json.Marshal(recordOf(p.Snapshot, s.ofGuard, f))
	if err != nil {
		return err
	}
	signature, err := s.Signer.Sign(ctx, s.Set.Namespace, string(text))
	if err != nil {
		return fmt.Errorf("%w: %w", errUnsigned, err)
	}
	data := map[string]string{RecordKey: string(text), SignatureKey: signature}
	records := writer.New("ConfigMap", s.Kube.CoreV1().ConfigMaps(s.Set.Namespace), s.Cluster.Records,
		&writer.Expectations{})
	if stored != nil {
		if stored.Data[RecordKey] == data[RecordKey] {
			return nil
		}
		return records.Update(ctx, stored, func(record *corev1.ConfigMap) { record.Data = data })
	}
	meta := metav1.ObjectMeta{Name: s.recordName(f), OwnerReferences: dataHolders(p.Snapshot)}
	metav1.SetMetaDataLabel(&meta, v1alpha1.LabelFollowUp, s.Set.Name)
	return writer.IgnoreAlreadyExists(records.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: data}))
}

func recordOf(s *member.Snapshot, ofGuard bool, f roster.FollowUp) Record {
	about := recordPeer(s.Peer(s.Describe(f.Member, roster.Entry{})))
	record := Record{
		Owner:      s.Set.Name,
		OfGuard:    ofGuard,
		ID:         f.ID,
		Verb:       f.Verb,
		About:      about,
		Membership: s.Set.Spec.Membership,
	}
	for _, peer := range s.Asked() {
		record.Members = append(record.Members, recordPeer(peer))
	}
	return record
}

// dataHolders lists a claim of each member, or else its pod. With those as its owners, Kubernetes
// deletes a record once the system's data has gone, and nothing is left to put back.
func dataHolders(s *member.Snapshot) (owners []metav1.OwnerReference) {
	for _, m := range s.Members {
		switch {
		case len(m.Claims) > 0:
			claim := m.Claims[0]
			owners = append(owners, metav1.OwnerReference{
				APIVersion: "v1",
				Kind:       "PersistentVolumeClaim",
				Name:       claim.Name,
				UID:        claim.UID,
			})
		case m.Pod != nil:
			owners = append(owners, metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: m.Pod.Name, UID: m.Pod.UID})
		}
	}
	return owners
}

// KeyOf gives the key of a record's owner, if the record is this controller's.
func (c *Controller[T]) KeyOf(namespace string, record Record) (key cache.ObjectName, own bool) {
	return c.key(namespace, record.Owner), record.OfGuard == c.OfGuards
}

// Abandoned reports whether a record's owner has gone, or no longer has the follow-up in its roster.
// It believes the caches only when they say that the owner will make the follow-up.
func (c *Controller[T]) Abandoned(ctx context.Context, namespace string, record Record) (bool, error) {
	listedIn := func(stored *corev1.ConfigMap) bool {
		return slices.ContainsFunc(RosterIn(stored, record.Owner).FollowUps, func(f roster.FollowUp) bool {
			return f.ID == record.ID
		})
	}
	if caches.Present(c.Cached(namespace, record.Owner)) && listedIn(c.Roster(namespace, record.Owner)) {
		return false, nil
	}
	if owned, err := c.Exists(ctx, namespace, record.Owner); !owned {
		return err == nil, err
	}
	stored, err := c.Kube.CoreV1().ConfigMaps(namespace).Get(ctx, Named(record.Owner).RosterName(), metav1.GetOptions{})
	if err != nil {
		return apierrors.IsNotFound(err), writer.IgnoreNotFound(err)
	}
	return !listedIn(stored), nil
}

// RosterIn gives an empty roster for one that is missing or cannot be read.
func RosterIn(stored *corev1.ConfigMap, owner string) *roster.Roster {
	read, _ := roster.Read(stored, owner)
	return cmp.Or(read, &roster.Roster{})
}
