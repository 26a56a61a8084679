package console

import (
	"net/http"
	"slices"
	"strings"

	"agentv/internal/app"
	"agentv/internal/eval/mutate"
)

const maxAttempts = 10000

// runForm is the form that starts a run.
type runForm struct {
	app.EvalRequest
	Info        app.Info
	Types       []mutate.Type
	MaxAttempts int
}

func (c *console) newRunForm(request app.EvalRequest) runForm {
	request.Attempts = max(request.Attempts, 1)
	return runForm{request, c.app.Info(), mutate.Types(), maxAttempts}
}

// Mutates reports whether a type is ticked.
func (f runForm) Mutates(t mutate.Type) bool { return slices.Contains(f.Mutations, string(t)) }

func requestIn(r *http.Request) app.EvalRequest {
	return app.EvalRequest{
		Path: strings.TrimSpace(r.FormValue("path")), Agent: strings.TrimSpace(r.FormValue("agent")), Protocol: r.FormValue("protocol"),
		Attempts: numberIn(r, "attempts", 1), Mutations: r.Form["mutate"],
	}
}

func (c *console) newRun(request app.EvalRequest) page {
	return page{name: "new", Section: "runs", Title: "New run", Data: c.newRunForm(request)}
}

func (c *console) newRunPage(r *http.Request) (reply, error) { return c.newRun(requestIn(r)), nil }

func (c *console) startRun(r *http.Request) (reply, error) {
	request := requestIn(r)
	if request.Attempts > maxAttempts {
		return c.newRun(request).orRefusal(app.Inputf("a run has at most %d attempts", maxAttempts))
	}
	run, err := c.runs.Start(r.Context(), request)
	if err != nil {
		return c.newRun(request).orRefusal(err)
	}
	return redirect{to: runLink(run.ID)}, nil
}
