package plan_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

// storeWith reads a revision back as a newer Kubernetes would store it,
// with more JSON at the start of one of its objects.
func storeWith(t *testing.T, rev *revision.Revision, at, more string) {
	t.Helper()
	template, err := json.Marshal(rev.Template)
	if err != nil {
		t.Fatal(err)
	}
	data := `{"spec":{"template":{"$patch":"replace",` + strings.Replace(string(template[1:]), at, at+more, 1) + `}}`
	stored := &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{Name: rev.Name},
		Data:       runtime.RawExtension{Raw: []byte(data)},
	}
	*rev = *revision.OfStatefulSet(stored)
}

func TestGuardRestartsForAFieldThatItDoesNotKnow(t *testing.T) {
	const (
		pod, container = `"spec":{`, `"containers":[{`
		restarts       = "evict db-2; wait RollingOut"
		patches        = "patch db-0; patch db-1; patch db-2; wait RollingOut"
	)
	for name, c := range map[string]struct {
		also              given.Edit
		at, before, after string
		want              string
	}{
		"it is added":           {all(), pod, ``, `"future":false,`, restarts},
		"it is removed":         {all(), pod, `"future":{},`, ``, restarts},
		"it changes":            {all(), container, `"future":{"a":[1]},`, `"future":{"a":[2]},`, restarts},
		"beside a label":        {given.Label("1"), pod, ``, `"future":1,`, restarts},
		"only a label changes":  {given.Label("1"), container, `"future":{"a":1,"b":2},`, `"future":{"b":2,"a":1},`, patches},
		"a null has gone since": {given.Label("1"), `"metadata":{`, `"creationTimestamp":null,`, ``, patches},
	} {
		facts := guardedFacts(t, given.Guard("db"), given.Label("1"), given.StatefulSet("db", 3))
		old, update := facts.Revisions["db-old"], facts.Revisions["db-planned"]
		edited := given.StatefulSet("db", 3, c.also)
		update.Template = edited.Spec.Template
		storeWith(t, old, c.at, c.before)
		storeWith(t, update, c.at, c.after)
		if got := transcript(passing(facts)); got != c.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestGuardLeavesRecreateToKubernetes(t *testing.T) {
	facts := guardedFacts(t, given.Guard("db"), all(given.Env("1"), given.Strategy("Recreate")),
		given.StatefulSet("db", 3))
	owner := guardowner.Of(facts)
	p := passing(facts)
	cause := owner.Unguarded()
	if cause == nil || cause.Reason != "Recreate" || !strings.Contains(cause.Message, "all its pods at once") {
		t.Errorf("it is unguarded for %+v", cause)
	}
	// A pod that was taken would not return while a held one kept the old revision.
	if held := owner.Holds(p.Snapshot); len(held) > 0 || len(takenPods(p)) > 0 {
		t.Errorf("it holds %q, and the plan is: %s", held, transcript(p))
	}
}

func TestGuardTakesNoPodAboveOneThatIsNotCreated(t *testing.T) {
	lacking := func(name string, and func(*member.Facts)) member.Facts {
		facts := guardedFacts(t, given.Guard("db"), all(), given.StatefulSet("db", 5))
		delete(facts.Pods, name)
		steps(pass(time.Second), pass(2*time.Minute), and)(&facts)
		return facts
	}
	asksToRestart := func(f *member.Facts) {
		crashPod(f.Pods["db-3"])
		metav1.SetMetaDataAnnotation(&f.Pods["db-3"].ObjectMeta, v1alpha1.AnnotationRestart, "true")
	}
	if p := passing(lacking("db-0", asksToRestart)); len(takenPods(p)) > 0 {
		t.Errorf("with no pod below: %s", transcript(p))
	}
	if p := passing(lacking("db-4", asksToRestart)); len(takenPods(p)) != 1 {
		t.Errorf("with no pod above: %s", transcript(p))
	}
	for name, closed := range map[string]bool{"db-0": true, "db-4": false} {
		if p := passing(lacking(name, steps())); (p.Budget.ClosedFor != "") != closed {
			t.Errorf("with no pod for %s: %s", name, transcript(p))
		}
	}
}

// seenAs gives a guard's facts a view in which every member is a healthy voter, and then changes that view.
func seenAs(f *member.Facts, change func(*driver.View)) {
	o := &driver.Observation{Runs: map[string]driver.Run{}, Ended: f.Now, Expires: f.Now.Add(time.Hour), Current: true}
	o.Reports = map[string]driver.Report{}
	for _, pod := range f.Pods {
		pod.Status.PodIP = "10.0.0.1"
	}
	for _, peer := range member.Take(*f).Peers() {
		o.Runs[peer.Name] = peer.Run
		o.Reports[peer.Name] = driver.Report{Role: v1alpha1.RoleFollower, Healthy: true}
		o.List = append(o.List, driver.ListEntry{Name: peer.Name, Voter: true})
	}
	change(&o.View)
	f.Observation = o
}

func drivenGuard(statefulSets ...string) *v1alpha1.QuorumGuard {
	guard := given.Guard("db", statefulSets...)
	guard.Spec.Membership.Etcd = &v1alpha1.EtcdDriver{}
	return guard
}

func TestGuardKeepsTheDriversOrderAcrossStatefulSets(t *testing.T) {
	for _, policy := range []v1alpha1.Policy{v1alpha1.PolicyQuorum, v1alpha1.PolicyDomain} {
		for _, names := range [][]string{
			{"data", "managers", "more"}, {"more", "data", "managers"}, {"managers", "more", "data"},
		} {
			guard := drivenGuard(names...)
			guard.Spec.Disruption.Policy = policy
			facts := guardedFacts(t, guard, given.Env("1"),
				given.StatefulSet("data", 2), given.StatefulSet("managers", 2), given.StatefulSet("more", 2))
			seenAs(&facts, func(view *driver.View) {
				for name, order := range map[string]int{"more-0": 1, "more-1": 1, "managers-0": 2, "managers-1": 2} {
					view.Reports[name] = driver.Report{Role: v1alpha1.RoleFollower, Healthy: true, Order: order}
				}
			})
			steps(pass(time.Minute), observed)(&facts)
			if got := transcript(passing(facts)); !strings.Contains(got, "evict data-1") || strings.Contains(got, "evict m") {
				t.Errorf("under %s, with %q: %s", policy, names, got)
			}
		}
	}
}

func TestGuardOffersToTakeInAnotherStatefulSet(t *testing.T) {
	for listed, want := range map[string]string{
		"db-arbiter-0.arbiters.prod.svc:27017": "add StatefulSet db-arbiter to spec.statefulSets",
		"10.1.2.3:27017":                       "add its StatefulSet to spec.statefulSets",
		"db-2":                                 "",
	} {
		facts := guardedFacts(t, drivenGuard(), given.Env("1"), given.StatefulSet("db", 2))
		seenAs(&facts, func(view *driver.View) { view.List = append(view.List, driver.ListEntry{Name: listed, Voter: true}) })
		p := passing(facts)
		for _, message := range []string{p.Wait.Message, p.Degraded.Message} {
			offers := strings.Contains(message, "spec.statefulSets")
			if offers != (want != "") || !strings.Contains(message, want) || !strings.Contains(message, "gone for good") {
				t.Errorf("with %s listed: %s", listed, message)
			}
		}
	}
}
