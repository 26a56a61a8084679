package app

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"agentv/internal/eval/agent/rest"
	"agentv/internal/eval/agent/routing"
	"agentv/internal/eval/score"
	"agentv/internal/llm"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
)

const (
	checkTimeout     = 30 * time.Second
	maxNamedProblems = 20
)

// Diagnosis is what Doctor found.
type Diagnosis struct {
	Status        string `json:"status" enum:"healthy,unhealthy"`
	ProjectRoot   string `json:"project_root"`
	PluginsLoaded bool   `json:"plugins_loaded"`
	CatalogSize   int    `json:"catalog_size"`
	// Simulators is always 0: a scenario declares its own tools.
	Simulators int            `json:"simulator_count"`
	PID        int            `json:"pid"`
	Checks     []HealthCheck  `json:"checks"`
	Handshake  *rest.Findings `json:"handshake,omitzero"`
}

// Healthy reports whether every check held.
func (d Diagnosis) Healthy() bool {
	return !slices.ContainsFunc(d.Checks, func(c HealthCheck) bool { return !c.OK })
}

// HealthCheck is one thing that Doctor tried.
type HealthCheck struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitzero"`
}

// Doctor tries everything that a run needs, side by side. If the request names an agent or a protocol,
// it also contacts that agent, but sends it no task.
func (a *App) Doctor(ctx context.Context, request EvalRequest) Diagnosis {
	d := Diagnosis{Status: "healthy", ProjectRoot: a.Project.Root, PID: os.Getpid()}
	type trial struct {
		name, remedy string
		try          func(context.Context) (string, error)
	}
	trials := []trial{
		{"store", "make sure that the store can be reached and written, and that its disk has room", a.checkStore},
		{"keys", "restore " + seal.PrivateKeyPath(a.Project) + " with mode 0600, or mend " + seal.KeyVariable + " or the file named", a.checkKeys},
		{"routing", "mend the entry in " + a.Project.ConfigDir() + ", or the variable named", a.checkRouting},
		{"plugins", "run the plugin's command by hand to see why, or remove it from plugins.yaml", func(ctx context.Context) (string, error) {
			detail, err := a.checkPlugins(ctx)
			d.PluginsLoaded = err == nil
			return detail, err
		}},
		{"catalog", "mend these files, or move them out of scenarios/ and industries/; agentv lint shows every fault", func(context.Context) (string, error) {
			return a.checkCatalog(&d.CatalogSize)
		}},
		{"model", "check JUDGE_PROVIDER, JUDGE_MODEL, and the provider's key and base URL", a.checkModel},
	}
	if request.Agent != "" || request.Protocol != "" {
		remedy := "start the agent, or correct its address, protocol or credentials; a routing entry's payload_template sets what is sent"
		trials = append(trials, trial{"agent", remedy, func(ctx context.Context) (string, error) { return a.checkAgent(ctx, &request, &d) }})
	}
	ctx, stop := context.WithTimeout(ctx, checkTimeout)
	defer stop()
	d.Checks = make([]HealthCheck, len(trials))
	var trying sync.WaitGroup
	for i, t := range trials {
		trying.Go(func() {
			detail, err := t.try(ctx)
			if d.Checks[i] = (HealthCheck{Name: t.name, OK: true, Detail: detail}); err != nil {
				d.Checks[i] = HealthCheck{Name: t.name, Detail: err.Error(), Remedy: t.remedy}
			}
		})
	}
	if trying.Wait(); !d.Healthy() {
		d.Status = "unhealthy"
	}
	return d
}

func (a *App) checkStore(ctx context.Context) (string, error) {
	db, err := a.Store(ctx)
	if err != nil {
		return "", err
	}
	var runs int
	err = db.Write(ctx, func(tx store.Tx) error {
		// No run has an empty id.
		_, inserting := tx.ExecContext(ctx, `INSERT INTO cancellations (run_id, seals) VALUES ('', 0)`)
		_, deleting := tx.ExecContext(ctx, `DELETE FROM cancellations WHERE run_id = ''`)
		return cmp.Or(inserting, deleting)
	})
	if err == nil {
		err = db.QueryRowContext(ctx, `SELECT count(*) FROM runs`).Scan(&runs)
	}
	return fmt.Sprintf("it can be read and written; runs: %d", runs), err
}

func (a *App) checkKeys(context.Context) (string, error) {
	notary, err := a.Notary()
	if err != nil {
		return "", err
	}
	trusted, err := seal.TrustedKeys(a.Project)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(trusted, func(key ed25519.PublicKey) bool { return key.Equal(notary.PublicKey()) }) {
		return "", errors.New("the key that signs is no longer among the project's keys, so new runs would not verify")
	}
	path := seal.PrivateKeyPath(a.Project)
	if info, err := os.Stat(path); err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o007 != 0 {
		return "", fmt.Errorf("%s is open to every user of this machine", path)
	}
	return "runs are signed by key " + seal.KeyID(notary.PublicKey()), nil
}

func (a *App) checkRouting(context.Context) (string, error) {
	router, err := routing.Load(a.Project, routing.Choice{}, true)
	if err != nil {
		return "", err
	}
	route, err := router.Resolve(nil)
	if err != nil {
		return "", err
	}
	return "the default agent is " + routing.Describe(route.Target), a.checkEntries(router)
}

func (a *App) checkPlugins(ctx context.Context) (string, error) {
	plugins, err := score.LoadPlugins(a.Project, nil)
	if err != nil || plugins.Len() == 0 {
		return "none is configured", err
	}
	defer plugins.Close()
	metrics, err := plugins.Metrics(ctx)
	return fmt.Sprintf("started: %d; their metrics: %d", plugins.Len(), len(metrics)), err
}

func (a *App) checkCatalog(size *int) (string, error) {
	a.openCatalog().Refresh()
	status := a.CatalogStatus()
	*size = status.Count
	if len(status.Problems) == 0 {
		return fmt.Sprintf("every file parses; scenarios: %d", status.Count), nil
	}
	named := strings.Join(status.Problems[:min(len(status.Problems), maxNamedProblems)], "\n")
	if more := len(status.Problems) - maxNamedProblems; more > 0 {
		named += fmt.Sprintf("\nand %d more", more)
	}
	return "", errors.New(named)
}

func (a *App) checkModel(ctx context.Context) (string, error) {
	model, err := llm.FromEnv(a.Project.Env)
	if err != nil || model == nil {
		return "none is set, so judge checks are unscored", err
	}
	if err = model.Ready(); err == nil {
		_, err = model.Complete(ctx, llm.Request{Messages: llm.Ask("Reply with the one word: ready"), Temperature: new(0.0)})
	}
	return fmt.Sprintf("%v answers", model), err
}
