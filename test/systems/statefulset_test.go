//go:build e2e

package systems

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"quorate.dev/quorate/test/framework"
)

// awaitNoWrites waits for a moment at which no member acknowledges a write.
func (r *run) awaitNoWrites() {
	r.Eventually("writes fail", func() error {
		for _, host := range r.hosts(3) {
			ctx, cancel := context.WithTimeout(r.T.Context(), 2*time.Second)
			err := r.store.Write(ctx, host, "unsafe")
			cancel()
			if err == nil {
				return fmt.Errorf("%s acknowledges one", host)
			}
		}
		return nil
	})
}

var ownFields = regexp.MustCompile(`(?m)^  (profile|membership): .*\n`)

// becomeStatefulSet gives the pods to a StatefulSet, which then rolls them out. It returns them as they were.
func (r *run) becomeStatefulSet() framework.Pods {
	before := r.Pods(r.name)
	r.Kubectl("delete", "quorumset", r.name, "--cascade=orphan")
	r.Kubectl("set", "selector", "service", r.name, "app="+r.name)
	manifests := ownFields.ReplaceAllString(r.example, "")
	r.Apply(strings.Replace(manifests, "quorate.dev/v1alpha1\nkind: QuorumSet", "apps/v1\nkind: StatefulSet", 1))
	return before
}

// asStatefulSet is the control. Its first rollout is the one by which it takes the pods over.
func (r *run) asStatefulSet() {
	r.under("a StatefulSet's rollout", func() { r.rolled(r.becomeStatefulSet()) })
	if r.lags {
		r.Eventually("a member leads", func() error { return framework.Unless(r.leader(r.T.Context()) != "", "none does") })
		last := r.name + "-2"
		behind := r.follower()
		before := r.Pods(r.name)
		r.isolate(behind)
		r.Eventually(behind+" is seen to be behind", func() error {
			said := r.TryPlugin(r.example, "probe", r.name, "-f", "-").Out
			return framework.Unless(regexp.MustCompile(behind+` .*(Unknown|Down)`).MatchString(said), "the probe says %s", said)
		})
		r.edit("statefulset")
		r.Eventually("the StatefulSet takes "+last+" all the same", func() error {
			now := r.Pods(r.name)
			taken := now[last] == nil || now[last].UID != before[last].UID
			return framework.Unless(framework.Up(now[behind]) && taken, "it has not")
		})
		if r.needsTwo {
			r.awaitNoWrites()
		}
	}
	r.Kubectl("delete", "statefulset", r.name, "--wait=false")
}
