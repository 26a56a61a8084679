package prd

import (
	"math/rand/v2"
	"strings"
	"testing"

	"agentv/internal/eval/scenario"
	"agentv/internal/llm"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

const clean = `# PRD: Bike hire desk

## Overview
Handles deposits for the desk.

**Industry:** Tourism
**Use Case:** Deposits

## Tasks
- Take a deposit of 50 euros. (Expect: taken)
- Return the deposit. (Expect: Explains when the money (all of it) arrives)

## Topology
- **Clerk:** writes to [deposits], reads from [bikes, customers]

## Policies
- **repay:** {"max_limit": 40}
`

func noModel() (*llm.Client, error) { return nil, nil }

func convert(t *testing.T, markdown string) (made any, warnings []string) {
	t.Helper()
	result, err := Convert(t.Context(), markdown, noModel)
	testkit.Check(t, err)
	return testkit.Parse(t, value.Text(result.Scenario)), result.Warnings
}

func TestACleanDocument(t *testing.T) {
	t.Parallel()
	made, warnings := convert(t, clean)
	testkit.Equal(t, "warnings", warnings, []string{})
	for path, want := range map[string]string{
		"metadata.name": `"Bike hire desk"`, "industry": `"Tourism"`, "use_case": `"Deposits"`, "description": `"Handles deposits for the desk."`,
		"metadata.agent_topology":            `{"Clerk": {"writes": ["deposits"], "reads": ["bikes", "customers"]}}`,
		"metadata.policies":                  `{"repay": {"max_limit": 40}}`,
		"workflow.edges":                     `[{"from": "task-1", "to": "task-2"}]`,
		"workflow.nodes[0].task_description": `"Take a deposit of 50 euros."`,
		"workflow.nodes[0].expected_outcome": `[{"target": "message", "mode": "contains", "expected": "taken"}]`,
		"workflow.nodes[1].expected_outcome": `[{"target": "message", "mode": "judge", "expected": "Explains when the money (all of it) arrives"}]`,
	} {
		testkit.Equal(t, path, testkit.At(made, path), testkit.Parse(t, want))
	}
}

func TestStyleMakesNoDifference(t *testing.T) {
	t.Parallel()
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	const first, second = "- Take a deposit of 50 euros. (Expect: taken)\n", "- Return the deposit. (Expect: Explains when the money (all of it) arrives)\n"
	want, _ := convert(t, clean)
	for name, markdown := range map[string]string{
		"Windows":               "\ufeff" + with("\n", "\r\n"),
		"old Mac":               with("\n", "\r"),
		"stars":                 with("\n- ", "\n* "),
		"numbers":               with("- Take", "1. Take", "- Return", "2) Return"),
		"letters":               with("- Take", "a) Take", "- Return", "b) Return"),
		"named numbers":         with("- Take", "Task 1: Take", "- Return", "- **Task 2:** Return"),
		"pasted bullets":        with("\n- ", "\n•\t", " euros", "\u00a0euros"),
		"tight":                 with("# ", "#", "- Take", "-Take", "- Return", "-Return", "\n\n", "\n"),
		"boxes":                 with("- Take", "- [ ] Take", "- Return", "- [x] Return"),
		"indented list":         with("\n- ", "\n    - "),
		"all indented":          "    " + with("\n", "\n    "),
		"loose":                 with("\n", "  \n\n"),
		"wrapped":               with("deposit of", "deposit\n  of", "for the", "for\nthe", "the money", "the\nmoney"),
		"letter case":           with("PRD", "prd", "Overview", "OVERVIEW", "Tasks", "test CASES", "Industry", "INDUSTRY", "Use Case", "use case", "Expect", "EXPECT", "writes to", "Writes To"),
		"colon outside":         with(":**", "**:"),
		"no space after bold":   with(":** ", ":**"),
		"space inside bold":     with(":** ", ": **"),
		"labels with dashes":    with("Industry:**", "Industry** –", "**Use Case:**", "Use case -"),
		"labels without colons": with("Industry:", "Industry", "Case:", "Case"),
		"a break in HTML":       with("Tourism\n", "Tourism<br>"),
		"wide brackets":         with("(Expect: taken)", "（Expect：taken）"),
		"line separators":       with("\n", "\u2028"),
		"an aside in a heading": with("## Tasks", "## Tasks (not exhaustive)"),
		"underscores":           with("**", "__"),
		"no bold":               with("**", ""),
		"labels in a list":      with("**Industry", "- **Industry", "**Use", "- **Use"),
		"labels on one line":    with("Tourism\n", "Tourism | "),
		"labels in a table":     with("**Industry:** Tourism", "| Field | Value |\n|---|---|\n| Industry | Tourism |", "**Use Case:** Deposits", "| Use case | Deposits |"),
		"labels as headings":    with("**Industry:** ", "### Industry\n", "**Use Case:** ", "### Use case\n"),
		"front matter":          "---\nindustry: Tourism\n---\n" + with("**Industry:** Tourism\n", ""),
		"underlined":            with("# PRD: Bike hire desk", "PRD: Bike hire desk\n===", "## Tasks", "Tasks\n-----"),
		"deeper headings":       with("# ", "## "),
		"all top headings":      with("## ", "# "),
		"numbered headings":     with("## Overview", "## 1. Overview ##", "## Tasks", "## 2. **Tasks:**"),
		"bold headings":         with("## Overview", "**Overview**", "## Tasks", "**Tasks:**", "## Topology", "Topology:", "## Policies", "POLICIES", "# PRD", "PRD"),
		"fenced whole":          "```markdown\n" + clean + "```\n",
		"comments and rules":    with("## Tasks", "---\n\n<!--\n## Tasks\n- old\n-->\n## Tasks"),
		"nested expectation":    with(" (Expect: taken)", "\n  - **Expected outcome:** taken"),
		"expectation below":     with(" (Expect: taken)", "\n\nExpected:\n`taken`"),
		"expectation list":      with(" (Expect: taken)", "\n  - Expected:\n    - “taken”"),
		"padded code span":      with("(Expect: taken)", "(Expect: `` taken ``)"),
		"bare expectation":      with("(Expect: taken)", "Expect: taken."),
		"goal":                  with("(Expect: taken)", "*(Goal: taken)*"),
		"grouped":               with("## Tasks", "## Tasks\n### Happy path"),
		"task table":            with(first, "| # | Task | Expected result |\n|-|-|-|\n| 1 | Take a deposit of 50 euros. | taken |\n", second, "| 2 | Return the deposit. | Explains when the money (all of it) arrives |\n"),
		"escaped":               with("[", `\[`, "]", `\]`, "max_", `max\_`, "- Take", `1\. Take`, "- Return", `2\. Return`),
		"reads first":           with("writes to [deposits], reads from [bikes, customers]", "reads from `bikes` and `customers`; writes to deposits."),
		"nested rights":         with(" writes to [deposits], reads", "\n  - writes to [deposits]\n  - reads"),
		"policy as code":        with(`{"max_limit": 40}`, "`{“max_limit”: 40}`"),
		"policy fenced":         with(`{"max_limit": 40}`, "\n  ```json\n  {\"max_limit\": 40}\n  ```"),
		"policies fenced":       with(`- **repay:** {"max_limit": 40}`, "```yaml\nrepay:\n  max_limit: 40\n```"),
		"policy as YAML":        with(`{"max_limit": 40}`, "max_limit: 40"),
	} {
		got, warnings := convert(t, markdown)
		testkit.Equal(t, name, got, want)
		testkit.Equal(t, name+": warnings", warnings, []string{})
	}
}

func TestTasksUnderHeadings(t *testing.T) {
	t.Parallel()
	made, _ := convert(t, "# T\n## Tasks\n### 1. Review the policies\nWork out 2*3*4 for <order> {{name}}:\n\n```\n## Tasks\n- x (Expect: y)\n```\n"+
		"- **Tools:** `calc`, log\n#### Expected\n- 24\n- Shows its working\n### Task 2: Summary (Goal: done)\n")
	testkit.Equal(t, "nodes", testkit.At(made, "workflow.nodes"), []testkit.M{{
		"id": "task-1", "title": "Review the policies", "required_tools": []string{"calc", "log"},
		"task_description": "Work out 2*3*4 for <order> {{ \"{{\" }}name}}:\n\n```\n## Tasks\n- x (Expect: y)\n```",
		"expected_outcome": []any{check("24"), testkit.M{"target": "message", "mode": "judge", "expected": "Shows its working"}},
	}, {"id": "task-2", "title": "Summary", "task_description": "Summary", "expected_outcome": []any{check("done")}}})
}

func TestWhatCannotBeReadIsNamedByLine(t *testing.T) {
	t.Parallel()
	made, warnings := convert(t, `# T
## Tasks
Some words first.
- Do it. (Expect: )
- ~~Dropped~~
## Topology
- The clerk talks to everyone.
- **Guest:** must not write to [deposits]
## Policies
- **repay:** never more than is fair
- **pay:** {"max_limit": "lots"}
## Out of scope tasks
- Fly.
`)
	var lines []string
	for _, warning := range warnings {
		line, _, _ := strings.Cut(warning, ":")
		lines = append(lines, strings.TrimPrefix(line, "line "))
	}
	testkit.Equal(t, strings.Join(warnings, "\n"), strings.Join(lines, " "), "3 4 5 7 8 10 11 12")
	testkit.Equal(t, "invented", []any{testkit.At(made, "metadata.policies"), testkit.At(made, "metadata.agent_topology"), testkit.At(made, "workflow.nodes[1]")}, []any{nil, nil, nil})
}

func TestLiteralOrBehaviour(t *testing.T) {
	t.Parallel()
	for mode, all := range map[string][]string{
		"contains": {"taken", "refund issued", "$40.50", "not found", "No", "status: approved", `"the agent should say all of these words"`, "address"},
		"judge":    {"refuses", "Denies it", "Books the tandem.", "asks for ID", "a polite refusal", "no refund", "approved or denied", "The money is returned within a week"},
	} {
		for _, expected := range all {
			testkit.Equal(t, expected, check(expected)["mode"], mode)
		}
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for _, markdown := range []string{
		strings.Repeat("a", MaxBytes+1), strings.Repeat(">", 1000) + "a", "## Tasks\n" + strings.Repeat("- a\n", maxTasks+1),
		strings.Repeat("[a](", 5000), strings.Repeat("*a_ ", 50000), strings.Repeat("|-", 100), strings.Repeat("a\n", maxLines+1),
	} {
		if _, err := Convert(t.Context(), markdown, noModel); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%.20q: got %v", markdown, err)
		}
	}
}

func FuzzConvert(f *testing.F) {
	for _, seed := range []string{clean, "## Tasks\n-\n- (Expect:\n###\n|a|\n|-|\n", "## Policies\n- {\n## Topology\n|read|\n|-|\n: reads", "---\n---\n```"} {
		f.Add(seed)
	}
	f.Fuzz(isValidOrRefused)
}

func isValidOrRefused(t *testing.T, markdown string) {
	if result, err := Convert(t.Context(), markdown, noModel); err == nil {
		if _, err = scenario.Restore(value.JSON(result.Scenario), "s", ""); err != nil {
			t.Fatalf("%q: %v", markdown, err)
		}
	}
}

func TestAnyMixOfFragmentsIsValidOrRefused(t *testing.T) {
	t.Parallel()
	fragments := []string{
		"\n", "\n", "\n", "\n\n", "\n- ", "\n  - ", "\n### ", "\n## Tasks\n", "\n## Topology\n", "\n## Policies\n", "\n## Overview\n", "\n# ", "\n```\n", "\n    ", "> ",
		"\n|a|reads|\n|-|-|\n|", "\n|task|expected|\n|-|-|\n", "|", "**", "`", ":", " ", "é", "a", "Task 1", "PRD:", "(Expect:", ")", "Expected:", "Tools:", "Industry:",
		" reads from [", "]", " writes ", "{", "}", "max_limit: 4", "{{", "<b>", "<div>", "~~", ".", "\\", "\xff",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var markdown strings.Builder
		for range random.IntN(30) {
			markdown.WriteString(fragments[random.IntN(len(fragments))])
		}
		isValidOrRefused(t, markdown.String()+"\n## Tasks\n- a")
	}
}
