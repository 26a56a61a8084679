package inspection

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"agentv/internal/httpclient"
	"agentv/internal/httpserver"
	"agentv/internal/inspection/detections"
	"agentv/internal/inspection/ledger"
)

// The states of a dependency.
const (
	up      = "up"
	down    = "down"
	off     = "off"
	unknown = "unknown"
)

const (
	probeTimeout = 2 * time.Second
	// livenessWait is how long /health waits for probes, so that a hung storage cannot get a live service restarted.
	livenessWait = 300 * time.Millisecond
	// storeWait does the same for a database that has gone silent, and leaves a busy one time to answer.
	storeWait = 4 * time.Second
	// probeRest keeps the open routes from being a way to flood the storage.
	probeRest = 250 * time.Millisecond
)

// dependency is something that the service relies on. A nil one is off.
type dependency struct {
	name   string
	needed bool                        // for the service to be ready
	probe  func(context.Context) error // nil if the state is only reported
	log    *slog.Logger

	mu       sync.Mutex
	state    string
	probedAt time.Time
	probing  singleflight.Group
}

// set logs only a change. The cause goes to the log alone, since the health routes need no key.
func (d *dependency) set(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := d.state
	if d.state = up; err != nil {
		d.state = down
	}
	if err != nil && before != down {
		d.log.Error("the "+d.name+" is down", "reason", err)
	} else if err == nil && before != up {
		d.log.Info("the " + d.name + " is up")
	}
}

func (d *dependency) current() string {
	if d == nil {
		return off
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.state == "" {
		return unknown
	}
	return d.state
}

// refresh probes only when asked, so an idle service sends nothing.
func (d *dependency) refresh() <-chan singleflight.Result {
	return d.probing.DoChan("", func() (any, error) {
		if time.Since(d.probedAt) > probeRest {
			ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
			defer cancel()
			d.set(d.probe(ctx))
			d.probedAt = time.Now()
		}
		return nil, nil
	})
}

type health struct{ broker, storage, model, store *dependency }

func (s *Service) newHealth() health {
	h := health{
		store:   &dependency{name: "store", needed: true, log: s.log, state: up},
		storage: &dependency{name: "storage", needed: true, log: s.log, probe: s.probeStorage},
	}
	if s.broker != nil {
		h.broker = s.broker.state
	}
	if s.team.Model != nil {
		h.model = &dependency{name: "model", log: s.log, probe: s.probeModel} // not needed: the rules can answer
	}
	return h
}

func (s *Service) probeStorage(ctx context.Context) error {
	source := s.team.Source
	if client, ok := source.(*detections.Client); ok {
		once := *client
		once.Patience.Tries, once.Timeout, source = 1, probeTimeout, &once
	}
	_, err := source.Summary(ctx, detections.Range{Min: new(int64(0)), Max: new(int64(1))})
	return err
}

// probeModel takes any answer that is no refusal or failure, since not every server lists its models.
func (s *Service) probeModel(ctx context.Context) error {
	target, err := httpclient.ParseURL(s.settings.model.url.JoinPath("models").String())
	if err != nil {
		return err
	}
	credentials := httpclient.BasicAuth(target)
	if len(credentials) == 0 {
		credentials.Set("Authorization", "Bearer "+s.settings.model.key)
	}
	response, err := s.outside.Do(ctx, httpclient.Request{Method: http.MethodGet, URL: target, Retry: httpclient.Retry{Tries: 1}, Credentials: credentials})
	if err != nil {
		return err
	}
	if status := response.Status; status == http.StatusUnauthorized || status == http.StatusForbidden || (status >= 500 && status != http.StatusNotImplemented) {
		return fmt.Errorf("HTTP %d", status)
	}
	return nil
}

// Health is the reply of /health and /ready.
type Health struct {
	Status          string `json:"status" enum:"ok,unavailable"`
	Service         string `json:"service"`
	RunCount        int64  `json:"run_count"`
	DetectionsCount *int64 `json:"detections_count,omitzero" doc:"With --standalone."`
	Ready           bool   `json:"ready"`
	Broker          string `json:"broker" enum:"up,down,off,unknown"`
	Storage         string `json:"storage" enum:"up,down,unknown"`
	Model           string `json:"model" enum:"up,down,off,unknown"`
	Store           string `json:"store" enum:"up,down"`
}

func (s *Service) checkHealth(ctx context.Context, wait time.Duration) Health {
	h := s.health
	all := slices.DeleteFunc([]*dependency{h.broker, h.storage, h.model, h.store}, func(d *dependency) bool { return d == nil })
	var probes sync.WaitGroup
	for _, d := range all {
		if d.probe != nil {
			atMost := livenessWait
			if d.needed {
				atMost = wait
			}
			probes.Go(func() {
				select {
				case <-d.refresh():
				case <-time.After(atMost):
				}
			})
		}
	}
	probes.Wait()
	report := Health{
		Status: "ok", Service: "agent-service", Broker: h.broker.current(), Storage: h.storage.current(), Model: h.model.current(), Store: h.store.current(),
		Ready: !slices.ContainsFunc(all, func(d *dependency) bool { return d.needed && d.current() != up }),
	}
	reading, cancel := context.WithTimeout(ctx, storeWait)
	defer cancel()
	counts, err := ledger.Count(reading, s.resources.Store.Reader)
	if embedded, ok := s.team.Source.(detections.Embedded); ok && err == nil {
		var extent detections.Extent
		extent, err = embedded.Extent(reading)
		report.DetectionsCount = &extent.TotalCount
	}
	if report.RunCount = counts.Runs(); err != nil {
		s.complain(ctx, "read the store", err)
		report.Store, report.Ready = down, false
	}
	return report
}

func (s *Service) liveness(ctx context.Context, _ *struct{}) (*httpserver.Body[Health], error) {
	return &httpserver.Body[Health]{Body: s.checkHealth(ctx, livenessWait)}, nil
}

type readiness struct {
	Status int
	Body   Health
}

func (s *Service) readiness(ctx context.Context, _ *struct{}) (*readiness, error) {
	reply := &readiness{http.StatusOK, s.checkHealth(ctx, 2*probeTimeout)}
	if !reply.Body.Ready {
		reply.Status, reply.Body.Status = http.StatusServiceUnavailable, "unavailable"
	}
	return reply, nil
}
