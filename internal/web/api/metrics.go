package api

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"

	"agentv/internal/app"
	"agentv/internal/record"
)

type metrics struct{ requests *prometheus.HistogramVec }

func (s *Server) addMetrics() {
	s.metrics = &metrics{prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "agentv_api_request_duration_seconds", Help: "Time taken by the requests that were admitted, by operation and status.",
		Buckets: prometheus.ExponentialBuckets(0.0005, 4, 9),
	}, []string{"operation", "status"})}
	gauge := func(name, help string, read func(app.Load) int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read(s.runs.Load())) })
	}
	collectors := []prometheus.Collector{
		s.metrics.requests,
		gauge("agentv_runs_unfinished", "Runs that this server plays or has queued.", func(l app.Load) int { return l.Unfinished }),
		gauge("agentv_runs_playing", "Runs that take one of this server's turns.", func(l app.Load) int { return l.Playing }),
		gauge("agentv_cases_paused", "Cases that wait for a person.", func(l app.Load) int { return l.Paused }),
	}
	for verdict := range s.runs.Load().Cases {
		collectors = append(collectors, s.caseCounter(verdict))
	}
	s.Metrics(collectors...)
}

func (s *Server) caseCounter(verdict record.Verdict) prometheus.Collector {
	return prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "agentv_cases_total", Help: "Cases that this server has stored.", ConstLabels: prometheus.Labels{"verdict": string(verdict)},
	}, func() float64 { return float64(s.runs.Load().Cases[verdict]) })
}

func (m *metrics) timed(op huma.Operation) huma.Operation {
	op.Middlewares = append(huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		start := time.Now()
		next(ctx)
		m.requests.WithLabelValues(op.OperationID, strconv.Itoa(cmp.Or(ctx.Status(), http.StatusOK))).Observe(time.Since(start).Seconds())
	}}, op.Middlewares...)
	return op
}
