package simulation

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// machines is what really runs, which the API learns of later.
type machines struct {
	processes map[types.UID]*process
	off       map[string]bool
	zones     []string
	// homes has the zone that each member was last in, and firstHomes the one that it began in.
	homes, firstHomes map[string]string
}

type stage int

const (
	stopped stage = iota
	started
	// warm passes the readiness probe. With no driver, it serves too.
	warm
	// voteless has caught up, in a system that gives a vote back only some time after a restart.
	voteless
	caughtUp
)

// process is the main container of a pod that has a node and is not being deleted.
type process struct {
	stage
	image     string
	runs      int
	startedAt metav1.Time
	// secret is the version of its workload's Secret that it read.
	secret int
	// boundAt is the version at which its pod got a node.
	boundAt int
	// stuck is why it cannot start. Under sealed it runs, and says that it does not serve.
	stuck  string
	sealed bool
	// probeFails and sidecarFails make its pod unready though it works.
	probeFails, sidecarFails bool
	// reportedUp is set once the kubelet has reported on it as a server that works.
	reportedUp bool
	// patched is set once its pod has been changed in place.
	patched bool
	// unreported is set while the pod's status is out of date.
	unreported bool
	// observed is set once an observation that found it caught up has ended.
	observed bool
}

func ready(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
}

// processOf never returns nil.
func (w *world) processOf(member string) *process {
	if pod := w.pods.items[member]; pod != nil && w.processes[pod.UID] != nil {
		return w.processes[pod.UID]
	}
	return &process{}
}

func (p *process) halt() { p.fallBack(stopped) }

func (p *process) fallBack(to stage) {
	p.stage = to
	p.observed = false
	p.reportedUp = false
	p.unreported = true
}

func (w *world) kubelets() []move {
	var moves []move
	for _, pod := range w.pods.all {
		p := w.processes[pod.UID]
		switch {
		case pod.Spec.NodeName == "" || w.off[pod.Spec.NodeName]:
		case pod.DeletionTimestamp != nil:
			moves = append(moves, func() { w.pods.remove(pod.Name); w.note("gone", pod.Name) })
		case p.stage > stopped && p.image != pod.Spec.Containers[0].Image:
			moves = append(moves, func() {
				w.ownerOf(pod.Name).blame("the controller restarts the container of", pod.Name)
				p.halt()
			})
		case p.stage == stopped:
			if why := w.obstacle(pod); why == "" {
				moves = append(moves, func() { w.launch(pod, p) })
			} else if why != p.stuck {
				moves = append(moves, func() {
					p.stuck = why
					p.unreported = true
				})
			}
		case p.stage == started:
			if s := w.ownerOf(pod.Name); s.canWork(pod, p) {
				moves = append(moves, func() { s.warmUp(pod, p) })
			}
		case p.patched && sickness(pod.Labels, &pod.Spec) != "":
			moves = append(moves, func() { w.ownerOf(pod.Name).fallIll(pod, p) })
		}
	}
	return moves
}

func (s *workload) fallIll(pod *corev1.Pod, p *process) {
	s.note("falls ill", pod.Name)
	s.blame("a change in place harms", pod.Name)
	s.noteCrash(pod.Name)
	p.fallBack(started)
}

func (w *world) obstacle(pod *corev1.Pod) string {
	s := w.ownerOf(pod.Name)
	switch {
	case pod.Spec.Containers[0].Image == badImage:
		return "ImagePullBackOff"
	case variable(&pod.Spec, edited) == missingValue || s.secretGone:
		return "CreateContainerConfigError"
	case !s.admits(pod) || s.secretIsBad():
		return "CrashLoopBackOff"
	}
	return ""
}

func (w *world) launch(pod *corev1.Pod, p *process) {
	*p = process{
		stage: started, image: pod.Spec.Containers[0].Image, runs: p.runs + 1, boundAt: p.boundAt,
		startedAt: metav1.NewTime(w.now()).Rfc3339Copy(), unreported: true,
	}
	p.secret = len(w.ownerOf(pod.Name).secrets) - 1
	w.note("starts", pod.Name)
	w.ownerOf(pod.Name).enrol(pod)
}

func (w *world) reports() []move {
	var moves []move
	for _, pod := range w.pods.all {
		p := w.processes[pod.UID]
		// A kubelet acts on a new image before it says that it has seen it.
		if p != nil && p.unreported && !w.off[pod.Spec.NodeName] &&
			(p.stage == stopped || p.image == pod.Spec.Containers[0].Image) {
			moves = append(moves, func() { w.report(pod, p) })
		}
	}
	return moves
}

func (w *world) report(pod *corev1.Pod, p *process) {
	main := pod.Spec.Containers[0]
	status := corev1.ContainerStatus{Name: main.Name, Image: p.image, ImageID: p.image, Ready: p.stage >= warm &&
		!p.probeFails, Resources: main.Resources.DeepCopy()}
	if p.stage == stopped {
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: p.stuck}
	} else {
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: p.startedAt}
	}
	p.unreported = false
	p.reportedUp = p.stage >= warm
	w.pods.edit(pod.Name, func(pod *corev1.Pod) {
		if p.runs > 0 {
			status.ContainerID = fmt.Sprint(pod.UID, "/", p.runs)
			status.RestartCount = int32(p.runs - 1)
			pod.Status.Phase = corev1.PodRunning
		}
		pod.Status.PodIP = string(pod.UID)
		pod.Status.ObservedGeneration = pod.Generation
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{status}
		allReady := status.Ready
		for _, sidecar := range pod.Spec.Containers[1:] {
			works := !p.sidecarFails && !w.ownerOf(pod.Name).sidecarsFail
			allReady = allReady && works
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, sidecarStatus(pod, sidecar, works))
		}
		w.setReady(pod, allReady)
	})
}

func sidecarStatus(pod *corev1.Pod, sidecar corev1.Container, works bool) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name:        sidecar.Name,
		Image:       sidecar.Image,
		ImageID:     sidecar.Image,
		ContainerID: string(pod.UID) + "/" + sidecar.Name,
		Ready:       works,
		State:       corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: pod.CreationTimestamp}},
	}
}

func (w *world) setReady(pod *corev1.Pod, is bool) {
	if len(pod.Status.Conditions) > 0 && ready(pod) == is {
		return
	}
	status := corev1.ConditionFalse
	if is {
		status = corev1.ConditionTrue
	}
	since := metav1.NewTime(w.now())
	// A kubelet notes that a pod is not Ready before it starts the containers, however late it reports that.
	if len(pod.Status.Conditions) == 0 && !is && running(pod) {
		since = pod.Status.ContainerStatuses[0].State.Running.StartedAt
	}
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodReady, Status: status, LastTransitionTime: since.Rfc3339Copy()},
	}
	w.note("ready", pod.Name, string(status))
}

// nodeController notices machines that have gone or come back.
func (w *world) nodeController() []move {
	var moves []move
	for _, node := range w.nodes.all {
		if nodeReady(node) == w.off[node.Name] {
			moves = append(moves, func() { w.markNode(node) })
		}
	}
	return moves
}

func (w *world) markNode(node *corev1.Node) {
	status := corev1.ConditionTrue
	if w.off[node.Name] {
		status = corev1.ConditionUnknown
	}
	w.nodes.edit(node.Name, func(node *corev1.Node) { node.Status.Conditions[0].Status = status })
	for _, pod := range w.pods.all {
		if pod.Spec.NodeName == node.Name && w.off[node.Name] && ready(pod) {
			w.pods.edit(pod.Name, func(pod *corev1.Pod) { w.setReady(pod, false) })
		}
	}
}
