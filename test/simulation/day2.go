package simulation

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/restarton"
)

// FirstDay2Seed is where the seeds begin whose sets and guards restart on a Secret,
// have a window, an order or canaries, and move members and replace their claims.
const FirstDay2Seed = 2_000_000

// day2 is what a workload has for those features.
type day2 struct {
	// secrets has every version of its Secret, and is empty if it restarts on none.
	secrets []secretVersion
	// shown is the version that the controller has seen, and shownGone whether it has seen that there is none.
	shown                 int
	secretGone, shownGone bool
	// shownAt is the version at which it was last shown anything.
	shownAt int
	// goneSince is when it was first shown that there is none.
	goneSince time.Time
	// period is the time from one opening of its window to the next, or zero.
	period time.Duration
	after  *workload
	// rebuilds and rebalances are what its user wants whenever it is Managed.
	rebuilds, rebalances bool
	// novelties has the time of each value that was given to the edited variable only once.
	novelties map[string]time.Time
	// canaries have been restarted since the last edit, and resumed is set if a resume has come since the last novelty.
	canaries []string
	resumed  bool
}

type secretVersion struct {
	data  string
	since time.Time
	// recorded is set once the controller has had its chance to record it, until the roster is lost.
	recorded bool
}

var day2Faults = []weighted{
	{90, (*workload).editAnew}, {50, (*workload).editAll}, {70, (*workload).changeSecret}, {30, (*workload).toggleSecret},
	{50, (*workload).resume},
	{60, (*workload).askMove}, {60, (*workload).editStorage}, {40, (*workload).taintZone},
	{30, (*workload).toggleSingleCopy},
}

const (
	absentClass = "absent"
	openFor     = 40 * time.Second
)

func (w *world) playsDay2() bool { return w.classes != nil }

func (w *world) addClasses() {
	w.classes = newTable[*storagev1.StorageClass](w)
	for _, name := range []string{"fast", "slow"} {
		w.classes.add(&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
}

func (s *workload) chooseFeatures(spec *v1alpha1.QuorumSetSpec) {
	rotation := &spec.Rotation
	s.novelties = map[string]time.Time{}
	rotation.PauseAfter = pick[int32](s.world, 0, 0, 0, 1, 1, 2)
	if s.chance(50) {
		s.secrets = []secretVersion{{data: "1"}}
		rotation.RestartOn.Secrets = []string{s.secretName()}
		source := &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: s.secretName()}}
		spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: source}}
	}
	if s.chance(35) {
		minutes := pick(s.world, 1, 2)
		s.period = time.Duration(minutes) * time.Minute
		rotation.Window = &v1alpha1.Window{Schedule: fmt.Sprintf("*/%d * * * *", minutes), Duration: openFor.String()}
	}
	if first := s.workloads[0]; first != s {
		s.after = first
		rotation.After = []string{first.name}
	}
	s.rebuilds = s.managed() && s.chance(70)
	s.rebalances = s.managed() && s.chance(50)
	s.allowRebuilding(spec)
	s.note("features", fmt.Sprintf("restartOn=%v window=%v after=%v pauseAfter=%d %s %s",
		rotation.RestartOn.Secrets, s.period, rotation.After, rotation.PauseAfter, rotation.Storage,
		spec.Placement.Rebalance))
}

// allowRebuilding keeps a spec valid under its membership.
func (s *workload) allowRebuilding(spec *v1alpha1.QuorumSetSpec) {
	managed := spec.Membership.Mode == v1alpha1.MembershipManaged
	if s.rebuilds {
		spec.Rotation.Storage = map[bool]v1alpha1.Storage{true: v1alpha1.StorageReplace, false: v1alpha1.StorageKeep}[managed]
	}
	if s.rebalances {
		spec.Placement.Rebalance = map[bool]v1alpha1.Rebalance{true: v1alpha1.RebalanceAuto,
			false: v1alpha1.RebalanceManual}[managed]
	}
}

// editAnew makes a revision that there has never been.
func (s *workload) editAnew() {
	value := fmt.Sprint("v", s.version)
	s.setEnv(corev1.EnvVar{Value: value})
	s.novelties[value] = s.now()
	s.resumed = false
}

