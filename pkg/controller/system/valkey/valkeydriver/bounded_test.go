package valkeydriver

import "testing"

func TestImpossibleLengthsAreRefused(t *testing.T) {
	for reply, want := range map[string]bool{
		"*2\r\n$3\r\nabc\r\n$-1\r\n":                        true,
		"$40\r\nslave0:offset=99999999999,lag=0\r\n":        true,
		":99999999999\r\n":                                  true,
		"$30\r\n0-5460 [77->-29287654321f8b]\n\r\n":         true,
		"*99999999999,\n":                                   false,
		"*99999999999-\n":                                   false,
		"*99999999999$\n":                                   false,
		"*99999999999\n":                                    false,
		"*99999999999\r\n":                                  false,
		"$?\r\n;99999999999\r\n":                            false,
		"$-2\r\n":                                           false,
		"*900000\r\n*900000\r\n":                            false,
		"$1\r\naXX%99999999999999999999999999999999999\r\n": false,
	} {
		b := bounded{}
		got := true
		for _, c := range []byte(reply) {
			got = got && b.take(c) == nil
		}
		if got != want {
			t.Errorf("%q is taken: %t", reply, got)
		}
	}
}

func FuzzParseInfo(f *testing.F) {
	f.Add("valkey_version:9.1.0\r\nloading:0\r\nrole:slave\r\nmaster_link_status:up\r\nmaster_repl_offset:7\r\n")
	f.Fuzz(func(t *testing.T, info string) {
		if s, err := parseInfo(info); err != nil && s != (server{}) {
			t.Errorf("got %+v beside %v", s, err)
		}
	})
}
