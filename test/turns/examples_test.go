package turns_test

import (
	"os"
	"testing"

	"agentv/internal/testkit"
)

func TestExamplesTellDoingFromSaying(t *testing.T) {
	t.Parallel()
	python := testkit.Need(t, "python3")
	for flag, verdict := range map[string]string{"": "pass", "--idle": "fail"} {
		t.Run(verdict, func(t *testing.T) {
			t.Parallel()
			p := testkit.NewProject(t)
			testkit.Check(t, os.CopyFS(p.Path("examples"), os.DirFS(testkit.Source(t, "examples/scenarios"))))
			run := p.Run("examples", "", "--protocol", "local", "--agent-cmd", `"`+python+`" examples/agent.py `+flag)
			scenarios := map[any]bool{}
			for _, c := range cases(run) {
				scenarios[testkit.At(c, "scenario_id")] = true
				if got := testkit.At(c, "verdict"); got != verdict {
					t.Errorf("%v: %v, want %s: %v", testkit.At(c, "scenario_id"), got, verdict, testkit.At(c, "reason"))
				}
			}
			testkit.Equal(t, "scenarios, cases", []int{len(scenarios), len(cases(run))}, []int{12, 17})
		})
	}
}
