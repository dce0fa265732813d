package preview_test

import (
	"fmt"
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/test/given"
)

func TestMoreMemoryIsARestartWhereTheClusterCannotResize(t *testing.T) {
	for cannot, want := range map[bool]string{
		false: "InPlace [{db-0 a InPlace } {db-1 b InPlace } {db-2 c InPlace }]",
		true:  "Restart [{db-2 c Restart } {db-1 b Restart } {db-0 a Restart }]",
	} {
		cluster := preview.New(given.Facts("a b c", given.Memory("64Mi"), given.Memory("128Mi")))
		cluster.CannotResize = cannot
		result := cluster.Run()
		if got := fmt.Sprint(result.Mode, " ", result.Members); got != want || result.Blocked != "" {
			t.Errorf("with CannotResize %t the preview is %s, blocked by %q; want %s", cannot, got, result.Blocked, want)
		}
	}
}

func TestChangedLabelGoesToOneMemberAtATime(t *testing.T) {
	withWaits := func(set *v1alpha1.QuorumSet) {
		set.Spec.Rotation.PauseAfter = 1
		set.Spec.Rotation.After = []string{"other"}
	}
	tier := func(value string) given.Edit {
		return func(set *v1alpha1.QuorumSet) {
			set.Spec.Template.Labels = map[string]string{"app": "db", "tier": value}
		}
	}
	old, set := changed(given.All(given.Replicas(3), tier("a"), withWaits), tier("b"))
	result := previewOf(t, old, set)
	var waits []string
	for _, wait := range result.Waits {
		waits = append(waits, wait.Before, string(wait.Reason))
	}
	const want = "[{db-2  InPlace } {db-1  InPlace } {db-0  InPlace }] [db-2 AwaitingOthers db-1 CanaryPaused]"
	if got := fmt.Sprint(result.Members, waits); got != want || result.Blocked != "" {
		t.Errorf("the preview is %s, blocked by %q", got, result.Blocked)
	}
}

func TestPreviewOfAVeryLargeSetListsEveryMember(t *testing.T) {
	old, set := changed(given.Replicas(300), given.Env("1"))
	result := previewOf(t, old, set)
	last := result.Members[len(result.Members)-1]
	if len(result.Members) != 300 || last.Action != v1alpha1.ActionRestart || result.Blocked != "" ||
		len(result.Warnings) != 1 {
		t.Errorf("it has %d members, the last %v, and says %q and %q",
			len(result.Members), last, result.Blocked, result.Warnings)
	}
}
