package framework

import (
	"path/filepath"
	"strings"
	"sync"

	"quorate.dev/quorate/hack/cluster"
)

// Release is the commit of a release whose sets and guards must carry on under this checkout.
type Release string

const (
	// FirstRelease has only QuorumSets.
	FirstRelease Release = "6a7f4da"
	// GuardsRelease adds guards, and rotation.restartOn.
	GuardsRelease Release = "3130ea7"
)

// Releases lists them all, oldest first.
var Releases = []Release{FirstRelease, GuardsRelease}

// ReleaseSource is a checkout of a release.
func (e *Env) ReleaseSource(release Release) string {
	e.T.Helper()
	const noHistory = 3
	source := e.Run("", Root("hack", "release-source.sh"), string(release))
	if source.Code == noHistory {
		e.T.Skip(source.Err)
	}
	e.Must(Unless(source.Code == 0, "%s", source.Err))
	return strings.TrimSpace(source.Out)
}

// releaseBuilds has, by path, the function that builds a release's controller once for all tests.
var releaseBuilds sync.Map

// StartRelease runs a release's controller for the namespace.
// It has the installed one's key for the digests of Secrets.
func (e *Env) StartRelease(release Release) *cluster.Process {
	e.T.Helper()
	source := e.ReleaseSource(release)
	path := filepath.Join(e.Cluster.Dir, "release-"+string(release))
	build, _ := releaseBuilds.LoadOrStore(path, sync.OnceValue(func() error {
		return compile(e.T.Context(), source, "quorate-controller", path)
	}))
	e.Must(build.(func() error)())
	process, err := e.Cluster.Start(e.Namespace+"-release", path,
		"--leader-elect=false", "--leader-elect-resource-namespace", SystemNamespace, "--namespace", e.Namespace)
	e.Must(err)
	e.T.Cleanup(func() { _ = process.Kill() }) // The test may have ended it.
	return process
}
