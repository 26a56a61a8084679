package turns_test

import (
	"os"
	"os/exec"
	"testing"

	"agentv/internal/testkit"
)

func TestExamplesTellDoingFromSaying(t *testing.T) {
	t.Parallel()
	// The agent starts for each turn, which is slow through a version manager's wrapper.
	path, err := exec.Command(testkit.Need(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	testkit.Check(t, err)
	python := string(path)
	for flag, verdict := range map[string]string{"": "pass", "--idle": "fail"} {
		t.Run(verdict, func(t *testing.T) {
			t.Parallel()
			p := testkit.NewProject(t)
			testkit.Check(t, os.CopyFS(p.Path("examples"), os.DirFS(testkit.Source(t, "examples/scenarios"))))
			run := p.Run("examples", "", "--protocol", "local", "--agent-cmd", `"`+python+`" -S examples/agent.py `+flag)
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
