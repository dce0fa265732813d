package member

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/progress"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Facts are the objects that bear on one set or guard. They come from shared caches, so nothing may change them.
type Facts struct {
	// Set is the QuorumSet, or what a guard has in common with one.
	Set   *v1alpha1.QuorumSet
	Owner Owner
	Now   time.Time
	// Update is the revision that the spec describes. A guard has one for each member, and this only names them.
	Update *revision.Revision
	// Revisions holds, by name, the other revisions that are in use.
	Revisions map[string]*revision.Revision
	// StoredRoster is nil if the set has none.
	StoredRoster *roster.Roster
	// Pods holds the members' pods by name.
	Pods map[string]*corev1.Pod
	// OtherReadyPods counts the ready pods that are not members, and that Kubernetes counts towards the budget.
	OtherReadyPods int
	// Claims holds the claims of each member, and those left from each former member, by that member's name.
	Claims map[string][]*corev1.PersistentVolumeClaim
	// Volumes holds the claims' volumes by name.
	Volumes map[string]*corev1.PersistentVolume
	Nodes   Nodes
	// AssumedDomains stand in for nodes, in a preview that has none.
	AssumedDomains []string
	// Budget is the set's own, and ForeignBudgets are other people's that select its members.
	Budget         *policyv1.PodDisruptionBudget
	ForeignBudgets []*policyv1.PodDisruptionBudget
	// Observation is nil in a set that has no driver.
	Observation   *driver.Observation
	ClusterDomain string
	// StorageClasses holds all of them by name, and is nil if they are not known.
	StorageClasses map[string]*storagev1.StorageClass
	// Config has what is known of the objects under rotation.restartOn.
	Config []restarton.Config
	// Others is the wait for the sets under rotation.after, or nil.
	Others *Wait
	// OthersLag is how long a change to one of those may go unseen.
	OthersLag time.Duration
	// Admission says whether Quorate is asked before a pod goes,
	// and Requests are those that await its answer, oldest first.
	Admission Admission
	Requests  []*Request
	// Crowded is set while Kubernetes has many evictions in other sets yet to count.
	Crowded bool
	// Verdicts answer the trials that earlier plans asked for.
	Verdicts map[Attempt]Verdict
	// Refusals holds the API server's reasons for not changing a pod in place.
	Refusals map[Attempt]string
	// Progress, Restarting and Availability are those of the last plan.
	Progress     progress.Record
	Restarting   sets.Set[string]
	Availability Availability
	// Hosts is that of the last plan's roster. The stored roster may lack them, if it was deleted or a write failed.
	Hosts map[string]string
	// RepairOnly asks for a plan that needs no intent to be stored first.
	// It only keeps the budget, and gives members their pods back.
	RepairOnly bool
}

// Owner is whatever makes the members' pods: Quorate for a QuorumSet, and Kubernetes for a guard.
// Each later stage asks a little more of it, and the plan's Owner lists all of that.
type Owner interface {
	// Enlist has the roster list the members.
	Enlist(*Snapshot)
	// Describe fills in a member's [Origin], and reads its revision and its requests.
	Describe(*Snapshot, *Member)
	// Label is the key of the label that names the set or the guard on its budget.
	Label() string
	// Select is the selector of a budget over the given members, or nil if there can be none.
	// Except is the domain that has all the rest, or "".
	Select(s *Snapshot, members []*Member, except string) *metav1.LabelSelector
	// NextLabels are those of the pod that a member with no pod will get.
	NextLabels(*Snapshot, *Member) labels.Set
	// HowToInclude says how the user can make a member of one
	// that the system lists under a name or an address, or returns "".
	HowToInclude(listed string) string
}

// Nodes holds the cluster's nodes by name.
type Nodes map[string]*corev1.Node

// Blank reports whether no member is on record.
func (f *Facts) Blank() bool { return f.StoredRoster == nil || len(f.StoredRoster.Members) == 0 }

// AddClaim files a claim under its member, with its volume. VolumeNamed returns nil for one that it does not know.
func (f *Facts) AddClaim(
	member string, claim *corev1.PersistentVolumeClaim, volumeNamed func(string) *corev1.PersistentVolume,
) {
	f.Claims[member] = append(f.Claims[member], claim)
	if volume := volumeNamed(claim.Spec.VolumeName); volume != nil {
		f.Volumes[volume.Name] = volume
	}
}

// AddClasses gives the facts all of the cluster's storage classes.
func (f *Facts) AddClasses(classes []*storagev1.StorageClass) {
	f.StorageClasses = map[string]*storagev1.StorageClass{}
	for _, class := range classes {
		f.StorageClasses[class.Name] = class
	}
}
