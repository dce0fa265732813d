package status_test

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/status"
	"quorate.dev/quorate/test/given"
)

// wereHealthy has the last plan see every member healthy a minute ago.
func wereHealthy(f *member.Facts) {
	f.Availability.LastHealthy = map[string]time.Time{}
	for name := range f.StoredRoster.Members {
		f.Availability.LastHealthy[name] = f.Now.Add(-time.Minute)
	}
}

func newClaims(names ...string) func(*member.Facts) {
	return func(f *member.Facts) {
		wereHealthy(f)
		for _, name := range names {
			f.Claims[name][0].CreationTimestamp = metav1.NewTime(f.Now)
		}
	}
}

func TestWorstFactComesFirst(t *testing.T) {
	vault := given.Profile("vault")
	for name, c := range map[string]struct {
		members string
		edit    given.Edit
		and     func(*member.Facts)
		want    string
	}{
		"all is well": {"a b c", nil, nil, "True Settled: every member is healthy"},
		"one has failed": {"a,down b c", nil, nil,
			"False MemberUnhealthy: no member can be spared: db-0 is not running"},
		"one of five has": {"a,down b c a b", nil, nil, "False MemberUnhealthy: db-0 is not running"},
		"two have": {"a,down b,down c", nil, nil,
			"False QuorumLost: there is no quorum; 2 of 3 are needed; db-0 is not running"},
		"two pods are gone":    {"a,gone b,gone c", nil, wereHealthy, "False QuorumLost: there is no quorum"},
		"two have yet to come": {"a,gone b,gone c", nil, nil, "False MemberUnhealthy: db-0"},
		"a pause does not hide it": {"a,down b,down c", given.Annotate(v1alpha1.AnnotationPaused, "true"), nil,
			"False QuorumLost: there is no quorum"},
		"two volumes are lost": {"a,down b,down c", nil, newClaims("db-0", "db-1"),
			"False QuorumLost: there is no quorum, and db-2 may have the only copy"},
		"members were forced to end an outage": {"a,gone b,gone c,gone", nil, func(f *member.Facts) {
			f.Availability = member.Availability{NoQuorum: true, Unplanned: true}
			f.Restarting = sets.New("db-0", "db-1", "db-2")
		}, "False QuorumLost: there is no quorum"},
		"a set of two": {"a b", nil, nil, "True NoneSpare: a set of 2"},
		"a scale-down has left voters": {"a b c", given.Profile("etcd"), func(f *member.Facts) {
			f.StoredRoster.CountAbsent([]string{"db-3", "db-4"}, true)
		}, "True StillAVoter: no member can be spared: the system may still count db-3 and db-4"},
		"a changed Secret": {"a,refused b,refused c,refused", vault, nil,
			"True DriverRefused: db-0 does not let the driver in"},
	} {
		facts := given.Facts(c.members, c.edit, nil)
		if c.and != nil {
			c.and(&facts)
		}
		conditions := status.Of(facts.Set, plan.For(facts), nil, facts.Now).Conditions
		ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
		if got := string(ready.Status) + " " + ready.Reason + ": " + ready.Message; !strings.HasPrefix(got, c.want) {
			t.Errorf("%s:\n got: %s\nwant: %s", name, got, c.want)
		}
		for _, condition := range conditions {
			if condition.Reason == string(v1alpha1.ReasonSettled) &&
				meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionDegraded) {
				t.Errorf("%s: it is degraded, and %s says Settled", name, condition.Type)
			}
		}
	}
}
