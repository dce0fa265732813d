package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// family is the series of one name. Its labels are in alphabetical order.
type family struct {
	desc    *prometheus.Desc
	labels  []string
	counter bool
}

// gauge leaves the label "namespace" to Prometheus, which gives it the controller's.
func gauge(name, help string, labels ...string) *family {
	labels = append(labels, "set", "set_namespace")
	return &family{desc: prometheus.NewDesc("quorate_set_"+name, help, labels, nil), labels: labels}
}

func counter(name, help string, labels ...string) *family {
	f := gauge(name, help, labels...)
	f.counter = true
	return f
}

// series is a constant metric that shares its labels with others. The library's own
// copies them, which is most of the memory that a scrape of many sets takes.
type series struct {
	*family
	value float64
	pairs []*dto.LabelPair
}

func (s *series) Desc() *prometheus.Desc { return s.desc }

func (s *series) Write(out *dto.Metric) error {
	out.Label = s.pairs
	if s.counter {
		out.Counter = &dto.Counter{Value: &s.value}
	} else {
		out.Gauge = &dto.Gauge{Value: &s.value}
	}
	return nil
}

// labelPairs makes each pair of a name and a value once.
type labelPairs map[[2]string]*dto.LabelPair

func (made labelPairs) of(names, values []string) []*dto.LabelPair {
	pairs := make([]*dto.LabelPair, len(names))
	for i, name := range names {
		key := [2]string{name, values[i]}
		if made[key] == nil {
			made[key] = &dto.LabelPair{Name: &names[i], Value: new(values[i])}
		}
		pairs[i] = made[key]
	}
	return pairs
}
