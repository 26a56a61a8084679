package inspection

import (
	"cmp"
	"encoding/base64"
	"errors"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"agentv/internal/config"
	"agentv/internal/httpclient"
	"agentv/internal/inspection/detections"
	"agentv/internal/inspection/ledger"
	"agentv/internal/inspection/outcome"
	"agentv/internal/inspection/usecase"
)

// Settings are the service's environment, checked.
type Settings struct {
	Host                       string
	Port                       int
	Standalone, AllowAnonymous bool
	Key                        string
	LogLevel                   slog.Level

	files       usecase.Files
	folders     []string // to which the paths in a request are confined
	sequential  bool
	concurrency int
	retention   ledger.Retention
	storage     storageSettings
	model       modelSettings
	broker      *brokerSettings // nil when MQTT is off
	tickets     ticketSettings
	moduleLimit time.Duration
	notes       []string
}

type storageSettings struct {
	url                     *url.URL
	key                     string
	connectTimeout, timeout time.Duration
	patience                detections.Patience
}

type modelSettings struct {
	url       *url.URL // nil when there is none
	name, key string
	budget    time.Duration
}

type ticketSettings struct {
	webhook     *url.URL
	secret      []byte
	topic       string
	minPriority outcome.Level
}

func (v *variables) address() (host string, port int) {
	return v.text("AGENT_HOST", "127.0.0.1"), v.whole("AGENT_PORT", 5002, 0, 65535)
}

// ReadSettings returns an error for every variable that is wrong.
func ReadSettings(env config.Env) (Settings, error) {
	v := &variables{env: env}
	s := Settings{
		Standalone: v.flag("AGENT_STANDALONE", false), AllowAnonymous: v.flag("AGENT_ALLOW_ANONYMOUS", false),
		Key: v.text("AGENT_API_KEY", ""), LogLevel: v.logLevel(),
		sequential:  v.choice("AGENT_MODE", "routing", "sequential") == "sequential",
		concurrency: v.whole("AGENT_CONCURRENCY", 1, 1, 1024),
		retention:   v.retention(), storage: v.storage(), tickets: v.tickets(),
		moduleLimit: v.seconds("AGENT_MODULE_TIMEOUT_SECONDS", 30, 0.1, 3600),
	}
	s.Host, s.Port = v.address()
	s.files, s.folders = v.files()
	if s.files.UsesModel {
		s.model = v.model()
	}
	if s.model.url != nil && v.text("AGENT_MODULE_TIMEOUT_SECONDS", "") == "" {
		s.moduleLimit += s.model.budget // a module may be waiting for the model
	}
	if broker := v.broker(); !v.flag("MQTT_DISABLED", false) && (!s.Standalone || v.text("MQTT_HOST", "") != "") {
		s.broker = broker
	} else if s.tickets.topic != "" {
		v.faultf("TICKET_MQTT_TOPIC is set, but MQTT is off")
	}
	s.noteUnused(v)
	return s, errors.Join(v.faults...)
}

func (s *Settings) noteUnused(v *variables) {
	unless := func(used bool, why string, names ...string) {
		for _, name := range names {
			if !used && v.text(name, "") != "" {
				s.notes = append(s.notes, name+" has no effect "+why)
			}
		}
	}
	unless(!s.Standalone, "with --standalone", "STORAGE_SERVICE_URL")
	unless(s.files.UsesModel, "in fallback mode", "LLM_BASE_URL", "LLM_MODEL_NAME", "LLM_BUDGET_SECONDS")
	unless(s.broker != nil, "while MQTT is off", "MQTT_HOST", "MQTT_BATCH_TOPIC", "MQTT_USERNAME")
	unless(s.tickets.webhook != nil, "without TICKET_WEBHOOK_URL", "TICKET_WEBHOOK_SECRET")
	unless(s.tickets.webhook != nil || s.tickets.topic != "", "without TICKET_WEBHOOK_URL or TICKET_MQTT_TOPIC", "TICKET_MIN_PRIORITY")
	if s.files.UsesModel && s.model.url == nil {
		s.notes = append(s.notes, "LLM_BASE_URL is not set, so the rules answer alone; set it, or LLM_MODE=fallback")
	}
}

func (v *variables) logLevel() slog.Level {
	return map[string]slog.Level{
		"debug": slog.LevelDebug, "warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError, "critical": slog.LevelError,
	}[v.choice("LOG_LEVEL", "info", "debug", "warn", "warning", "error", "critical")]
}

func (v *variables) files() (files usecase.Files, folders []string) {
	files.UsesModel = v.choice("LLM_MODE", "llm", "fallback") == "llm"
	files.Config, files.Policy = v.text("AGENTS_CONFIG_PATH", ""), v.text("FALLBACK_POLICY_PATH", "")
	files.PromptsDir = v.text("USE_CASE_PROMPTS_DIR", "")
	dir := v.text("USE_CASE_CONFIGS_DIR", "")
	if dir != "" {
		folders = append(folders, dir)
		files.Config = cmp.Or(files.Config, filepath.Join(dir, "agents.yaml"))
	}
	if files.Config != "" {
		folders = append(folders, filepath.Dir(files.Config))
	}
	if files.Policy == "" && files.Config != "" {
		files.Policy, files.PolicyOptional = filepath.Join(folders[0], "policy_fallback.json"), dir == "" || files.UsesModel
	}
	if files.PromptsDir != "" {
		folders = append(folders, files.PromptsDir)
	}
	return files, folders
}

