//go:build e2e && linux

package servers

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

var record = flag.Bool("record", false, "replace the recorded replies in the checkout")

// record saves what the members say in a system's folder, for the conformance tests.
// Those with the given ordinals have stopped.
func (s *system) record(live probe.Live, folder, moment string, stopped ...int) {
	s.Helper()
	if !*record {
		return
	}
	live.Members = slices.Clone(s.members)
	for _, ordinal := range stopped {
		live.Members[ordinal].IP = ""
	}
	live.Record = filepath.Join("..", "..", "pkg", "controller", "system", folder, "replies", moment)
	var result probe.Result
	s.eventually("every running member in a recording", func() (err error) {
		s.must(os.RemoveAll(live.Record))
		result, err = live.Run(s.Context())
		unknown := func(m probe.Member) bool { return m.Health == v1alpha1.Unknown }
		if err == nil && slices.ContainsFunc(result.Members, unknown) {
			err = fmt.Errorf("the result is %+v", result)
		}
		return err
	})
	view, err := yaml.Marshal(result)
	s.must(err)
	s.must(os.WriteFile(filepath.Join(live.Record, "view.yaml"), view, 0o644))
}

// configOf is that of a profile's driver.
func configOf(profile string, access driver.Access) driver.Config {
	return driver.Config{Spec: new(profiles.Of(profile).Membership(v1alpha1.MembershipSpec{})), Access: access}
}
