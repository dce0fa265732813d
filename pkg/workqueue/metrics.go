package workqueue

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/util/workqueue"
)

// RegisterMetrics reports on every queue that is made from now on, under the
// names that Kubernetes' own components use.
func RegisterMetrics(registry prometheus.Registerer) {
	workqueue.SetProvider(provider{promauto.With(registry)})
}

type provider struct{ promauto.Factory }

func options(queue, name, help string) prometheus.Opts {
	return prometheus.Opts{Subsystem: "workqueue", Name: name, Help: help, ConstLabels: prometheus.Labels{"name": queue}}
}

func (p provider) gauge(queue, name, help string) prometheus.Gauge {
	return p.NewGauge(prometheus.GaugeOpts(options(queue, name, help)))
}

func (p provider) counter(queue, name, help string) prometheus.Counter {
	return p.NewCounter(prometheus.CounterOpts(options(queue, name, help)))
}

func (p provider) histogram(queue, name, help string) prometheus.Histogram {
	o := options(queue, name, help)
	return p.NewHistogram(prometheus.HistogramOpts{
		Subsystem: o.Subsystem, Name: o.Name, Help: o.Help, ConstLabels: o.ConstLabels, Buckets: prometheus.ExponentialBuckets(0.0001, 4, 11),
	})
}

func (p provider) NewDepthMetric(queue string) workqueue.GaugeMetric {
	return p.gauge(queue, "depth", "Keys that wait for a worker.")
}

func (p provider) NewAddsMetric(queue string) workqueue.CounterMetric {
	return p.counter(queue, "adds_total", "Keys that were queued.")
}

func (p provider) NewRetriesMetric(queue string) workqueue.CounterMetric {
	return p.counter(queue, "retries_total", "Keys that were queued with a delay.")
}

func (p provider) NewLatencyMetric(queue string) workqueue.HistogramMetric {
	return p.histogram(queue, "queue_duration_seconds", "How long keys waited for a worker.")
}

func (p provider) NewWorkDurationMetric(queue string) workqueue.HistogramMetric {
	return p.histogram(queue, "work_duration_seconds", "How long syncs took.")
}

func (p provider) NewUnfinishedWorkSecondsMetric(queue string) workqueue.SettableGaugeMetric {
	return p.gauge(queue, "unfinished_work_seconds", "How long the syncs under way have taken, together.")
}

func (p provider) NewLongestRunningProcessorSecondsMetric(queue string) workqueue.SettableGaugeMetric {
	return p.gauge(queue, "longest_running_processor_seconds", "How long the oldest sync under way has taken.")
}
