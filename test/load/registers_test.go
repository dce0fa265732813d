package load

import (
	"testing"
	"time"
)

func TestCheckLinearizable(t *testing.T) {
	write := func(value string) Access { return Access{Value: value, Write: true} }
	failed := func(value string) Access { return Access{Value: value, Write: true, Failed: true} }
	read := func(value string) Access { return Access{Value: value} }
	for name, test := range map[string]struct {
		history []Access
		legal   bool
	}{
		"reads follow writes":         {[]Access{read(""), write("a"), read("a"), write("b"), read("b")}, true},
		"a failed write lands late":   {[]Access{failed("a"), write("b"), read("b"), read("a")}, true},
		"a failed write never lands":  {[]Access{failed("a"), read("")}, true},
		"an answered write is lost":   {[]Access{write("a"), write("b"), read("a")}, false},
		"a failed write is unwritten": {[]Access{failed("a"), read("a"), read("")}, false},
	} {
		for i := range test.history {
			test.history[i].Began = time.Duration(2 * i)
			test.history[i].Ended = time.Duration(2*i + 1)
		}
		if err := CheckLinearizable(test.history); (err == nil) != test.legal {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
