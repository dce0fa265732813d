// Package metrics reports on sets, and on the API client, to Prometheus.
package metrics

import (
	"maps"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

var (
	members = gauge("members", "Members that the set has, with or without a pod.")
	healthy = gauge("healthy_members", "Members that are healthy.")
	quorum  = gauge("quorum", "Members that must be healthy for the set to serve.")
	spare   = gauge("spare_members", "Healthy members that can be evicted now.")
	leader  = gauge("leader", "1 for the member that leads, or for each that leads a shard.", "member")
	state   = gauge("member_state",
		"0 if a member is down, 1 if that is unknown, 2 if it is healthy, 3 if it also leads.", "member")
	condition = gauge("condition", "1 if the condition is true, else 0.", "condition", "reason")
	updates   = counter("member_updates_total", "Members that were restarted or otherwise updated, by mode.", "mode")
	waiting   = counter("waiting_seconds_total", "Time for which the set has not been Ready, by reason.", "reason")

	plans = prometheus.NewDesc("quorate_plans_total", "Plans that were made, for all sets and guards.", nil, nil)
)

// Sets is a collector of what the controller last reported of each set and guard.
type Sets struct {
	// Plans counts those of all sets and guards.
	Plans atomic.Int64

	mu      sync.Mutex
	records map[cache.ObjectName]*record
}

type record struct {
	// status is shared, and never changed.
	status  *v1alpha1.QuorumSetStatus
	at      time.Time
	updates map[v1alpha1.Action]float64
	waited  map[string]time.Duration
}

func (s *Sets) record(key cache.ObjectName) *record {
	if s.records == nil {
		s.records = map[cache.ObjectName]*record{}
	}
	if s.records[key] == nil {
		s.records[key] = &record{
			status:  &v1alpha1.QuorumSetStatus{},
			updates: map[v1alpha1.Action]float64{},
			waited:  map[string]time.Duration{},
		}
	}
	return s.records[key]
}

// Report notes a set's status as of now.
func (s *Sets) Report(key cache.ObjectName, status *v1alpha1.QuorumSetStatus, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.record(key)
	r.addWait(r.waited, now)
	r.status = status
	r.at = now
}

func (r *record) addWait(totals map[string]time.Duration, now time.Time) {
	ready := meta.FindStatusCondition(r.status.Conditions, v1alpha1.ConditionReady)
	if ready != nil && ready.Status != metav1.ConditionTrue {
		totals[ready.Reason] += max(0, now.Sub(r.at))
	}
}

// Updated counts one member's update.
func (s *Sets) Updated(key cache.ObjectName, mode v1alpha1.Action) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record(key).updates[mode]++
}

// Forget drops a set's series.
func (s *Sets) Forget(key cache.ObjectName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.records, key)
}

// Describe implements [prometheus.Collector].
func (s *Sets) Describe(to chan<- *prometheus.Desc) {
	for _, f := range []*family{members, healthy, quorum, spare, leader, state, condition, updates, waiting} {
		to <- f.desc
	}
	to <- plans
}

// Collect implements [prometheus.Collector].
func (s *Sets) Collect(to chan<- prometheus.Metric) {
	to <- prometheus.MustNewConstMetric(plans, prometheus.CounterValue, float64(s.Plans.Load()))
	s.mu.Lock()
	defer s.mu.Unlock()
	pairs := labelPairs{}
	for key, r := range s.records {
		// A series leaves out the prefix of its key, unless another key is that bare name, which would make two of each.
		if own := cache.NewObjectName(key.Namespace, path.Base(key.Name)); s.records[own] == nil {
			key = own
		}
		r.collect(func(f *family, value float64, labels ...string) {
			to <- &series{f, value, pairs.of(f.labels, append(labels, key.Name, key.Namespace))}
		})
	}
}

func (r *record) collect(emit func(*family, float64, ...string)) {
	emit(members, float64(len(r.status.Members)))
	emit(healthy, float64(r.status.AvailableReplicas))
	emit(quorum, float64(r.status.Quorum))
	emit(spare, float64(r.status.DisruptionsAllowed))
	for _, name := range r.status.Leaders() {
		emit(leader, 1, name)
	}
	for i := range r.status.Members {
		emit(state, stateOf(&r.status.Members[i]), r.status.Members[i].Name)
	}
	for _, c := range r.status.Conditions {
		value := 0.0
		if c.Status == metav1.ConditionTrue {
			value = 1
		}
		emit(condition, value, c.Type, c.Reason)
	}
	// Counters that start at zero show their first increase.
	for _, mode := range []v1alpha1.Action{v1alpha1.ActionSilent, v1alpha1.ActionInPlace, v1alpha1.ActionRestart} {
		emit(updates, r.updates[mode], string(mode))
	}
	waited := maps.Clone(r.waited)
	r.addWait(waited, time.Now())
	for reason, total := range waited {
		emit(waiting, total.Seconds(), reason)
	}
}

func stateOf(m *v1alpha1.MemberStatus) float64 {
	switch {
	case m.Health == v1alpha1.Down:
		return 0
	case m.Health == v1alpha1.Unknown:
		return 1
	case m.Role != v1alpha1.RoleLeader:
		return 2
	}
	return 3
}
