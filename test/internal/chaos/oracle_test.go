package chaos

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func TestWhatCostsAQuorum(t *testing.T) {
	on := func(name string, ago time.Duration) *fault {
		return &fault{
			knownAt: given.Now.Add(notice - ago),
			strikes: func(pod *corev1.Pod) bool { return pod.Name == name },
			wereUp:  sets.New[types.UID]("db-0-uid", "db-1-uid", "db-2-uid"),
		}
	}
	for name, test := range map[string]struct {
		members string
		fault   *fault
		want    bool
	}{
		"one of three":                          {"a b c,terminating", nil, false},
		"two of three":                          {"a,terminating b c,terminating", nil, true},
		"beside one that is unready":            {"a,unready b c,terminating", nil, true},
		"just after a fault":                    {"a,unready b c,terminating", on("db-0", time.Second), false},
		"which excuses no second eviction":      {"a,terminating b c,terminating", on("db-0", time.Second), true},
		"long after, though the other is Ready": {"a b c,terminating", on("db-0", time.Minute), true},
		"the member that has the fault":         {"a,unready b c,terminating", on("db-2", time.Minute), false},
	} {
		pods := framework.Pods{}
		for _, pod := range given.Facts(test.members, nil, nil).Pods {
			pods[pod.Name] = pod
		}
		if left, lost := costsQuorum(pods["db-2"], pods.Names(), pods, test.fault, given.Now); lost != test.want {
			t.Errorf("%s: %v are left, and lost is %t", name, left, lost)
		}
	}
}