// editAll is one upgrade, which reaches the sets in any order.
func (s *workload) editAll() {
	for _, i := range s.rng.Perm(len(s.workloads)) {
		s.workloads[i].editAnew()
	}
}

func (s *workload) changeSecret() {
	const fewerThanARosterKeeps = 9
	data := pick(s.world, "1", "2", "3", badSecret)
	if len(s.secrets) > 0 && len(s.secrets) < fewerThanARosterKeeps && data != s.secrets[len(s.secrets)-1].data {
		s.happen(func(s *workload) { s.setSecret(data) })
		s.keep((*workload).restartPlain) // As a chart's checksum would.
	}
}

func (s *workload) setSecret(data string) {
	s.note("the Secret changes", s.name, data)
	s.secrets = append(s.secrets, secretVersion{data: data, since: s.now()})
}

func (s *workload) secretName() string { return s.name + "-tls" }

func (s *workload) secretIsBad() bool {
	return len(s.secrets) > 0 && s.secrets[len(s.secrets)-1].data == badSecret
}

// heedSecret notes that the controller has had its chance to record the Secret's data.
func (s *workload) heedSecret() {
	if len(s.secrets) > 0 && !s.shownGone {
		s.secrets[s.shown].recorded = true
	}
}

func (s *workload) toggleSecret() {
	if len(s.secrets) > 0 {
		s.happen(func(s *workload) { s.setSecretGone(!s.secretGone) })
		s.note("the Secret is missing", s.name, fmt.Sprint(s.secretGone))
	}
}

func (s *workload) setSecretGone(gone bool) {
	// Data that the controller first sees in a Secret that has been made anew dates from then.
	if last := len(s.secrets) - 1; s.secretGone && last > 0 && !s.secrets[last].recorded {
		s.secrets[last].since = s.now()
	}
	s.secretGone = gone
}

func (s *workload) configWatch() []move {
	if s.subject == nil || len(s.secrets) == 0 || (s.shown == len(s.secrets)-1 && s.shownGone == s.secretGone) {
		return nil
	}
	return []move{s.showSecret}
}

func (s *workload) showSecret() {
	if len(s.secrets) > 0 {
		if s.secretGone && !s.shownGone {
			s.goneSince = s.now()
		}
		s.shown = len(s.secrets) - 1
		s.shownGone = s.secretGone
		s.shownAt = s.version
		s.queued = true
	}
}

func (w *world) configs(refs []restarton.ConfigRef) (configs []restarton.Config) {
	for _, ref := range refs {
		s := w.ownerOf(ref.Name)
		config := restarton.Config{ConfigRef: ref, ChangedAt: s.goneSince}
		if !s.shownGone {
			config.Digest.Sum = s.secrets[s.shown].data
			config.ChangedAt = s.secrets[s.shown].since
		}
		configs = append(configs, config)
	}
	return configs
}

func (s *workload) askMove() {
	if !s.managed() {
		return
	}
	s.withPod(func(pod *corev1.Pod) {
		to := pick(s.world, s.zones...)
		s.note("a move is asked for", pod.Name, to)
		s.replaced[pod.Name] = s.replaced[pod.Name] || to != s.homeOf(pod.Name)
		s.pods.edit(pod.Name, func(pod *corev1.Pod) {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationMoveTo, to)
		})
	})
}

func (s *workload) editStorage() {
	if !s.rebuilds {
		return
	}
	s.edit(func(spec *v1alpha1.QuorumSetSpec, _ *corev1.Container) {
		claim := &spec.VolumeClaimTemplates[0].Spec
		if s.chance(70) {
			claim.StorageClassName = new(pick(s.world, "fast", "slow", absentClass))
		} else {
			claim.Resources.Requests[corev1.ResourceStorage] = resource.MustParse("500Mi")
		}
		s.note("the storage changes", s.name, cmp.Or(classOf(&spec.VolumeClaimTemplates[0]), "default"))
	})
}

func classOf(claim *corev1.PersistentVolumeClaim) string {
	return ptr.Deref(claim.Spec.StorageClassName, "")
}
