// Package console is the web console: pages rendered on the server from the templates of package view and its own.
//
// A page reads only what it shows. Whatever takes a whole run to work out is a part, which the
// page loads by itself and the server remembers.
package console

import (
	"cmp"
	"log/slog"
	"net/http"

	"agentv/internal/app"
	"agentv/internal/insight/explain"
	"agentv/internal/insight/gate"
	"agentv/internal/insight/stats"
	"agentv/internal/record/seal"
	"agentv/internal/web/api"
)

type console struct {
	app      *app.App
	runs     *app.Background
	log      *slog.Logger
	sessions sessions
	assets   assets
	pages    templates

	summaries *memo[stats.Summary]
	clusters  *memo[[]*explain.Cluster]
	audits    *memo[seal.Audit]
	contrasts *memo[*gate.Contrast]
}

// New returns the Integrator API with the console's pages added. A session admits to both.
func New(options api.Options) (*api.Server, error) {
	c := &console{
		app: options.App, runs: options.Runs, log: cmp.Or(options.Log, slog.Default()), sessions: newSessions(options.Key),
		summaries: newMemo[stats.Summary](256, forever), clusters: newMemo[[]*explain.Cluster](32, forever),
		audits: newMemo[seal.Audit](256, auditLife), contrasts: newMemo[*gate.Contrast](4, auditLife),
	}
	options.SignedIn = c.sessions.admits
	server, err := api.New(options)
	if err != nil {
		return nil, err
	}
	if c.assets, err = loadAssets(); err != nil {
		return nil, err
	}
	if c.pages, err = parseTemplates(c.assets); err != nil {
		return nil, err
	}

	server.Mux.Handle("GET /assets/{name}", c.assets)
	server.Mux.Handle("GET /login", c.serve(c.loginPage))
	server.Mux.Handle("POST /login", c.serve(c.signIn))
	server.Mux.Handle("POST /logout", c.serve(c.signOut))
	for pattern, handle := range map[string]handler{
		"GET /{$}":                                   c.runsPage,
		"GET /history":                               c.historyPart,
		"GET /new":                                   c.newRunPage,
		"POST /new":                                  c.startRun,
		"GET /runs/{run}":                            c.runPage,
		"GET /runs/{run}/overview":                   c.overviewPart,
		"GET /runs/{run}/proof":                      c.proofPart,
		"POST /runs/{run}/cancel":                    c.cancelRun,
		"GET /runs/{run}/cases/{ordinal}":            c.casePage,
		"GET /runs/{run}/cases/{ordinal}/record":     c.downloadRecord,
		"GET /runs/{run}/cases/{ordinal}/body/{seq}": c.downloadBody,
		"GET /compare":                               c.comparePage,
		"GET /compare/changes":                       c.changesPart,
		"GET /compare/case":                          c.sideBySidePage,
		"GET /scenarios":                             c.catalogPage,
		"GET /scenarios/{id}":                        c.scenarioPage,
		"GET /scenarios/{id}/lint":                   c.lintPart,
		"GET /draft":                                 c.draftPage,
		"POST /draft":                                c.convertDraft,
		"GET /pauses":                                c.pausesPage,
		"POST /pauses/{id}":                          c.answerPause,
		"GET /inspections":                           c.inspectionsPage,
		"GET /inspections/{run}":                     c.inspectionPage,
		"GET /classes":                               c.classesPart,
		"GET /doctor":                                c.doctorPage,
		"GET /doctor/checks":                         c.doctorPart,
	} {
		server.Mux.Handle(pattern, c.serve(c.guard(handle)))
	}
	return server, nil
}

func (c *console) doctorPage(*http.Request) (reply, error) {
	return page{name: "doctor", Section: "doctor", Title: "Doctor", Data: c.app.Version}, nil
}

func (c *console) doctorPart(r *http.Request) (reply, error) {
	return part{"doctor", "checks", c.app.Doctor(r.Context(), app.EvalRequest{})}, nil
}
