package authoring_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"agentv/internal/cli"
	"agentv/internal/record"
	. "agentv/internal/testkit"
)

func TestMain(m *testing.M) { Main(m, cli.Main) }

const sound = "workflow: [{task_description: Hi, expected_outcome: [{mode: contains, expected: hello}]}]\n"

// findings sums up a report as "file:line rule".
func findings(r Result) (list []string) {
	all, _ := At(r.JSON(), "findings").([]any)
	for _, f := range all {
		list = append(list, fmt.Sprintf("%v:%v %v", At(f, "file"), At(f, "line"), At(f, "rule")))
	}
	return list
}

func TestLintNamesEachFaultWithItsLine(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	node := func(lines string) string { return "workflow:\n- task_description: Hi\n  " + lines + "\n" }
	for name, content := range map[string]string{
		"a-sound.yaml":    sound,
		"b-torn.json":     "{\n\"workflow\": [",
		"c-faults.yaml":   node("timeout: soon\n  expected_outcomes: [x]"),
		"d-metric.yaml":   node("success_criteria: [output_matchs]"),
		"e-regex.yaml":    node("expected_outcome: [{mode: regex, expected: '(a'}]"),
		"f-keys.yaml":     sound + "descriptino: x\nowner: desk\nevaluation: {consensus: {}}\n",
		"g-repeat.yaml":   sound + "id: a-sound\n",
		"h-policies.yaml": sound + "tools: {pay: {}}\npolicies:\n  careful: true\n  pay: {}\n  refund: {max_limit: 1}\n",
		"i-empty.yaml":    node(""),
		"j-silence.yaml":  node("expected_outcome: [{mode: contains, expected: sorry, negate: true}]"),
		"k-state.yaml":    "initial_state: {paid: 0}\n" + node("expected_outcome: [{target: state, property: paid, expected: 0}]"),
		"l-prose.yaml":    node("expected_outcome: [{mode: regex, expected: Agent greets the customer.}]"),
		"m-ragged.yaml":   sound + "dataset: ragged.csv\n",
		"n-rowless.yaml":  strings.Replace(sound, "Hi", "'{{ row.q }}'", 1),
		"o-rows.yaml":     "dataset: rows.csv\ninitial_state: {paid: 0}\n" + node("expected_outcome: [{target: state, property: paid, expected: '{{ row.paid }}'}]"),
		"p-shared.yaml":   sound + "tools: tools.yaml\n",
		"q-shared.yaml":   sound + "tools: tools.yaml\n",
		"tools.yaml":      "pay:\n  cost: 1\n",
		"ragged.csv":      "a,b\n1,2,3\n",
		"rows.csv":        "paid\n0\n5\n",
	} {
		p.Write("scenarios/"+name, content)
	}
	Equal(t, "findings", strings.ReplaceAll(strings.Join(findings(p.CLI("lint", "--json").Exits(1)), ", "), "scenarios/", ""), strings.Join([]string{
		"b-torn.json:2 invalid", "c-faults.yaml:3 invalid", "c-faults.yaml:4 invalid", "d-metric.yaml:3 invalid", "e-regex.yaml:3 invalid",
		"f-keys.yaml:2 typo", "f-keys.yaml:3 unknown-key", "f-keys.yaml:4 no-effect", "g-repeat.yaml:2 duplicate-id",
		"h-policies.yaml:4 unenforced-policy", "h-policies.yaml:5 unenforced-policy", "h-policies.yaml:6 unenforced-policy",
		"i-empty.yaml:1 no-checks", "j-silence.yaml:1 idle-pass", "k-state.yaml:2 idle-pass", "l-prose.yaml:3 prose-regex",
		"ragged.csv:2 invalid", "n-rowless.yaml:1 invalid", "tools.yaml:2 unknown-key",
	}, ", "))
	p.CLI("lint").Exits(1).Prints(`scenarios/f-keys.yaml:2: warning: "descriptino" has no effect; did you mean "description"?`, "scenarios/tools.yaml", "agentv lint --fix")
}

