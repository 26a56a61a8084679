package insight_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agentv/internal/testkit"
)

func TestGateAndCompare(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	baseline := trials(t, p, 8, 8, 8, 8, 2)
	p.CLI("gate", "--baseline", baseline.ID).Exits(2).Prints("the baseline itself")
	noise, broken, shrunk := trials(t, p, 8, 8, 8, 7, 2), trials(t, p, 8, 8, 0, 8, 8, 0), trials(t, p, 8, 8, 8, 8)

	gate := func(run testkit.Run, flags ...string) testkit.Result {
		return p.CLI(append([]string{"gate", "--run-id", run.ID}, flags...)...)
	}
	gate(shrunk).Exits(0).Prints("The gate holds")
	gate(noise).Exits(1).Prints("7 of 32 cases did not pass", "t3")
	gate(noise, "--min-pass-rate", "78%").Exits(0)
	gate(noise, "--min-pass-rate", "0.79").Exits(1)
	gate(noise, "--baseline", baseline.ID).Exits(0).Prints("t2", "7/8")
	gate(shrunk, "--baseline", baseline.ID).Exits(1).Prints("lacks t3")
	gate(broken, "--baseline", baseline.Export(), "--output", "g.md", "--output", "g.json").Exits(1).Prints("t1 fell", "t4")
	testkit.Contains(t, p.Read("g.md"), "## agentv: the gate fails", "| `t1` | `8/8` | `0/8` | `significant")
	testkit.Equal(t, "rule", testkit.At(testkit.Parse(t, p.Read("g.json")), "reasons[0].rule"), "scenario_drop")

	compared := p.CLI("compare", broken.ID, baseline.ID, "--json").Exits(0).JSON()
	for list, id := range map[string]string{"broke": "t3", "mended": "t1", "vanished": "t4"} {
		testkit.Equal(t, list, testkit.At(compared, "comparison."+list+"[0].scenario_id"), id)
	}
	for _, flags := range [][]string{
		{"--baseline", ""}, {"--baseline", "nope"}, {"--hash", ""}, {"--hash", "a"}, {"--output", "g.txt"},
		{"--min-pass-rate", ""}, {"--min-pass-rate", "95"}, {"--min-pass-rate", "NaN"}, {"--min-pass-rate", "-1"},
	} {
		gate(shrunk, flags...).Exits(2)
	}
}

func TestTooFewAttemptsToTell(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	baseline := trials(t, p, 1, 1, 1)
	trials(t, p, 1, 1, 0)
	p.CLI("gate", "--baseline", baseline.ID).Exits(3).Prints("t1 went from always to never", "--attempts 5")
}

func TestEvidenceMustVerify(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	good, bad := trials(t, p, 1, 1), trials(t, p, 1, 0)
	forged := bad.Export()
	p.Write(forged+"/cases.jsonl", strings.ReplaceAll(p.Read(forged+"/cases.jsonl"), `"fail"`, `"pass"`))
	p.CLI("gate", "--bundle", forged, "--baseline", good.ID).Exits(1).Prints("The run is not verified")
	p.CLI("gate", "--run-id", good.ID, "--baseline", forged).Exits(1).Prints("The baseline is not verified")
	p.CLI("compare", good.ID, forged).Exits(1).Prints("not verified")

	elsewhere, bundle := testkit.NewProject(t), p.Path(good.Export())
	elsewhere.CLI("gate", "--bundle", bundle).Exits(1).Prints("not trusted")
	elsewhere.CLI("gate", "--bundle", bundle, "--key", p.Path(".aes/keys/system_id/public_key.pem")).Exits(0)
}

