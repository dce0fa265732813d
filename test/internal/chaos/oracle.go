package chaos

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/test/framework"
)

// notice is how long a fault that the system knows of may take to reach the budget: the
// longest pause between two observations, one that times out, and Kubernetes' count.
const notice = 25 * time.Second

// oracle judges each pod that is taken away while it is up: by a drain, a plain delete or Quorate.
type oracle struct {
	*framework.Env
	replicas *replicas

	mu   sync.Mutex
	pods framework.Pods
	// voters is the system's last answer.
	voters []string
	fault  *fault
	// judged counts the pods, and underFault those that went while a fault had to be known.
	judged, underFault int
	// excused counts the plain deletes that cost the quorum while Quorate was down.
	excused int
	// taken has each pod that went while it was up.
	taken moments
}

// fault is one of a member, while it lasts.
type fault struct {
	// knownAt is when Quorate has to know of it.
	knownAt time.Time
	strikes func(*corev1.Pod) bool
	// wereUp has the pods that were up when it began.
	wereUp sets.Set[types.UID]
}

func startOracle(e *framework.Env, system System, replicas *replicas) *oracle {
	o := &oracle{Env: e, replicas: replicas, pods: e.Pods(system.Name)}
	o.voters = o.pods.Names()
	ctx, cancel := context.WithCancel(e.T.Context())
	factory := informers.NewSharedInformerFactoryWithOptions(e.Kube, 0, informers.WithNamespace(e.Namespace),
		informers.WithTweakListOptions(func(options *metav1.ListOptions) { options.LabelSelector = "app=" + system.Name }))
	_, err := factory.Core().V1().Pods().TypedInformer().AddTypedEventHandler(
		cache.TypedResourceEventHandlerFuncs[*corev1.Pod]{
			AddFunc:    func(pod *corev1.Pod) { o.see(ctx, system, pod.Name, pod) },
			UpdateFunc: func(_, pod *corev1.Pod) { o.see(ctx, system, pod.Name, pod) },
			DeleteFunc: func(deleted cache.DeletedObject[*corev1.Pod]) { o.see(ctx, system, deleted.GetName(), nil) },
		})
	e.Must(err)
	factory.StartWithContext(ctx)
	e.T.Cleanup(func() {
		cancel()
		factory.Shutdown()
	})
	return o
}

func (o *oracle) see(ctx context.Context, system System, name string, pod *corev1.Pod) {
	o.mu.Lock()
	defer o.mu.Unlock()
	old := o.pods[name]
	now := time.Now()
	o.pods[name] = pod
	if pod == nil {
		delete(o.pods, name)
	}
	stays := pod != nil && pod.DeletionTimestamp == nil
	if !framework.Up(old) || stays {
		return
	}
	o.taken.add(name)
	if system.Voters != nil {
		if voters, err := system.Voters(ctx); err == nil {
			o.voters = voters
		}
	}
	o.judged++
	if o.fault.known(now) {
		o.underFault++
	}
	left, lost := costsQuorum(old, o.voters, o.pods, o.fault, now)
	switch {
	case !lost:
	case !evicted(cmp.Or(pod, old)) && o.replicas.down(ctx):
		o.excused++
	default:
		status := o.TryPlugin("", "status", system.Name)
		o.T.Errorf("at %s %s was taken away, which left only %v of the voters %v:\n%s",
			now.Format(time.StampMilli), name, left, o.voters, status.Out)
	}
}

// evicted tells an eviction, which keeps to the budgets while Quorate is down, from a plain delete.
func evicted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget
	})
}

// costsQuorum reports whether the system needed a pod that has just been taken away. A fault counts
// against that only once it has to be known, and until then a pod that it has made unready counts as up.
func costsQuorum(
	taken *corev1.Pod, voters []string, pods framework.Pods, f *fault, now time.Time,
) (left []string, lost bool) {
	left = slices.DeleteFunc(slices.Clone(voters), func(name string) bool {
		pod := pods[name]
		switch {
		case pod == nil || pod.DeletionTimestamp != nil:
			return true
		case f.known(now):
			return !framework.Up(pod) || f.strikes(pod)
		default:
			return !framework.Up(pod) && (f == nil || !f.wereUp.Has(pod.UID))
		}
	})
	served := slices.Contains(voters, taken.Name) && (f == nil || !f.strikes(taken))
	return left, served && 2*len(left) <= len(voters)
}

func (f *fault) known(now time.Time) bool { return f != nil && now.After(f.knownAt) }

func (o *oracle) during(knownAt time.Time, strikes func(*corev1.Pod) bool) (end func()) {
	f := &fault{knownAt: knownAt, strikes: strikes, wereUp: sets.New[types.UID]()}
	for _, pod := range o.current() {
		if framework.Up(pod) {
			f.wereUp.Insert(pod.UID)
		}
	}
	set := func(f *fault) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.fault = f
	}
	set(f)
	return func() { set(nil) }
}

func (o *oracle) current() []*corev1.Pod {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.pods))
}

func (o *oracle) count() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.judged
}

func (o *oracle) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return fmt.Sprintf("so far %d pods were taken away while up, %d of them under a fault that had to be known; "+
		"%d plain deletes cost the quorum while Quorate was down", o.judged, o.underFault, o.excused)
}
