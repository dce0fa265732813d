package preview

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// leavingVoters lists the members that are scaled away, and that the user has to take off the system's list.
func leavingVoters(p *plan.Plan) []*member.Member {
	return p.Where(func(m *member.Member) bool {
		removed, _ := ownerOf(p).ScalesAway(p, m)
		return removed && p.Counted(m) && !ownerOf(p).RemovesVoters(&p.Set.Spec)
	})
}

// StillVoters warns of those, or returns "". Meanwhile completes the words "each still counts as a voter".
func StillVoters(p *plan.Plan, meanwhile string) string {
	voters := leavingVoters(p)
	if len(voters) == 0 {
		return ""
	}
	return fmt.Sprintf("this change scales away %s; each still counts as a voter%s, "+
		"until a driver shows that it is off the system's own list, or you run kubectl quorate forget %s",
		member.Names(voters), meanwhile, voters[0].Name)
}

// doomedClaims names the claims that are deleted once all that a plan has pending is done.
func doomedClaims(p *plan.Plan) (names []string) {
	for _, m := range p.Members {
		if _, withClaims := ownerOf(p).ScalesAway(p, m); withClaims || p.Pending[m.Name] == v1alpha1.ActionReplace {
			names = append(names, m.ClaimNames...)
		}
	}
	return names
}

// DeletesClaims warns of those, or returns "".
func DeletesClaims(p *plan.Plan) string {
	names := doomedClaims(p)
	if len(names) == 0 {
		return ""
	}
	return "this change deletes the data in " + member.List(names)
}

// localDataWarning says what follows from keeping data outside claims, for pods of a template under
// a set or a guard with the given spec. It returns "" if they keep none there, or its loss is accepted.
// Unpinned is set if Quorate does not make the pods, and so cannot tie one to its node.
func localDataWarning(
	spec *v1alpha1.QuorumSetSpec, unpinned bool, template *corev1.PodTemplateSpec, hasClaimTemplates bool,
) string {
	const wayOut = "keep the data on a claim, or set spec.disruption.acceptDataLoss"
	profile := profiles.Of(spec.Profile)
	local := member.LocalData(template, hasClaimTemplates)
	volume := local.GoesWithPod()
	membership := profile.Membership(spec.Membership)
	copied := profile.Data == system.DataCopied && membership.HasDriver()
	switch {
	case spec.Disruption.AcceptDataLoss || profile.Data == system.DataNone:
		return ""
	case volume != "" && profile.Data != system.DataUnknown && !copied:
		return fmt.Sprintf("the members keep their data in %s, which goes with the pod, so none is restarted or evicted; %s",
			volume, wayOut)
	case local.HostPath != "" && unpinned:
		return fmt.Sprintf("the members keep their data in hostPath %s, so one whose new pod could start "+
			"on another node is neither restarted nor evicted; %s", local.HostPath, wayOut)
	case local.HostPath != "":
		return fmt.Sprintf("the members keep their data in hostPath %s, so each returns only to its node, "+
			"and stays down while that is drained; %s", local.HostPath, wayOut)
	case volume != "" && copied:
		return fmt.Sprintf("the members keep their data in %s, which goes with the pod, "+
			"so one goes only while the others can copy its data back; %s", volume, wayOut)
	case volume != "" && !local.None:
		return fmt.Sprintf("the members have no claim, and with no profile %s is taken for scratch space, which each restart empties; %s",
			volume, wayOut)
	}
	return ""
}

// LocalData is that warning for a set.
func LocalData(set *v1alpha1.QuorumSet) string {
	return localDataWarning(&set.Spec, false, &set.Spec.Template, len(set.Spec.VolumeClaimTemplates) > 0)
}

// StatefulSetWarning says what follows if a StatefulSet under a guard keeps data outside claims, or returns "".
func StatefulSetWarning(guard *v1alpha1.QuorumSetSpec, set *appsv1.StatefulSet, withoutData bool) string {
	text := localDataWarning(guard, true, &set.Spec.Template, len(set.Spec.VolumeClaimTemplates) > 0)
	if text == "" || withoutData {
		return ""
	}
	return "in StatefulSet " + set.Name + ", " + text
}

// Spoken leaves out the warnings that have nothing to say.
func Spoken(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
