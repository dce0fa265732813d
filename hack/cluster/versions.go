package cluster

import (
	"cmp"
	"strings"

	"quorate.dev/quorate/hack/cluster/fetch"
)

// releases has the release that stands for a minor version. Where that is a later one, it emulates the earlier.
var releases = map[string]string{
	"1.31": "1.31.4",
	"1.34": DefaultVersion,
	"1.35": fetch.CompiledKubernetes,
	"1.36": fetch.CompiledKubernetes,
	"1.37": fetch.CompiledKubernetes,
}

// release is the version of the programs.
func (o Options) release() string { return cmp.Or(releases[o.Version], o.Version) }

// emulation has a program behave as the version that was asked for.
func (o Options) emulation() []string {
	if strings.HasPrefix(o.release()+".", o.Version+".") {
		return nil
	}
	return []string{"--emulated-version=" + o.Version}
}
