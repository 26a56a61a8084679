package checks_test

import (
	"fmt"
	"strings"
	"testing"

	"agentv/internal/record"
	. "agentv/internal/testkit"
)

func TestTheExamplePlugin(t *testing.T) {
	t.Parallel()
	Need(t, "python3")
	p, script, booking := NewProject(t), Source(t, "examples/plugin/metrics.py"), Source(t, "examples/plugin/booking.yaml")
	book := CallTool("book_table", M{"guests": 4})
	for answer, want := range map[string]record.Verdict{"Booked: TB-4417.": record.Pass, "Booked: TB-0001.": record.Fail} {
		url, _ := scripted(t, book, Final(answer))
		p.Run(booking, url, "--plugin", script).Gives(want)
	}
	url, _ := scripted(t, Final("x"))
	p.Run(booking, url).Exits(2).Prints("unknown metric", "quotes_tool_result")
	p.CLI("list-metrics", "brevity", "--plugin", script).Exits(0).Prints("max_words", "50 by default.")
}

// moody does what the answer says.
const moody = `
import json, os, sys, time
open("starts", "a").write("x")
for line in sys.stdin:
    request = json.loads(line)
    answer = request["params"].get("answer")
    if answer == "crash":
        sys.exit("it broke on " + os.environ["OPENAPI_TOKEN"])
    if answer == "hang":
        time.sleep(600)
    result = json.loads(answer) if answer else {"metrics": [{"name": "mood"}]}
    print(json.dumps({"id": request["id"], "result": result}), flush=True)
`

func moodyProject(t *testing.T, settings string) *Project {
	Need(t, "python3")
	p := NewProject(t).With("OPENAPI_TOKEN=tok-5f2b9c81d7")
	p.Write("my plugins/moody.py", moody)
	p.Write(".aes/config/plugins.yaml", "plugins:\n  - command: python3 'my plugins/moody.py'\n    processes: '1'\n    "+settings)
	return p
}

func moods(answers ...string) []M {
	var scenarios []M
	for _, answer := range answers {
		scenarios = append(scenarios, node(M{"task_description": answer, "success_criteria": []string{"mood"}}))
	}
	return scenarios
}

func verdicts(run Run) string {
	var all []string
	for _, c := range run.Cases() {
		all = append(all, string(c.Verdict))
	}
	return strings.Join(all, " ")
}

func TestAPluginIsKeptAliveAndACrashCostsOneCase(t *testing.T) {
	t.Parallel()
	p := moodyProject(t, "timeout: 3m")
	url, _ := scripted(t, echo)
	run := p.Run(moods("1", "0.5", "crash", "true", "7", `"1"`, "null", `{"score": 1}`), url, "--concurrency", "1").Exits(1)
	Equal(t, "verdicts", verdicts(run), "pass fail unscored pass unscored unscored unscored pass")
	Contains(t, run.Cases()[2].Reason, "moody.py", "exit status 1", "it broke on [masked]")
	Equal(t, "starts", p.Read("starts"), "xx")
}

func TestAPluginThatHangsIsUnscored(t *testing.T) {
	t.Parallel()
	url, _ := scripted(t, echo)
	moodyProject(t, "timeout: 1").Run(moods("hang"), url).Gives(record.Unscored).Prints("time limit of 1s")
}

func TestAPluginThatCannotStart(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	url, _ := scripted(t, echo)
	p.Run(moods("1"), url, "--plugin", "./absent").Gives(record.Unscored).Prints("./absent", "cannot start")
	p.Run(Scenario("s", "ok", Says("ok")), url, "--plugin", "./absent").Gives(record.Pass)
	p.CLI("list-metrics", "--plugin", "./absent").Exits(2).Prints("output_matches", "cannot start")
}

func TestABadPluginFileNamesItsLine(t *testing.T) {
	t.Parallel()
	for text, complaint := range map[string]string{
		"plugins:\n  - comand: x\n":                     `plugins.yaml:2: unknown key "comand"`,
		"plugins:\n  - x\n  - {command: x, timeout: y}": "plugins.yaml:3: timeout",
		"plugins:\n  - {command: x, processes: 0}":      "plugins.yaml:2: processes",
		"plugins:\n  - {timeout: 5}":                    "plugins.yaml:2: a plugin needs a command",
		"plugin: [x]":                                   "plugins.yaml:1: expected plugins:",
	} {
		p := NewProject(t)
		p.Write(".aes/config/plugins.yaml", text)
		p.CLI("list-metrics").Exits(2).Prints(complaint)
	}
}

func TestListMetricsHasEveryNameOfTheFormat(t *testing.T) {
	t.Parallel()
	const names = `output_matches tool_call_correctness state_verification policy_compliance path_parsimony communication_clarity
		calculation_accuracy verification_accuracy safety_pii_detection refusal_calibration luna_judge_score generic_accuracy factual_accuracy
		information_retrieval_accuracy instructional_clarity problem_resolution_effectiveness planning_quality strategic_planning
		decision_making_correctness causal_inference root_cause_analysis_correctness technical_correctness algorithm_correctness code_quality
		roe_compliance_score threat_identification_accuracy information_fusion_accuracy supply_chain_resilience_index consistency_score
		consensus_scoring delegation_latency delegation_loop_risk tool_called`
	p := NewProject(t)
	listed := p.CLI("list-metrics", "--json").Exits(0)
	for name := range strings.FieldsSeq(names) {
		listed.Prints(fmt.Sprintf(`"name": %q`, name))
	}
	p.CLI("list-metrics", "nope").Exits(2).Prints(`no metric "nope"`)
}
