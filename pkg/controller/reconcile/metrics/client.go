package metrics

import (
	"context"
	"net/url"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	clientmetrics "k8s.io/client-go/tools/metrics"
	"k8s.io/client-go/util/workqueue"
)

// RegisterClient reports on every API client in the process, and on every work queue that is made
// from now on, under the names that Kubernetes' own components use.
func RegisterClient(registry prometheus.Registerer) {
	factory := promauto.With(registry)
	workqueue.SetProvider(queues{factory})
	seconds := func(name, help string) latency {
		options := prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.005, 3, 9)}
		return latency{factory.NewHistogramVec(options, []string{"verb", "host"})}
	}
	clientmetrics.Register(clientmetrics.RegisterOpts{
		RequestLatency: seconds("rest_client_request_duration_seconds", "How long requests to the API server took."),
		RateLimiterLatency: seconds("rest_client_rate_limiter_duration_seconds",
			"How long requests waited for the client's own rate limit."),
		RequestResult: results{factory.NewCounterVec(
			prometheus.CounterOpts{Name: "rest_client_requests_total",
				Help: "Requests to the API server."}, []string{"code", "method", "host"})},
	})
}

type latency struct{ *prometheus.HistogramVec }

func (l latency) Observe(_ context.Context, verb string, u url.URL, took time.Duration) {
	l.WithLabelValues(verb, u.Host).Observe(took.Seconds())
}

type results struct{ *prometheus.CounterVec }

func (r results) Increment(_ context.Context, code, method, host string) {
	r.WithLabelValues(code, method, host).Inc()
}

type queues struct{ promauto.Factory }

func queueOptions(queue, name, help string) prometheus.Opts {
	return prometheus.Opts{Subsystem: "workqueue", Name: name, Help: help, ConstLabels: prometheus.Labels{"name": queue}}
}

func (q queues) gauge(queue, name, help string) prometheus.Gauge {
	return q.NewGauge(prometheus.GaugeOpts(queueOptions(queue, name, help)))
}

func (q queues) counter(queue, name, help string) prometheus.Counter {
	return q.NewCounter(prometheus.CounterOpts(queueOptions(queue, name, help)))
}

func (q queues) histogram(queue, name, help string) prometheus.Histogram {
	o := queueOptions(queue, name, help)
	return q.NewHistogram(prometheus.HistogramOpts{
		Subsystem:   o.Subsystem,
		Name:        o.Name,
		Help:        o.Help,
		ConstLabels: o.ConstLabels,
		Buckets:     prometheus.ExponentialBuckets(0.0001, 4, 11),
	})
}

func (q queues) NewDepthMetric(queue string) workqueue.GaugeMetric {
	return q.gauge(queue, "depth", "Keys that wait for a worker.")
}

func (q queues) NewAddsMetric(queue string) workqueue.CounterMetric {
	return q.counter(queue, "adds_total", "Keys that were queued.")
}

func (q queues) NewRetriesMetric(queue string) workqueue.CounterMetric {
	return q.counter(queue, "retries_total", "Keys that were queued after a delay.")
}

func (q queues) NewLatencyMetric(queue string) workqueue.HistogramMetric {
	return q.histogram(queue, "queue_duration_seconds", "How long keys waited for a worker.")
}

func (q queues) NewWorkDurationMetric(queue string) workqueue.HistogramMetric {
	return q.histogram(queue, "work_duration_seconds", "How long syncs took.")
}

func (q queues) NewUnfinishedWorkSecondsMetric(queue string) workqueue.SettableGaugeMetric {
	return q.gauge(queue, "unfinished_work_seconds", "How long the syncs under way have taken, together.")
}

func (q queues) NewLongestRunningProcessorSecondsMetric(queue string) workqueue.SettableGaugeMetric {
	return q.gauge(queue, "longest_running_processor_seconds", "How long the oldest sync under way has taken.")
}