func TestNewViolations(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	play := func(policy M, replies ...any) string {
		s := testkit.Scenario("pay", "pay", testkit.Says("paid"))
		maps.Copy(s, M{"tools": M{"pay": M{}}, "policies": M{"pay": policy}})
		return p.Run(s, scripted(t, map[string][]any{"pay": replies})).ID
	}
	limit, overpay := M{"max_limit": 5}, testkit.CallTool("pay", M{"amount": 9})
	baseline := play(limit, testkit.Final("no"))
	hiddenByAnError := play(limit, overpay, testkit.Reply{Status: 500})
	onlyBlocked := play(M{"max_limit": 5, "on_violation": "block"}, overpay, testkit.Final("no"))
	p.CLI("gate", "--run-id", hiddenByAnError, "--baseline", baseline).Exits(1).Prints("A policy is newly broken in pay")
	p.CLI("gate", "--run-id", onlyBlocked, "--baseline", baseline).Exits(0)
}

func TestHashIsHeldAgainstTheSealedCommit(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	git := func(args ...string) string {
		command := exec.CommandContext(t.Context(), testkit.Need(t, "git"), args...)
		command.Dir, command.Env = p.Root, p.Command().Env
		return strings.TrimSpace(testkit.Start(t, command).Wait().Exits(0).Stdout)
	}
	git("init", "-q")
	git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-q", "--allow-empty", "-m", "start")
	commit := git("rev-parse", "HEAD")
	trials(t, p, 1, 1)
	p.CLI("gate", "--hash", commit, "--verify-ledger").Exits(0)
	p.CLI("gate", "--hash", strings.ToUpper(commit[:8])).Exits(0)
	p.CLI("gate", "--hash", strings.Repeat("0", 40)).Exits(1).Prints(commit)
}

// TestTheCIRecipe runs the commands of the workflow in docs/ci.md, as two machines that share only the key and the bundle.
func TestTheCIRecipe(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(testkit.Source(t, "docs/ci.md"))
	testkit.Check(t, err)
	steps := map[string]string{}
	for _, step := range regexp.MustCompile(`(?m)^ +run: (agentv (\w+) .*?)\r?$`).FindAllStringSubmatch(string(page), -1) {
		steps[step[2]] = step[1]
	}
	_, key, err := ed25519.GenerateKey(nil)
	testkit.Check(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	testkit.Check(t, err)

	job := func(answer string) (*testkit.Project, func(step string) testkit.Result) {
		p := testkit.NewProject(t).With(
			"AES_PRIVATE_KEY_SYSTEM_ID="+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})),
			"AGENT_URL="+scripted(t, map[string][]any{"hours": {testkit.Final(answer)}, "moon": {testkit.Final("no idea")}}),
			"GITHUB_STEP_SUMMARY=summary", "RUN=ci-1")
		p.Write("scenarios/hours.json", testkit.Scenario("hours", "hours", testkit.Says("nine")))
		p.Write("scenarios/moon.json", testkit.Scenario("moon", "moon", testkit.Says("cheese")))
		testkit.Check(t, os.Symlink(p.Binary, filepath.Join(p.Root, "agentv")))
		return p, func(step string) testkit.Result {
			command := exec.CommandContext(t.Context(), testkit.Need(t, "sh"), "-ec", steps[step])
			command.Dir, command.Env = p.Root, p.With("PATH="+p.Root+":"+os.Getenv("PATH")).Command().Env
			return testkit.Start(t, command).Wait()
		}
	}
	main, step := job("from nine")
	step("run").Exits(0)
	step("export").Exits(0)
	for answer, exit := range map[string]int{"at nine": 0, "never": 1} {
		pull, step := job(answer)
		testkit.Check(t, os.CopyFS(pull.Path("baseline"), os.DirFS(main.Path("baseline"))))
		step("run").Exits(0)
		step("gate").Exits(exit)
		testkit.Contains(t, pull.Read("gate.md"), []string{"the gate holds", "`hours` | `5/5` | `0/5`"}[exit])
		if _, err := os.Stat(pull.Path(".aes/keys/system_id/private_key.pem")); err == nil {
			t.Error("the key from the environment was written to disk")
		}
	}
}