func (v *variables) retention() (keep ledger.Retention) {
	if age := v.seconds("RUN_RETENTION_SECONDS", -1, -1e9, 4e9); age >= 0 {
		keep.MaxAge = &age
	}
	keep.MaxRuns = int64(v.whole("MAX_RETAINED_RUNS", 0, 1, 1<<31-1))
	return keep
}

func (v *variables) storage() storageSettings {
	return storageSettings{
		url: v.url("STORAGE_SERVICE_URL", "http://apm-storage:5001"), key: v.text("APM_API_KEY", ""),
		connectTimeout: v.seconds("STORAGE_CONNECT_TIMEOUT_SECONDS", 3, 0.1, 300),
		timeout:        v.seconds("STORAGE_READ_TIMEOUT_SECONDS", 10, 0.1, 300),
		patience: detections.Patience{
			Tries:     v.whole("STORAGE_READ_MAX_ATTEMPTS", 3, 1, 10),
			FirstWait: v.seconds("STORAGE_RETRY_BACKOFF_SECONDS", 0.25, 0, 60),
			CatchUp:   v.seconds("STORAGE_CATCH_UP_SECONDS", 5, 0, 3600),
		},
	}
}

func (v *variables) model() modelSettings {
	return modelSettings{
		url: v.url("LLM_BASE_URL", ""), name: v.text("LLM_MODEL_NAME", "Phi-4-mini-instruct"), key: v.text("LLM_API_KEY", "UNUSED"),
		budget: v.seconds("LLM_BUDGET_SECONDS", 60, 0.1, 3600),
	}
}

// minSecretBytes is the shortest signing secret that Standard Webhooks allows.
const minSecretBytes = 24

func (v *variables) tickets() ticketSettings {
	t := ticketSettings{
		webhook: v.url("TICKET_WEBHOOK_URL", ""), topic: v.text("TICKET_MQTT_TOPIC", ""),
		minPriority: outcome.Level(strings.ToUpper(v.choice("TICKET_MIN_PRIORITY", "high", "medium", "low"))),
	}
	if strings.ContainsAny(t.topic, "+#") {
		v.faultf("TICKET_MQTT_TOPIC is %q; a topic to publish to has no wildcard", t.topic)
	}
	if t.webhook != nil {
		var err error
		t.secret, err = base64.RawStdEncoding.DecodeString(encodedSecret(v.env))
		if err != nil || len(t.secret) < minSecretBytes {
			v.faultf("TICKET_WEBHOOK_SECRET must be whsec_ and at least %d bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)", minSecretBytes)
		}
	}
	return t
}

func encodedSecret(env config.Env) string {
	return strings.TrimRight(strings.TrimPrefix(strings.TrimSpace(env["TICKET_WEBHOOK_SECRET"]), "whsec_"), "=")
}

// secrets lists the values that no record, message or log may hold.
func (s *Settings) secrets(env config.Env) []string {
	secrets := []string{s.Key, s.storage.key, s.model.key, env["MQTT_PASSWORD"], encodedSecret(env)}
	for _, u := range []*url.URL{s.storage.url, s.model.url, s.tickets.webhook} {
		if u != nil {
			password, _ := u.User.Password()
			secrets = append(secrets, password)
		}
	}
	if s.tickets.webhook != nil {
		secrets = append(secrets, s.tickets.webhook.String()) // a chat tool's is a credential
	}
	return secrets
}

type brokerSettings struct {
	host, topic, clientID string
	port, qos, maxPayload int
	username, password    string
	keepAlive             time.Duration
	tls                   *httpclient.TLS // nil for plain TCP
}

func (v *variables) broker() *brokerSettings {
	b := &brokerSettings{
		host: v.text("MQTT_HOST", "mqtt-broker"), topic: v.text("MQTT_BATCH_TOPIC", "apm/batch-complete"),
		clientID: v.text("MQTT_BATCH_CLIENT_ID", "agent-quality-handler-batch"),
		qos:      v.whole("MQTT_QOS", 1, 0, 2), maxPayload: v.whole("MQTT_MAX_PAYLOAD_BYTES", 1<<20, 1, 1<<28),
		username: v.text("MQTT_USERNAME", ""), password: v.env["MQTT_PASSWORD"],
		keepAlive: time.Duration(v.whole("MQTT_KEEPALIVE", 60, 1, 65535)) * time.Second,
	}
	files := httpclient.TLS{CAFile: v.text("MQTT_CA_CERT", ""), CertFile: v.text("MQTT_CLIENT_CERT", ""), KeyFile: v.text("MQTT_CLIENT_KEY", "")}
	port, hasFiles := 1883, files != httpclient.TLS{}
	if v.flag("MQTT_TLS", hasFiles) {
		b.tls, port = &files, 8883
	} else if hasFiles {
		v.faultf("MQTT_TLS is off, but a certificate is set for MQTT")
	}
	b.port = v.whole("MQTT_PORT", port, 1, 65535)
	if b.password != "" && b.username == "" {
		v.faultf("MQTT_PASSWORD needs MQTT_USERNAME")
	}
	if strings.ContainsAny(b.host, "/@ ") || strings.Count(b.host, ":") == 1 {
		v.faultf("MQTT_HOST must be only a host's name or address; the port goes in MQTT_PORT")
	}
	levels := strings.Split(b.topic, "/")
	for i, level := range levels {
		if strings.ContainsAny(level, "+#") && level != "+" && (level != "#" || i < len(levels)-1) {
			v.faultf("MQTT_BATCH_TOPIC is %q; + must be a whole level, and # the last one", b.topic)
		}
	}
	return b
}