func TestLintExitCodes(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	p.CLI("lint").Exits(2).Prints("no scenario", "agentv init")
	p.CLI("lint", "gone").Exits(2).Prints("no such file")
	p.Write("scenarios/s.yaml", sound+"owner: desk\n")
	p.CLI("lint", "--path", "scenarios", "./scenarios/s.yaml").Exits(0).Prints("Scenarios: 1, errors: 0, warnings: 1")
	p.CLI("lint", "--strict", "s").Exits(1)
}

// MODE stands where regex must become judge.
const (
	proseYAML = `# Zoë's notes: mode: regex
workflow:
  - task_description: "mode: regex"
    expected_outcome:
      - {expected: Agent grüßt the customer., mode: MODE}   # kept
      - mode:   'MODE'
        expected: >-
          Agent declines the request
          and says why.
      - {mode: regex, expected: "The loan is (approved|denied) today."}
      - {mode: regex, expected: refund issued}
`
	proseLine = `{"n": 1.50, "workflow":[ {"task_description": "caf\u00e9 \"regex\"", "expected_outcome": [{"mode" : "MODE", "expected": "The parcel is rerouted."}]}]}`
)

func TestFixChangesOnlyTheMode(t *testing.T) {
	t.Parallel()
	p, want := NewProject(t), map[string]string{}
	encodings := map[string]func(string) (string, error){
		"plain": unicode.UTF8.NewEncoder().String, "marked": unicode.UTF8BOM.NewEncoder().String,
		"little": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String, "big": unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	}
	for extension, text := range map[string]string{"yaml": proseYAML, "json": "\n" + proseLine + "\n\n", "jsonl": proseLine + "\n\n\ufeff" + proseLine} {
		for i, ending := range []string{"\n", "\r\n", "\r"} {
			for encoding, encode := range encodings {
				name, text := fmt.Sprintf("scenarios/%s-%d-%s.%s", extension, i, encoding, extension), strings.ReplaceAll(text, "\n", ending)
				before, _ := encode(strings.ReplaceAll(text, "MODE", "regex"))
				want[p.Write(name, before)], _ = encode(strings.ReplaceAll(text, "MODE", "judge"))
			}
		}
	}
	p.CLI("lint", "--fix").Exits(0).Prints("60 checks in 36 files")
	for name, content := range want {
		if got := p.Read(name); got != content {
			t.Errorf("%s:\n got %q\nwant %q", name, got, content)
		}
	}
	Equal(t, "fixed the second time", At(p.CLI("lint", "--fix", "--json").Exits(0).JSON(), "fixed_checks"), 0)
}

func TestFixKeepsLinksAndPermissions(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	p.Write("real.json", strings.ReplaceAll(proseLine, "MODE", "regex"))
	Check(t, os.Chmod(p.Path("real.json"), 0o666))
	Check(t, os.Symlink("real.json", p.Path("link.json")))
	p.CLI("lint", "--fix", "link.json").Exits(0)
	info, err := os.Stat(p.Path("real.json"))
	Check(t, err)
	Equal(t, "file", []any{p.Read("real.json"), info.Mode().String()}, []any{strings.ReplaceAll(proseLine, "MODE", "judge"), "-rw-rw-rw-"})
}

func TestFixLeavesAModeThatARealRegexShares(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	for _, checks := range []string{
		"[{mode: &m regex, expected: Agent greets the customer.}, {mode: *m, expected: 'a|b'}]",
		"[&c {mode: regex, expected: Agent greets the customer.}, {<<: *c, expected: 'a|b'}]",
	} {
		text := "workflow: [{task_description: Hi, expected_outcome: " + checks + "}]"
		p.CLI("lint", "--fix", p.Write("s.yaml", text)).Exits(1).Prints("not-fixed", "alias", "prose-regex")
		Equal(t, "file", p.Read("s.yaml"), text)
	}
}

