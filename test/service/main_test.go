package service_test

import (
	"sync"
	"testing"

	"agentv/internal/cli"
	"agentv/internal/testkit"
	"agentv/internal/testkit/plant"
)

func TestMain(m *testing.M) { testkit.Main(m, cli.Main) }

type M = testkit.M

const (
	agentsFile = "config/agents.yaml"
	policyFile = "config/policy_fallback.json"
	pipes      = "use_case_id: pipes\nanalysis: {min_confidence: 0.3}\npolicy: {critical_classes: [Rupture], non_actionable_classes: [Good]}\n"
	builtIn    = `agent_registry:
  - {name: policy, module: src.agents.policy_agent}
  - {name: analysis, module: src.agents.analysis_agent}
  - {name: evidence, module: src.agents.evidence_agent}
  - {name: ticketing, module: src.agents.ticketing_agent, depends_on: [policy, analysis]}
`
)

// newPlant returns a project that inspects pipes from a storage.
func newPlant(t *testing.T, storage *testkit.Mock, variables ...string) *testkit.Project {
	p := plant.Offline(testkit.NewProject(t), storage.URL)
	p.Write(agentsFile, pipes)
	p.Write(policyFile, M{"thresholds": M{"Rupture": M{"alert_above": 0.6}, "Dent": M{"alert_above": 0.95}}})
	return p.With("USE_CASE_CONFIGS_DIR=" + p.Path("config")).With(variables...)
}

func ruptures() plant.Rows { return plant.Detections(3, "Rupture", 0.9) }

// hold makes the storage's summaries wait until release is called.
func hold(t *testing.T, storage *testkit.Mock, rows plant.Rows) (release func()) {
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	storage.On(plant.SummaryRoute, func(r testkit.Request) any {
		<-released
		return rows.Summary(r.URL.Query())
	})
	return release
}

func runIDs(list plant.Reply) (ids []any) {
	for _, run := range list.JSON.([]any) {
		ids = append(ids, testkit.At(run, "run_id"))
	}
	return ids
}
