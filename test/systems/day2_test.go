//go:build e2e

package systems

import (
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// rolled waits until every member has a new pod, one at a time, since each may be slow to start.
func (r *run) rolled(before framework.Pods) {
	r.T.Helper()
	for want := range len(before) {
		r.Eventually("another member has a new pod", func() error {
			now := r.Pods(r.name)
			renewed := slices.DeleteFunc(before.Names(), func(name string) bool {
				return !framework.Up(now[name]) || now[name].UID == before[name].UID
			})
			return framework.Unless(len(renewed) > want, "only %v have", renewed)
		})
	}
}

func (r *run) rollout() {
	before := r.Pods(r.name)
	r.expectSmooth(r.under("a rollout", func() {
		r.edit("quorumset")
		r.rolled(before)
		r.rest()
	}))
	r.probe("rolled")
}

// rolloutDuringDrain leaves the drained member with no node until the rollout has been seen to wait for it.
func (r *run) rolloutDuringDrain() {
	before := r.Pods(r.name)
	drained := r.follower()
	neighbours := slices.DeleteFunc(before.Names(), func(name string) bool {
		return name == drained || before[name].Spec.NodeName != before[drained].Spec.NodeName
	})
	// A neighbour that leads hands off when its node is cordoned, and may then have to take leadership back.
	r.expectSmoothBut(r.under("a rollout during a drain", func() {
		uncordon := r.drain(before[drained], len(neighbours) == 0)
		r.edit("quorumset")
		r.AwaitReason(r.name, v1alpha1.ConditionDegraded, v1alpha1.ReasonMemberUnhealthy)
		r.probe("one-down")
		r.ExpectRestarted(r.name, before, drained)
		uncordon()
		r.rolled(before)
		r.rest()
	}), len(neighbours))
}

// drain takes only the given member off a node that has others too.
// That member's volume ties it to the node, so it stays down, and evictions of the others would wait for ever.
func (r *run) drain(pod *corev1.Pod, alone bool) (uncordon func()) {
	if alone {
		return r.Drain(pod.Spec.NodeName)
	}
	uncordon = r.Cordon(pod.Spec.NodeName)
	r.Kubectl("drain", pod.Spec.NodeName, "--delete-emptydir-data", "--timeout", framework.Patience.String(),
		"--pod-selector", appsv1.StatefulSetPodNameLabel+"="+pod.Name)
	return uncordon
}

// twoDeletes leaves the leader out, since its delete may be refused until it has handed off.
func (r *run) twoDeletes(rest func()) {
	before := r.Pods(r.name)
	followers := r.followers()[:2]
	r.expectNoLoss(r.under("two deletes at once", func() {
		answers := make([]error, len(followers))
		var deleting sync.WaitGroup
		for i, name := range followers {
			deleting.Go(func() {
				request := r.Kube.CoreV1().RESTClient().Delete().Namespace(r.Namespace).Resource("pods").Name(name)
				answers[i] = request.MaxRetries(0).Do(r.T.Context()).Error()
			})
		}
		deleting.Wait()
		r.T.Logf("the deletes of %v gave %v", followers, answers)
		admitted := slices.Index(answers, nil)
		r.Must(framework.Unless(admitted >= 0 && apierrors.IsTooManyRequests(answers[1-admitted]),
			"want one admitted, and one refused"))
		deleted := followers[admitted]
		r.AwaitReplaced(r.name, framework.Pods{deleted: before[deleted]})
		rest()
		r.ExpectRestarted(r.name, before, deleted)
	}))
}

func (r *run) handOff() {
	before := r.Pods(r.name)
	leader := r.rest().Status.Leader
	r.expectSmooth(r.under("a hand-off", func() {
		defer r.Cordon(before[leader].Spec.NodeName)()
		r.Await(r.name, "has another leader", func(s *v1alpha1.QuorumSetStatus) bool {
			return s.Leader != "" && s.Leader != leader
		})
		r.rest()
	}))
	r.ExpectRestarted(r.name, before)
}

func (r *run) scale() {
	managed := func(set *v1alpha1.QuorumSet) { set.Spec.Membership.Mode = v1alpha1.MembershipManaged }
	before := r.Pods(r.name)
	o := r.under("growing and shrinking", func() {
		for _, size := range []int{r.size() + 1, r.size()} {
			r.Edit(r.name, managed, given.Replicas(int32(size)))
			r.Await(r.name, "has its new size", func(s *v1alpha1.QuorumSetStatus) bool { return len(s.Members) == size })
			r.Settled(r.name)
			r.awaitSize(size)
		}
	})
	r.Must(o.lost)
	r.ExpectRestarted(r.name, before)
}

// router is a container through which a test can cut a pod off from others.
const router = `      - name: router
        image: quorate.local/busybox:1
        securityContext: {runAsUser: 0, capabilities: {add: [NET_ADMIN]}}
`

// isolate cuts a member off from its peers, and from nothing else.
func (r *run) isolate(name string) (reconnect func()) {
	pods := r.Pods(r.name)
	route := func(verb string) {
		for _, peer := range pods.Names() {
			if peer != name {
				r.Kubectl("exec", name, "-c", "router", "--", "ip", "route", verb, "blackhole", pods[peer].Status.PodIP)
			}
		}
	}
	route("add")
	return func() { route("del") }
}

// readyButBehind rolls only the last member, as a StatefulSet would first. One that
// is known to be down would take the update at once, and so be reconnected.
func (r *run) readyButBehind() {
	before := r.Pods(r.name)
	behind := r.follower()
	last := r.name + "-2"
	spec := r.Get(r.name).Spec
	o := r.under("a member that is behind", func() {
		reconnect := r.isolate(behind)
		doubted := r.Await(r.name, "doubts "+behind, func(s *v1alpha1.QuorumSetStatus) bool {
			return s.Members[v1alpha1.Ordinal(behind)].Health != v1alpha1.Healthy
		})
		r.T.Log(behind, doubted.Status.Members[v1alpha1.Ordinal(behind)].Message)
		r.AwaitBudget(r.name, 0)
		if err := r.Evict(last); !apierrors.IsTooManyRequests(err) {
			r.T.Errorf("the eviction of %s gave %v", last, err)
		}
		r.Edit(r.name, given.Env("behind"), func(set *v1alpha1.QuorumSet) {
			set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(2))}
		})
		r.Await(r.name, "holds the restart of "+last, func(s *v1alpha1.QuorumSetStatus) bool {
			waits := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionReady).Message
			return s.Members[2].PendingAction == v1alpha1.ActionRestart && strings.Contains(waits, behind) &&
				strings.Contains(waits, last+" goes once")
		})
		if !framework.Up(r.Pods(r.name)[behind]) {
			r.T.Errorf("%s is not Ready, so a StatefulSet would wait too", behind)
		}
		r.Edit(r.name, func(set *v1alpha1.QuorumSet) { set.Spec = spec })
		reconnect()
		r.rest()
	})
	r.Must(o.lost)
	r.ExpectRestarted(r.name, before)
}
