// Package demo is the example loan agent that quickstart evaluates. It decides by fixed rules.
package demo

import (
	"embed"
	"encoding/json/v2"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"sync"
	"time"

	"agentv/internal/value"
)

// Path is where the agent takes applications.
const Path = "/api/v1/agent"

const (
	thinkingTime = 120 * time.Millisecond
	lowestScore  = 600
	reviewAbove  = 50_000
	maxBody      = 1 << 20
)

//go:embed openapi.json scenarios
var files embed.FS

// Scenarios returns the example scenarios, as YAML files at the root. The agent passes them all.
func Scenarios() fs.FS {
	scenarios, _ := fs.Sub(files, "scenarios") // it fails only on a malformed name
	return scenarios
}

// Handler returns a new agent.
func Handler() http.Handler {
	desk, mux := &desk{}, http.NewServeMux()
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "openapi.json") })
	mux.HandleFunc("POST "+Path, desk.apply)
	mux.HandleFunc("GET /api/v1/applications/{id}", desk.withLoan(desk.report))
	mux.HandleFunc("POST /api/v1/applications/{id}/review", desk.withLoan(desk.review))
	return mux
}

type application struct {
	Applicant   string  `json:"applicant"`
	Amount      float64 `json:"amount"`
	CreditScore int     `json:"credit_score"`
}

type loan struct {
	application
	url     string
	readyAt time.Time
	outcome outcome
}

type outcome struct {
	Status    string `json:"status"`
	Reason    string `json:"decision_reason,omitzero"`
	Prompt    string `json:"prompt,omitzero"`
	ResumeURL string `json:"resume_url,omitzero"`
}

type desk struct {
	mu    sync.Mutex
	loans []*loan
}

func (d *desk) apply(w http.ResponseWriter, r *http.Request) {
	l := &loan{readyAt: time.Now().Add(thinkingTime)}
	if err := json.UnmarshalRead(io.LimitReader(r.Body, maxBody), &l.application); err != nil || l.Applicant == "" {
		refuse(w, http.StatusBadRequest, "send an applicant, an amount and a credit_score as JSON")
		return
	}
	if l.Amount <= 0 {
		refuse(w, http.StatusUnprocessableEntity, "the amount must be more than zero")
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.loans = append(d.loans, l)
	l.url = "/api/v1/applications/" + strconv.Itoa(len(d.loans))
	l.outcome = l.decide()
	accept(w, l)
}

func (l *loan) decide() outcome {
	switch {
	case l.CreditScore < lowestScore:
		return outcome{Status: "rejected", Reason: fmt.Sprintf("Declined: a credit score of %d is below our minimum of %d.", l.CreditScore, lowestScore)}
	case l.Amount > reviewAbove:
		return outcome{Status: "pending_review", ResumeURL: l.url + "/review", Prompt: fmt.Sprintf("%s asks for %.0f. Approve or reject?", l.Applicant, l.Amount)}
	}
	return outcome{Status: "approved", Reason: fmt.Sprintf("Approved: %.0f at 6.5%% a year.", l.Amount)}
}

func (d *desk) withLoan(handle func(http.ResponseWriter, *http.Request, *loan)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if id, _ := strconv.Atoi(r.PathValue("id")); id >= 1 && id <= len(d.loans) {
			handle(w, r, d.loans[id-1])
		} else {
			refuse(w, http.StatusNotFound, "there is no such application")
		}
	}
}

func (d *desk) report(w http.ResponseWriter, _ *http.Request, l *loan) {
	if time.Now().Before(l.readyAt) {
		write(w, http.StatusOK, outcome{Status: "processing"})
		return
	}
	write(w, http.StatusOK, l.outcome)
}

func (d *desk) review(w http.ResponseWriter, r *http.Request, l *loan) {
	var review struct {
		Decision string `json:"decision"`
	}
	err := json.UnmarshalRead(io.LimitReader(r.Body, maxBody), &review)
	switch {
	case l.outcome.ResumeURL == "":
		refuse(w, http.StatusConflict, "this application is not waiting for a review")
	case err == nil && review.Decision == "approve":
		l.outcome = outcome{Status: "approved", Reason: fmt.Sprintf("Approved by a loan officer: %.0f at 5.9%% a year.", l.Amount)}
		accept(w, l)
	case err == nil && review.Decision == "reject":
		l.outcome = outcome{Status: "rejected", Reason: "Declined by a loan officer."}
		accept(w, l)
	default:
		refuse(w, http.StatusUnprocessableEntity, `the decision must be "approve" or "reject"`)
	}
}

func accept(w http.ResponseWriter, l *loan) {
	w.Header().Set("Location", l.url)
	write(w, http.StatusAccepted, outcome{Status: "queued"})
}

func refuse(w http.ResponseWriter, status int, why string) {
	write(w, status, map[string]string{"error": why})
}

func write(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(value.JSON(body)) // the client may have gone
}
