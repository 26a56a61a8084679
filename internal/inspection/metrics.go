package inspection

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"agentv/internal/inspection/ledger"
)

// metrics collects gauges from the store, so that they survive a restart, and counts what this process did.
type metrics struct {
	service  *Service
	events   *prometheus.CounterVec
	duration prometheus.Histogram
}

func (s *Service) newMetrics() *metrics {
	m := &metrics{
		service: s,
		events: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "agentv_events_total", Help: "MQTT events, by what became of them.",
		}, []string{"outcome"}),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "agentv_run_duration_seconds", Help: "Time from a run's start to its result.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}),
	}
	for _, outcome := range []string{"accepted", "repeated", "unusable"} {
		m.events.WithLabelValues(outcome)
	}
	return m
}

// Describe describes nothing, which lets Collect leave out what it cannot read.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.events.Collect(out)
	m.duration.Collect(out)
	gauge := func(name, help string, n int64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, float64(n))
	}
	if broker := m.service.health.broker; broker != nil {
		gauge("agentv_broker_up", "1 while the service is subscribed.", map[string]int64{up: 1}[broker.current()])
	}
	reading, cancel := context.WithTimeout(context.Background(), storeWait)
	defer cancel()
	counts, err := ledger.Count(reading, m.service.resources.Store.Reader)
	if m.service.complain(context.Background(), "count the runs", err); err != nil {
		return
	}
	gauge("agentv_tickets_undelivered", "Messages in the outbox.", counts.Undelivered)
	// Dashboards know these under the names of two releases.
	for _, prefix := range []string{"aqh_agent_runs_", "apm_agent_runs_"} {
		gauge(prefix+"total", "Runs kept.", counts.Runs())
		gauge(prefix+"queued", "Runs that wait their turn.", counts.Queued)
		gauge(prefix+"running", "Runs being reasoned over.", counts.Reasoning)
		gauge(prefix+"completed", "Kept runs that completed.", counts.Completed)
		gauge(prefix+"failed", "Kept runs that ended in an error.", counts.Errored)
	}
}
