package app

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io/fs"
	"math"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"agentv/internal/eval/mutate"
	"agentv/internal/httpclient"
	"agentv/internal/record/store"
	"agentv/internal/worker"
)

// The defaults of a run, and the limits of its settings.
const (
	DefaultConcurrency = 8
	DefaultTimeout     = 5 * time.Minute
	DefaultMaxTurns    = 20

	maxConcurrency = 4096
	maxRunIDLength = 128
)

// EvalRequest asks for a run. It is stored with the run, without its secrets, so that the run can resume.
// A zero field takes its default.
type EvalRequest struct {
	Path     string `json:"path"` // a file, a folder or a catalog id
	Agent    string `json:"agent,omitzero"`
	Protocol string `json:"protocol,omitzero"`
	// Trusted is set by the command line. A route never sets it, and confines Path first.
	Trusted bool `json:"trusted,omitzero"`

	Attempts    int      `json:"attempts,omitzero"`
	Limit       int      `json:"limit,omitzero"`
	Mutations   []string `json:"mutations,omitempty"`
	Seed        uint64   `json:"seed,omitzero"`
	Concurrency int      `json:"concurrency,omitzero"`
	Rate        float64  `json:"rate,omitzero"` // turns a second
	TimeoutMS   int64    `json:"timeout_ms,omitzero"`
	MaxTurns    int      `json:"max_turns,omitzero"`

	Distributed bool `json:"distributed,omitzero"` // workers play the cases

	TLS     httpclient.TLS `json:"tls,omitzero"`
	Plugins []string       `json:"plugins,omitempty"`
	Headers []string       `json:"-"` // "Name: value"
	// Withheld names the flags whose values were not stored, and which a resume must give again.
	Withheld []string `json:"withheld,omitempty"`

	RunID  string `json:"-"` // for a new run; generated if empty
	Resume string `json:"-"` // the run to finish
}

// StoredRequest returns the request that resumes a run as it was started.
func (a *App) StoredRequest(ctx context.Context, runID string) (EvalRequest, error) {
	request := EvalRequest{Resume: runID}
	db, run, err := a.StoredRun(ctx, runID)
	if err != nil {
		return request, err
	}
	if json.Unmarshal(run.Request, &request) != nil || request.Path == "" {
		return request, Inputf("run %q was not played by agentv run, so it cannot be resumed", runID)
	}
	// Others write to a shared store, so it may not name what this machine runs or gives its secrets to.
	if db.Shared() && len(request.Plugins) > 0 {
		request.Plugins, request.Withheld = nil, append(request.Withheld, "--plugin")
	}
	if db.Shared() && request.Trusted && !request.Distributed && request.Agent != "" {
		request.Agent, request.Withheld = "", append(request.Withheld, "--agent")
	}
	return request, nil
}

// complete checks the request and fills in its defaults.
func (r *EvalRequest) complete(env map[string]string) error {
	if text := env["EVAL_MAX_TURNS"]; r.MaxTurns == 0 && text != "" {
		var err error
		if r.MaxTurns, err = strconv.Atoi(text); err != nil || r.MaxTurns < 1 {
			return Inputf("EVAL_MAX_TURNS is %q; it must be a whole number from 1", text)
		}
	}
	r.Attempts, r.Concurrency = cmp.Or(r.Attempts, 1), cmp.Or(r.Concurrency, DefaultConcurrency)
	r.TimeoutMS, r.MaxTurns = cmp.Or(r.TimeoutMS, DefaultTimeout.Milliseconds()), cmp.Or(r.MaxTurns, DefaultMaxTurns)
	switch {
	case r.Path == "":
		return Inputf("name the scenarios with --path")
	case r.Attempts < 0 || r.Limit < 0 || r.MaxTurns < 0 || r.TimeoutMS < 0:
		return Inputf("attempts, limit, max turns and timeout cannot be negative")
	case r.TimeoutMS > math.MaxInt64/int64(time.Millisecond):
		return Inputf("the timeout is too long")
	case r.Concurrency < 0 || r.Concurrency > maxConcurrency:
		return Inputf("concurrency must be from 1 to %d", maxConcurrency)
	case r.Rate < 0 || math.IsNaN(r.Rate) || math.IsInf(r.Rate, 0):
		return Inputf("rate must be a positive number of turns a second")
	case r.RunID != "" && r.Resume != "":
		return Inputf("a resumed run keeps its id; give --resume or --run-id, not both")
	case r.Distributed && env[store.URLVariable] == "":
		return &InputError{worker.ErrNotShared}
	case len(r.Withheld) > 0:
		return Inputf("run %q was started with %s; give that again, since no credential is stored and no shared store is trusted with a command", r.Resume, strings.Join(r.Withheld, " and "))
	}
	return checkRunID(r.RunID)
}

func checkRunID(id string) error {
	odd := func(r rune) bool { return !unicode.IsPrint(r) || r == '/' || r == '\\' || r == utf8.RuneError }
	if len(id) > maxRunIDLength || strings.ContainsFunc(id, odd) || id == "." || id == ".." || id != strings.TrimSpace(id) {
		return Inputf("a run id has at most %d printable characters, without slashes or outer spaces", maxRunIDLength)
	}
	return nil
}

func (r *EvalRequest) mutationTypes() ([]mutate.Type, error) {
	var types []mutate.Type
	for _, name := range r.Mutations {
		kind, err := mutate.ParseType(strings.TrimSpace(name))
		if err != nil {
			return nil, &InputError{err}
		}
		if !slices.Contains(types, kind) {
			types = append(types, kind)
		}
	}
	return types, nil
}

func (r *EvalRequest) header() (http.Header, error) {
	header := http.Header{}
	for i, line := range r.Headers {
		name, text, found := strings.Cut(line, ":")
		name, text = strings.TrimSpace(name), strings.TrimSpace(text)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			return nil, Inputf("--header number %d is not of the form 'Name: value'", i+1)
		}
		header.Add(name, text)
	}
	return header, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
