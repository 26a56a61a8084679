// Package inspection is the agent service. A trigger, from MQTT or HTTP, names a window of detections;
// the service reads it, has specialists reason over it, seals the result and delivers the ticket.
package inspection

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"agentv/internal/config"
	"agentv/internal/httpclient"
	"agentv/internal/httpserver"
	"agentv/internal/inspection/detections"
	"agentv/internal/inspection/ledger"
	"agentv/internal/inspection/specialist"
	"agentv/internal/inspection/usecase"
	"agentv/internal/llm"
	"agentv/internal/plugin"
	"agentv/internal/record"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
)

// stopGrace is how long work under way may go on once the service is told to stop.
const stopGrace = 5 * time.Second

// Resources are what the service shares with the rest of the program.
type Resources struct {
	Env     config.Env
	Version string
	Store   *store.Store
	Notary  *seal.Notary
	Log     io.Writer
}

// Service is one replica of the agent service.
type Service struct {
	settings  Settings
	resources Resources
	log       *slog.Logger
	secrets   *record.Secrets
	outside   *httpclient.Client // to the model and the webhook
	loader    usecase.Loader
	team      *specialist.Team
	ledger    *ledger.Ledger
	broker    *broker // nil when MQTT is off
	couriers  []*courier
	health    health
	metrics   *metrics

	serving  context.Context // ends when the service is told to stop
	queued   signal
	starting sync.Mutex // orders a start against the wait for working
	working  sync.WaitGroup
}

// Serve runs the service until ctx ends. It returns every fault of the configuration before it listens.
func Serve(ctx context.Context, settings Settings, resources Resources) (err error) {
	s := &Service{settings: settings, resources: resources, secrets: new(record.Secrets), queued: newSignal()}
	s.secrets.Add(settings.secrets(resources.Env)...)
	s.resources.Log = maskedWriter{resources.Log, s.secrets}
	s.log = slog.New(slog.NewTextHandler(s.resources.Log, &slog.HandlerOptions{Level: settings.LogLevel}))
	if err := s.assembleTeam(); err != nil {
		return err
	}
	defer s.team.Python.Close()
	if err := s.checkUseCase(ctx); err != nil {
		return err
	}
	if err := s.openLedger(ctx); err != nil {
		return err
	}
	defer func() {
		closing, cancel := withGrace(ctx)
		defer cancel()
		s.complain(closing, "give back unfinished runs, which wait for their lease to end", s.ledger.Close(closing))
	}()
	if settings.broker != nil {
		if s.broker, err = s.newBroker(ctx, settings.broker); err != nil {
			return err
		}
	}
	listener, err := httpserver.Listen(settings.Host, settings.Port)
	if err != nil {
		return err
	}
	defer listener.Close()
	if !httpserver.IsLoopback(listener) && settings.Key == "" && !settings.AllowAnonymous {
		return errors.New("off loopback the service needs a key: set AGENT_API_KEY, or pass --allow-anonymous (AGENT_ALLOW_ANONYMOUS=true)")
	}
	return s.serve(ctx, listener)
}

func (s *Service) serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.serving, s.health, s.metrics = ctx, s.newHealth(), s.newMetrics()
	var loops sync.WaitGroup
	loops.Go(func() { s.dispatch(ctx) })
	loops.Go(func() { s.expire(ctx) })
	if s.broker != nil {
		loops.Go(func() { s.broker.run(ctx) })
	}
	for _, c := range s.couriers {
		loops.Go(func() { s.deliver(ctx, c) })
	}
	s.log.Info("the agent service is listening", "url", httpserver.URL(listener), "standalone", s.settings.Standalone)
	err := httpserver.Serve(ctx, listener, s.newServer())
	s.starting.Lock()
	stop()
	s.starting.Unlock()
	loops.Wait()
	s.working.Wait()
	return err
}

func (s *Service) assembleTeam() (err error) {
	settings, env := s.settings, s.resources.Env
	if s.outside, err = httpclient.New(httpclient.Options{}); err != nil {
		return err
	}
	s.team = &specialist.Team{
		Sequential: settings.sequential, WantsModel: settings.files.UsesModel, Budget: settings.model.budget, Secrets: s.secrets,
		Source: detections.Embedded{DB: s.resources.Store},
		Python: specialist.NewPython(plugin.Config{
			Command: []string{cmp.Or(env["PYTHON"], "python3")}, Env: moduleEnv(env),
			Timeout: settings.moduleLimit, Processes: settings.concurrency, Stderr: s.resources.Log,
		}),
	}
	if storage := settings.storage; !settings.Standalone {
		client, err := httpclient.New(httpclient.Options{ConnectTimeout: storage.connectTimeout, NoProxy: true})
		if err != nil {
			return err
		}
		s.team.Source = &detections.Client{HTTP: client, URL: storage.url, Key: storage.key, Timeout: storage.timeout, Patience: storage.patience}
	}
	if model := settings.model; model.url != nil {
		s.team.Model, err = llm.New(llm.Config{BaseURL: model.url.String(), Model: model.name, Key: model.key, HTTP: s.outside})
	}
	return err
}

// moduleEnv is our environment without the key that seals results.
func moduleEnv(env config.Env) (variables []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !strings.HasPrefix(name, "AES_PRIVATE_KEY") {
			variables = append(variables, name+"="+env[name])
		}
	}
	return variables
}

func (s *Service) checkUseCase(ctx context.Context) error {
	u, err := s.loader.Load(s.settings.files)
	if u == nil {
		return err
	}
	if err := errors.Join(err, s.team.CheckModules(ctx, u)); err != nil {
		return err
	}
	s.log.Info("the use case is loaded", "id", u.ID, "config", cmp.Or(u.Files.Config, "built in"), "policy", cmp.Or(u.Files.Policy, "built in"), "sha256", u.SHA256)
	for _, note := range slices.Concat(s.settings.notes, u.Notes) {
		s.log.Warn(note)
	}
	return nil
}

func (s *Service) openLedger(ctx context.Context) (err error) {
	options := ledger.Options{
		Concurrency: s.settings.concurrency, Retention: s.settings.retention, MinPriority: s.settings.tickets.minPriority, Secrets: s.secrets,
	}
	s.couriers = s.newCouriers()
	for _, c := range s.couriers {
		options.Channels = append(options.Channels, c.channel)
	}
	s.ledger, err = ledger.Open(ctx, s.resources.Store, s.resources.Notary, options)
	return err
}

// expire deletes runs as they grow too old.
func (s *Service) expire(ctx context.Context) {
	every := time.Minute
	if age := s.settings.retention.MaxAge; age != nil {
		every = min(every, max(*age/10, 250*time.Millisecond))
	}
	for err := ctx.Err(); err == nil; err = httpclient.Sleep(ctx, every) {
		s.complain(ctx, "delete old runs", s.ledger.Prune(ctx))
	}
}

// complain logs the error of a task that will be tried again.
func (s *Service) complain(ctx context.Context, task string, err error) {
	if err != nil && ctx.Err() == nil {
		s.log.Error("cannot "+task, "reason", err)
	}
}

// withGrace returns a context that ends stopGrace after ctx.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })
	return graced, func() {
		forget()
		cancel()
	}
}

// signal wakes one loop. A raise while the loop is busy is kept.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) wait(ctx context.Context, atMost time.Duration) {
	select {
	case <-s:
	case <-time.After(atMost):
	case <-ctx.Done():
	}
}

type maskedWriter struct {
	to      io.Writer
	secrets *record.Secrets
}

func (w maskedWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.to, w.secrets.Mask(string(p)))
	return len(p), err
}
