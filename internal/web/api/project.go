package api

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"agentv/internal/app"
	"agentv/internal/eval/catalog"
	"agentv/internal/eval/score"
	"agentv/internal/httpserver"
	"agentv/internal/record"
)

type pingReply struct {
	Status string `json:"status"`
}

type metricsReply struct {
	Names   []string       `json:"metrics"`
	Details []score.Metric `json:"details"`
	Warning string         `json:"warning,omitzero" doc:"Why a plugin's metrics are missing."`
}

type taxonomyReply struct {
	Codes   []record.Code     `json:"categories"`
	Details []record.Category `json:"details"`
}

type infoReply struct {
	app.Info
	Uptime    float64  `json:"uptime_seconds"`
	Telemetry app.Load `json:"telemetry"`
}

type searchQuery struct {
	Q               string `query:"q" maxLength:"1000" doc:"Words, each part of the id, title, tags, industry or description."`
	Search          string `query:"search" maxLength:"1000" doc:"The same as q."`
	Industry        string `query:"industry"`
	Difficulty      string `query:"difficulty"`
	Tag             string `query:"tag"`
	ComplianceLevel string `query:"compliance_level"`
	Page            int    `query:"page" default:"1" minimum:"1"`
	Limit           int    `query:"limit" default:"10000" minimum:"1" doc:"At most 10000 are returned."`
}

func (s *Server) addProjectRoutes() {
	publicRoute(s, get("/api/ping", "ping", "Whether the server is up"), func(context.Context, *none) (pingReply, error) {
		return pingReply{"pong"}, nil
	})
	route(s, get("/api/info", "info", "The version, the agents, the catalog and this server's load"), func(context.Context, *none) (infoReply, error) {
		return infoReply{s.app.Info(), time.Since(s.started).Seconds(), s.runs.Load()}, nil
	})
	route(s, get("/api/scenarios", "search-scenarios", "Search the catalog"), func(_ context.Context, in *searchQuery) (catalog.Page, error) {
		return s.app.SearchCatalog(catalog.Query{
			Text: cmp.Or(in.Q, in.Search), Industry: in.Industry, Difficulty: in.Difficulty, Tag: in.Tag, ComplianceLevel: in.ComplianceLevel,
			Page: in.Page, Limit: in.Limit,
		}), nil
	})
	route(s, get("/api/v1/taxonomy", "taxonomy", "The failure codes"), taxonomy)
	route(s, get("/api/v1/metrics", "list-metrics", "The metrics that a scenario can name"), (&metricList{app: s.app}).get)
	s.addDoctorRoutes()
}

func taxonomy(context.Context, *none) (taxonomyReply, error) {
	reply := taxonomyReply{Details: record.Taxonomy()}
	for _, category := range reply.Details {
		reply.Codes = append(reply.Codes, category.Code)
	}
	return reply, nil
}

// metricList keeps its answer for a moment, since making it starts every plugin.
type metricList struct {
	app   *app.App
	mu    sync.Mutex
	reply metricsReply
	made  time.Time
}

const metricListLife = 2 * time.Second

func (m *metricList) get(ctx context.Context, _ *none) (metricsReply, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.made) > metricListLife {
		metrics, err := m.app.Metrics(context.WithoutCancel(ctx))
		m.reply, m.made = metricsReply{Details: metrics}, time.Now()
		for _, metric := range metrics {
			m.reply.Names = append(m.reply.Names, metric.Name)
		}
		if err != nil {
			m.reply.Warning = err.Error()
		}
	}
	return m.reply, nil
}

func (s *Server) addDoctorRoutes() {
	var shared singleflight.Group // probes that arrive together start the plugins and ask the model once
	diagnose := func(ctx context.Context, choice agentChoice) (app.Diagnosis, error) {
		found, err, _ := shared.Do(choice.Protocol+"\x00"+choice.Agent, func() (any, error) {
			return s.app.Doctor(context.WithoutCancel(ctx), app.EvalRequest{Agent: choice.Agent, Protocol: choice.Protocol}), nil
		})
		return found.(app.Diagnosis), err
	}
	route(s, get("/api/v1/doctor", "doctor", "Try everything that a run needs"), func(ctx context.Context, _ *none) (app.Diagnosis, error) {
		return diagnose(ctx, agentChoice{})
	})
	route(s, post("/api/v1/doctor", "doctor-agent", "The same, and contact an agent without giving it a task"),
		func(ctx context.Context, in *httpserver.Body[agentChoice]) (app.Diagnosis, error) {
			return diagnose(ctx, in.Body)
		})
}
