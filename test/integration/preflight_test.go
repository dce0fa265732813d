package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

func podSpec(edit func(*corev1.PodSpec)) given.Edit {
	return func(set *v1alpha1.QuorumSet) { edit(&set.Spec.Template.Spec) }
}

func TestTemplateThatCannotStartTakesNoMemberDown(t *testing.T) {
	e := start(t)
	before := e.running(3)
	good := e.Get("db").Spec.Template
	e.Kubectl("create", "secret", "generic", "other-keys", "--from-literal=other=x")
	for _, test := range []struct {
		edit   given.Edit
		reason v1alpha1.Reason
		says   string
	}{
		{podSpec(func(s *corev1.PodSpec) {
			s.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "typo", MountPath: "/x"}}
		}), v1alpha1.ReasonTemplateRefused, `"typo"`},
		{podSpec(func(s *corev1.PodSpec) { s.ServiceAccountName = "nobody" }), v1alpha1.ReasonTemplateRefused, "nobody"},
		{podSpec(func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{"no": "such-node"} }), v1alpha1.ReasonNoNode,
			"node selector"},
		{given.Secret("absent"), v1alpha1.ReasonReferenceMissing, "Secret absent does not exist"},
		{given.Secret("other-keys"), v1alpha1.ReasonReferenceMissing, "has no key key"},
		{envFromConfigMap("absent"), v1alpha1.ReasonReferenceMissing, "ConfigMap absent"},
		{given.Memory("9Ti"), v1alpha1.ReasonNoNode, "large enough for 9Ti memory"},
	} {
		e.Edit("db", func(set *v1alpha1.QuorumSet) { set.Spec.Template = *good.DeepCopy() }, test.edit)
		e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, test.reason), test.says)
		e.ExpectRestarted("db", before)
	}
	e.Edit("db", func(set *v1alpha1.QuorumSet) { set.Spec.Template = good }, given.Secret("late"))
	e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonReferenceMissing)
	e.Kubectl("create", "secret", "generic", "late", "--from-literal=key=x")
	e.AwaitReplaced("db", before)
}

func TestFullQuotaIsJudgedNetOfTheOldPod(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Memory("1Gi"))
	e.Kubectl("create", "quota", "full", "--hard=pods=3,limits.memory=3Gi")
	e.KubectlWait("quota/full", "--for=jsonpath={.status.used.pods}=3")
	e.Edit("db", given.Env("1"))
	e.AwaitReplaced("db", before)
	before = e.Pods("db")
	e.Edit("db", given.Env("2"), given.Memory("2Gi"))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonQuotaExceeded),
		"would need 4Gi of limits.memory and allows 3Gi")
	e.ExpectRestarted("db", before)
}

func TestMemberStaysUntilANodeHasRoom(t *testing.T) {
	e := start(t)
	_, dedicate := e.pool("x")
	e.Create(given.Set("neighbour", 1), dedicate, given.Memory("200Gi"))
	e.Settled("neighbour")
	before := e.running(1, dedicate, given.Memory("1Gi"))
	e.Edit("db", given.Env("1"), given.Memory("100Gi"))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionProgressing, v1alpha1.ReasonNoNode), "100Gi memory free")
	e.ExpectRestarted("db", before)
	e.Kubectl("scale", "qs/neighbour", "--replicas=0")
	e.AwaitReplaced("db", before)
}
