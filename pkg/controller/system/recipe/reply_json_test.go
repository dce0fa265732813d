package recipe

import (
	"encoding/json"
	"strings"
	"testing"

	"cel.dev/cel-go/common/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// FuzzReplyJSON holds the values of a reply that stays text to those of one that is decoded whole.
func FuzzReplyJSON(f *testing.F) {
	const mixed = ` {"a" : [1, -2.5e3,true , null,"\"]\u00e9\\", {}, [ ]], "b\n": {"c":1,"c":9223372036854775808}} `
	for _, text := range []string{
		mixed, "[" + strings.Repeat(mixed+",", 50) + "0]", `{"long": "` + strings.Repeat(`\t`, longPart) + `"}`,
		"7", `""`, "\"\xff\"", "", "]", `{"a"}`, `"\`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := weighJSON(text)
		if valid := json.Valid([]byte(text)); (err == nil) != valid && !strings.Contains(err.Error(), "nested") {
			t.Fatalf("it is valid: %t, and the error is %v", valid, err)
		}
		var whole any
		if err != nil || utiljson.Unmarshal([]byte(text), &whole) != nil {
			return
		}
		got := openJSON(text)
		want := valueOf(whole)
		if got.Equal(want) != types.True || want.Equal(got) != types.True || got.Type() != want.Type() {
			t.Errorf("got %s, want %s", types.Format(got), types.Format(want))
		}
	})
}
