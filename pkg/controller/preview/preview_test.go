package preview_test

import (
	"fmt"
	"testing"

	"quorate.dev/quorate/pkg/controller/preview"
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
