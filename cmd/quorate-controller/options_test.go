package main

import (
	"strings"
	"testing"
)

func TestAdvertisedAddressAndWhatTheCertificateCovers(t *testing.T) {
	for args, want := range map[string]struct{ address, extraHost string }{
		"":                                 {},
		"--webhook-address=:8443":          {},
		"--webhook-address=0.0.0.0:8443":   {},
		"--webhook-address=127.0.0.1:9443": {"127.0.0.1:9443", "127.0.0.1"},
		"--webhook-address=:8443 --advertise-address=fd00::1 --pod-name=x": {"[fd00::1]:8443", ""},
	} {
		opts, err := parseOptions(strings.Fields(args))
		if err != nil {
			t.Fatalf("%s: %v", args, err)
		}
		if extra := strings.Join(hosts(opts)[3:], ","); opts.advertised != want.address || extra != want.extraHost {
			t.Errorf("%s: got %q and %q, want %+v", args, opts.advertised, extra, want)
		}
	}
	for _, args := range []string{
		"--pod-name=x", "--webhook-address=8443", "--webhook-address=:8443 --advertise-address=10.0.0.1:8443",
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil {
			t.Errorf("%s is accepted", args)
		}
	}
}
