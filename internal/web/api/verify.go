package api

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"agentv/internal/app"
	"agentv/internal/httpserver"
	"agentv/internal/record"
	"agentv/internal/record/seal"
)

// What callers without the key may cost.
const (
	publicRate  = 20 // requests a second, for each address
	publicBurst = 60
	auditLife   = time.Minute
	remembered  = 4096 // addresses, and audits
)

type verifyQuery struct {
	RunID   string `path:"run_id" minLength:"1"`
	request *http.Request
}

// Resolve is how huma hands over the request.
func (q *verifyQuery) Resolve(ctx huma.Context) []error {
	q.request, _ = humago.Unwrap(ctx)
	return nil
}

// auditReply names no scenario, agent, prompt or answer.
type auditReply struct {
	RunID      string    `json:"run_id"`
	Verified   bool      `json:"verified" doc:"Authentic and whole, however its cases went."`
	Passed     bool      `json:"passed" doc:"Verified, complete, and every case passed."`
	Reason     string    `json:"reason,omitzero" doc:"Why it is not verified."`
	VerifiedAt time.Time `json:"verified_at"`
	Timestamp  time.Time `json:"timestamp" doc:"The same as verified_at."`
	Method     string    `json:"method"`
	Manifest   *manifest `json:"manifest,omitzero" doc:"What was sealed; only if verified."`
}

type manifest struct {
	RunID     string        `json:"run_id"`
	Complete  bool          `json:"complete"`
	Planned   int           `json:"planned"`
	Totals    record.Totals `json:"totals"`
	SealedAt  time.Time     `json:"timestamp"`
	Hash      string        `json:"trace_hash" doc:"Of cases.jsonl."`
	Algorithm string        `json:"hash_algorithm"`
	KeyID     string        `json:"key_id"`
}

func newAuditReply(audit seal.Audit) auditReply {
	run := audit.Run
	reply := auditReply{
		RunID: run.ID, Verified: audit.Verified, Passed: audit.Passed, Reason: audit.Reason,
		VerifiedAt: audit.VerifiedAt, Timestamp: audit.VerifiedAt, Method: "ED25519 cryptographic signature proof",
	}
	if audit.Verified {
		reply.Manifest = &manifest{run.ID, run.Status == record.Complete, run.Planned, run.Totals, run.FinishedAt, audit.SHA256, "sha256", audit.KeyID}
	}
	return reply
}

// publicAudits answers the open route. Verifying reads a whole run, so callers without the key
// are limited in rate, share recent answers, and get one verification at a time between them.
type publicAudits struct {
	app        *app.App
	authorized func(*http.Request) bool
	limiters   *lru.Cache[netip.Addr, *rate.Limiter]
	recent     *lru.Cache[sealing, seal.Audit]
	verifying  sync.Mutex
}

// sealing tells one seal of a run from the next.
type sealing struct {
	runID string
	at    int64
}

func newPublicAudits(a *app.App, authorized func(*http.Request) bool) *publicAudits {
	p := &publicAudits{app: a, authorized: authorized}
	p.limiters, _ = lru.New[netip.Addr, *rate.Limiter](remembered) // fails only for a size below 1
	p.recent, _ = lru.New[sealing, seal.Audit](remembered)
	return p
}

func (p *publicAudits) verify(ctx context.Context, in *verifyQuery) (auditReply, error) {
	anonymous := !p.authorized(in.request)
	if anonymous && !p.allow(in.request.RemoteAddr) {
		return auditReply{}, &httpserver.Error{
			Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}},
			Message: fmt.Sprintf("past the limit of %d requests a second without a key; wait, or send the key", publicRate),
		}
	}
	_, run, err := p.app.StoredRun(ctx, in.RunID)
	if err != nil {
		return auditReply{}, err
	}
	if run.Status == record.Running {
		return auditReply{}, httpserver.Errorf(http.StatusNotFound, "run %q is %v", run.ID, seal.ErrUnsealed)
	}
	key := sealing{run.ID, run.FinishedAt.UnixMicro()}
	if anonymous {
		if audit, ok := p.fresh(key); ok {
			return newAuditReply(audit), nil
		}
		p.verifying.Lock()
		defer p.verifying.Unlock()
		if audit, ok := p.fresh(key); ok {
			return newAuditReply(audit), nil
		}
	}
	audit, err := p.app.Verify(ctx, app.RunRef{ID: run.ID})
	if err == nil {
		p.remember(key, audit)
	}
	return newAuditReply(audit), err
}

// remember also drops the audits that are too old to be shared.
func (p *publicAudits) remember(key sealing, audit seal.Audit) {
	p.recent.Add(key, audit)
	for {
		oldest, audit, ok := p.recent.GetOldest()
		if !ok || time.Since(audit.VerifiedAt) < auditLife {
			return
		}
		p.recent.Remove(oldest)
	}
}

func (p *publicAudits) fresh(key sealing) (seal.Audit, bool) {
	audit, ok := p.recent.Peek(key)
	return audit, ok && time.Since(audit.VerifiedAt) < auditLife
}

func (p *publicAudits) allow(remote string) bool {
	caller, _ := netip.ParseAddrPort(remote) // callers that have no IP address share the zero one
	address := caller.Addr().Unmap()
	if network, err := address.Prefix(64); err == nil { // one host has a whole IPv6 network
		address = network.Addr()
	}
	limiter, known := p.limiters.Get(address)
	if !known {
		limiter = rate.NewLimiter(publicRate, publicBurst)
		p.limiters.Add(address, limiter)
	}
	return limiter.Allow()
}