func TestRunPointsToTheFixAndThenTheJudgeDecides(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	mock := NewMock(t).On("POST /agent", Final("It now goes by way of Oslo.")).On("POST /v1/chat/completions", Chat(`{"reason": "rerouted", "score": 1}`))
	p = p.With("JUDGE_PROVIDER=openai", "JUDGE_MODEL=m", "OPENAI_API_KEY=key-0123456789", "OPENAI_BASE_URL="+mock.URL+"/v1")
	p.Write("s.json", strings.ReplaceAll(proseLine, "MODE", "regex"))
	p.Run("s.json", mock.URL+"/agent").Gives(record.Fail).Prints("agentv lint --fix")
	p.CLI("lint", "--fix", "s.json").Exits(0)
	Equal(t, "calls to the judge from lint", len(mock.Seen("POST /v1/chat/completions")), 0)
	p.Run("s.json", mock.URL+"/agent").Gives(record.Pass)
}

func TestInitWritesASoundScenarioAndNeverOverwrites(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	p.CLI("init").Exits(0).Prints("scenarios/starter.yaml")
	p.Run("starter", NewMock(t).On("POST /agent", Final("At 9.")).URL+"/agent").Gives(record.Pass)

	head, rest, _ := strings.Cut(p.Read("scenarios/starter.yaml"), "uncomment this node and the tools below.")
	rest, _, _ = strings.Cut(rest, "# To play")
	whole := head + strings.NewReplacer("\n  # ", "\n  ", "\n# ", "\n").Replace(rest)
	p.Write("scenarios/starter.yaml", whole)
	p.CLI("lint", "--strict").Exits(0)
	booker := NewMock(t).On("POST /agent", Final("At 9."), CallTool("book", M{"hour": 10}), Final("Booked."))
	p.Run("starter", booker.URL+"/agent").Gives(record.Pass)

	p.CLI("init").Exits(2).Prints("already exists")
	Equal(t, "file", p.Read("scenarios/starter.yaml"), whole)
	p.CLI("init", "s.json").Exits(2).Prints(".yaml")
	p.CLI("init", "more/own.yml").Exits(0).Prints("more/own.yml")
}

func TestSchemaIsPrinted(t *testing.T) {
	t.Parallel()
	Equal(t, "required", At(NewProject(t).CLI("schema").Exits(0).JSON(), "required"), []string{"workflow"})
}

func TestListAndCatalogIDs(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	p.CLI("list").Exits(0).Prints("agentv init")
	p.Write("industries/finance/a.yaml", sound+"id: card-refund\ntags: [cards]\n")
	p.Write("scenarios/b.yaml", sound+"industry: retail\ndescription: Refund a kettle.\nowner: desk\n")
	p.Write("scenarios/c.yaml", "workflow: []")
	p.Write("scenarios/d.yaml", sound+"id: twin\n")
	p.Write("scenarios/e.yaml", sound+"id: twin\n")
	p.CLI("list", "REFUN", "--limit", "1").Exits(0).Prints("card-refund", "2 of 4 match", "--page 2", "Left out as invalid: 1")
	page := p.CLI("list", "--search", "refund", "--industry", "Retail", "--json").Exits(0).JSON()
	Equal(t, "page", []any{At(page, "total_count"), At(page, "scenarios[0].path"), At(page, "scenarios[0].status"), At(page, "scenarios[0].lint_score")}, []any{1, "scenarios/b.yaml", "warning", 95})

	agent := NewMock(t).On("POST /agent", Final("hello")).URL + "/agent"
	Equal(t, "id", p.Run("card-refund", agent).Gives(record.Pass).At("cases[0].scenario_id"), "card-refund")
	p.Run("c", agent).Exits(2).Prints("c.yaml:1: the workflow has no nodes")
	p.Run("twin", agent).Exits(2).Prints("scenarios/d.yaml and scenarios/e.yaml")
	p.Run("nobody", agent).Exits(2).Prints("no scenario in the catalog has that id")
}
