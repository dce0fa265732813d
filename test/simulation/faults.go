package simulation

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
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

func (w *world) set() *v1alpha1.QuorumSet { return w.sets.items[name] }

func (w *world) managed() bool {
	return w.driven() && w.set().Spec.Membership.Mode == v1alpha1.MembershipManaged
}

func (w *world) addSet() {
	set := given.Set(name, pick[int32](w, 1, 2, 3, 3, 3, 4, 5, 5, 6))
	set.Namespace = namespace
	spec := &set.Spec
	spec.PodManagementPolicy, spec.MinReadySeconds = pick(w, appsv1.ParallelPodManagement, appsv1.OrderedReadyPodManagement), pick[int32](w, 0, 0, 0, 2)
	spec.Disruption = v1alpha1.DisruptionSpec{Policy: pick(w, v1alpha1.PolicyQuorum, v1alpha1.PolicyDomain, v1alpha1.PolicyOneAtATime)}
	spec.Placement = v1alpha1.PlacementSpec{ScaleIn: pick(w, v1alpha1.ScaleInHighestOrdinal, v1alpha1.ScaleInFullestDomain)}
	spec.Rotation = v1alpha1.RotationSpec{InPlaceImages: pick(w, nil, []string{"main"})}
	spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
		WhenScaled: pick(w, appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType),
	}
	mode := pick(w, "", "", "", v1alpha1.MembershipStatic, v1alpha1.MembershipManaged, v1alpha1.MembershipManaged)
	if mode != "" {
		spec.Disruption.Policy, spec.Membership = v1alpha1.PolicyQuorum, v1alpha1.MembershipSpec{Mode: mode, Etcd: &v1alpha1.EtcdDriver{}}
	}
	spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Mi")}
	w.fewestAsked = spec.Size()
	w.sets.add(set)
	w.note("a set", fmt.Sprint("of ", spec.Size()), string(spec.Disruption.Policy), string(mode), string(spec.Placement.ScaleIn), string(spec.Retention().WhenScaled))
}

// variable is the value of one of the main container's variables.
func variable(spec *corev1.PodSpec, name string) string {
	env := spec.Containers[0].Env
	switch i := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == name }); {
	case i < 0:
		return ""
	case env[i].ValueFrom != nil:
		return missingValue
	default:
		return env[i].Value
	}
}

func describe(spec *corev1.PodSpec) string {
	main := spec.Containers[0]
	return fmt.Sprintf("env=%s image=%s memory=%s", variable(spec, edited), main.Image, main.Resources.Requests.Memory())
}

func (w *world) edit(change func(spec *v1alpha1.QuorumSetSpec, main *corev1.Container)) {
	set := w.sets.edit(name, func(set *v1alpha1.QuorumSet) {
		set.Generation++
		change(&set.Spec, &set.Spec.Template.Spec.Containers[0])
	})
	w.fewestAsked = min(w.fewestAsked, set.Spec.Size())
	w.note("edit", fmt.Sprint("replicas=", set.Spec.Size()), describe(&set.Spec.Template.Spec))
}

func (w *world) setEnv(v corev1.EnvVar) {
	v.Name = edited
	w.edit(func(_ *v1alpha1.QuorumSetSpec, main *corev1.Container) { main.Env = []corev1.EnvVar{v} })
}

func (w *world) editEnv() { w.setEnv(corev1.EnvVar{Value: pick(w, "1", "2", "3")}) }

func (w *world) editImage() {
	w.edit(func(_ *v1alpha1.QuorumSetSpec, main *corev1.Container) { main.Image = pick(w, "db:1", "db:2", "db:3") })
}

// editQuietly makes a change that needs no restart.
func (w *world) editQuietly() {
	w.edit(func(spec *v1alpha1.QuorumSetSpec, main *corev1.Container) {
		switch w.rng.IntN(3) {
		case 0:
			spec.Template.Labels["edit"] = fmt.Sprint(w.version)
		case 1:
			spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(w.version))
		default:
			main.Resources.Requests[corev1.ResourceMemory] = resource.MustParse(fmt.Sprint(w.version, "Mi"))
		}
	})
}

func (w *world) breakTemplate() {
	switch w.rng.IntN(3) {
	case 0:
		w.setEnv(corev1.EnvVar{Value: refusedValue})
	case 1:
		w.setEnv(corev1.EnvVar{ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "absent"}, Key: "key"}}})
	default:
		w.edit(func(_ *v1alpha1.QuorumSetSpec, main *corev1.Container) { main.Image = badImage })
	}
}

// scale leaves Static membership alone, where the system's list is the user's to change.
func (w *world) scale() {
	if !w.driven() || w.managed() {
		w.edit(func(spec *v1alpha1.QuorumSetSpec, _ *corev1.Container) {
			spec.Replicas = new(pick[int32](w, 1, 2, 3, 3, 4, 5, 5, 7))
		})
	}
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
