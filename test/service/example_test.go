package service_test

import (
	"os"
	"strings"
	"testing"

	"agentv/internal/testkit"
	"agentv/internal/testkit/plant"
)

func TestTheExampleGatesAChangeOfThreshold(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t).With("PYTHON=" + testkit.Need(t, "python3"))
	testkit.Check(t, os.CopyFS(p.Root, os.DirFS(testkit.Source(t, "examples/inspection"))))
	s := plant.Start(t, p.With("OUTPUT_DIR="+t.TempDir(), "USE_CASE_CONFIGS_DIR=config", "USE_CASE_PROMPTS_DIR=prompts", "LLM_MODE=fallback",
		"AGENT_MODULE_TIMEOUT_SECONDS=170"), "--standalone")
	s.Post("/detections/batch", p.Read("detections.json")).Has(t, M{"inserted": 24})
	agent := "openapi://" + s.URL + "/agents/run"
	passing := p.Run("scenarios", agent) // side by side, so that the harness meets the service's 409
	passing.Exits(0)
	testkit.Equal(t, "passed", passing.At("summary.passed"), 4)

	p.Write(policyFile, strings.Replace(p.Read(policyFile), "0.6}", "0.95}", 1))
	p.Run("scenarios", agent, "--concurrency", "1").Exits(1).Prints("one-clear-rupture", "3 passed")
}
