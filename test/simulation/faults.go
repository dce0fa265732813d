package simulation

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

const (
	// edited is the variable that edits change. Two of its values break a pod.
	edited                     = "EDIT"
	refusedValue, missingValue = "refused", "missing"
	badImage                   = "bad"
)

// weather is one seed's choice of faults. Leaving some out lets the rest reach
// states that a mix of all would cut short.
type weather struct {
	faults                        []func(*world)
	faultRate, failRate, killRate int
	// greed is how many evictions are still wanted of pods on any node.
	greed int
}

var faults = []func(*world){
	(*world).editEnv, (*world).editImage, (*world).editQuietly, (*world).breakTemplate, (*world).scale, (*world).askReplacement,
	(*world).cordon, (*world).turnGreedy, (*world).crash, (*world).failProbe, (*world).toggleZone, (*world).toggleDriver,
	(*world).stop, (*world).loseStatus, (*world).restore, (*world).loseRoster,
}

func (w *world) chooseWeather() {
	w.faults = []func(*world){(*world).editEnv, (*world).turnGreedy}
	for _, fault := range faults {
		if w.chance(50) {
			w.faults = append(w.faults, fault)
		}
	}
	w.faultRate, w.failRate, w.killRate = pick(w, 1, 2, 5), pick(w, 0, 3, 15), pick(w, 0, 2, 10)
}

func (w *world) withPod(do func(*corev1.Pod)) {
	if len(w.pods.all) > 0 {
		do(pick(w, w.pods.all...))
	}
}

func (w *world) askReplacement() {
	if !w.managed() || len(w.seats) < 3 || w.fewestAsked < 3 || len(w.replaced) > 0 {
		return
	}
	w.withPod(func(pod *corev1.Pod) {
		w.note("a replacement is asked for", pod.Name)
		w.replaced[pod.Name] = true
		w.pods.edit(pod.Name, func(pod *corev1.Pod) {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationReplace, "true")
		})
	})
}

func (w *world) cordon() {
	node := w.nodes.edit(pick(w, w.nodes.all...).Name, func(node *corev1.Node) { node.Spec.Unschedulable = !node.Spec.Unschedulable })
	w.note("cordon", node.Name, fmt.Sprint(node.Spec.Unschedulable))
}

func (w *world) turnGreedy() { w.greed = 1 + w.rng.IntN(4) }

func (w *world) crash() { w.withPod(w.knockOut) }

func (w *world) knockOut(pod *corev1.Pod) {
	w.note("crash", pod.Name)
	w.noteCrash(pod.Name)
	w.processOf(pod.Name).halt()
}

// failProbe makes a member unready that still votes.
func (w *world) failProbe() {
	if w.driven() {
		w.withPod(func(pod *corev1.Pod) {
			p := w.processOf(pod.Name)
			p.probeFails, p.unreported = !p.probeFails, true
		})
	}
}

func (w *world) toggleZone() {
	if len(w.off) > 0 {
		w.note("power is back")
		clear(w.off)
		return
	}
	zone := pick(w, zones...)
	w.note("power is lost", zone)
	w.off[zone+"0"], w.off[zone+"1"] = true, true
	for _, pod := range w.pods.all {
		if w.off[pod.Spec.NodeName] {
			w.knockOut(pod)
		}
	}
}

func (w *world) toggleDriver() {
	if w.driven() {
		w.blind = !w.blind
		w.note("the driver is cut off", fmt.Sprint(w.blind))
	}
}

func (w *world) loseStatus() {
	w.note("status is lost")
	w.sets.edit(name, func(set *v1alpha1.QuorumSet) { set.Status = v1alpha1.QuorumSetStatus{} })
}

// restore gives the set a new UID and no status, as a backup does.
func (w *world) restore() {
	w.note("the set is restored")
	set := w.set().DeepCopy()
	set.Status = v1alpha1.QuorumSetStatus{}
	w.sets.remove(name)
	w.sets.add(set)
}

// loseRoster waits for a settled set: an intent that only the roster held cannot be rebuilt.
func (w *world) loseRoster() {
	if roster := w.rosters.items[name+"-quorate"]; roster != nil && w.unsettled() == "" && w.claimsReady() && !w.sets.cached.behind() && !w.pods.cached.behind() {
		w.note("the roster is lost")
		w.rosters.remove(roster.Name)
	}
}

// mend undoes whatever a user would have to.
func (w *world) mend() {
	w.note("everything is mended")
	clear(w.off)
	w.blind = false
	for _, node := range w.nodes.all {
		if node.Spec.Unschedulable {
			w.nodes.edit(node.Name, func(node *corev1.Node) { node.Spec.Unschedulable = false })
		}
	}
	for _, p := range w.processes {
		p.probeFails, p.unreported = false, p.unreported || p.probeFails
	}
	if template := &w.set().Spec.Template.Spec; broken(template) || template.Containers[0].Image == badImage {
		w.edit(func(_ *v1alpha1.QuorumSetSpec, main *corev1.Container) { main.Env, main.Image = nil, "db:1" })
	}
}

// broken reports whether the checks before a restart can tell that a pod would not start.
func broken(spec *corev1.PodSpec) bool {
	value := variable(spec, edited)
	return value == refusedValue || value == missingValue
}
