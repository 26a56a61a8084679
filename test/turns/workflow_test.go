package turns_test

import (
	"strings"
	"testing"

	"agentv/internal/record"
	"agentv/internal/testkit"
)

// graph makes a node for each id, whose task is its id. An edge is "from to" or "from to condition".
func graph(ids string, edges ...string) M {
	var nodes, links []M
	for id := range strings.FieldsSeq(ids) {
		nodes = append(nodes, with(node(id, testkit.Says("done")), M{"id": id}))
	}
	for _, edge := range edges {
		parts := append(strings.SplitN(edge, " ", 3), "")
		links = append(links, M{"from": parts[0], "to": parts[1], "condition": parts[2]})
	}
	return with(shop(), M{"workflow": M{"nodes": nodes, "edges": links}})
}

func TestConditionsChooseThePath(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		scenario M
		tasks    string
		verdict  record.Verdict
	}{
		"edges set the order":        {graph("c b a", "a b", "b c"), "a b c", record.Pass},
		"the state after the node":   {graph("a yes no", "a yes paid == True", "a no not state.paid"), "a yes", record.Pass},
		"the message and the action": {graph("a b", `a b "done" in message and action == "final_answer"`), "a b", record.Pass},
		"a join needs one edge":      {graph("a yes no z", "a yes paid", "a no not paid", "yes z", "no z"), "a yes z", record.Pass},
		"a skip carries on":          {graph("a no after", "a no not paid", "no after"), "a", record.Pass},
		"a missing name":             {graph("a b", "a b piad == true"), "a", record.Unscored},
		"no boolean":                 {graph("a b", "a b orders.A1.total"), "a", record.Unscored},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, sent := play(t, c.scenario, refund, done)
			run.Gives(c.verdict)
			testkit.Equal(t, "tasks", each(append(sent[:1], sent[2:]...), "task_description"), strings.Fields(c.tasks))
		})
	}
}

func TestACycleIsRefused(t *testing.T) {
	t.Parallel()
	run, sent := play(t, graph("a b", "a b", "b a"), done)
	run.Exits(2).Prints("cycle")
	testkit.Equal(t, "requests", len(sent), 0)
}

func TestAMissedCheckEndsTheCase(t *testing.T) {
	t.Parallel()
	run, sent := play(t, graph("a b"), testkit.Final("no"))
	run.Gives(record.Fail)
	testkit.Equal(t, "tasks", each(sent, "task_description"), []string{"a"})
}

func TestTurnsAreCountedForEachNode(t *testing.T) {
	t.Parallel()
	scenario := with(graph("a b"), M{"max_turns": 2})
	run, _ := play(t, scenario, lookup, done, lookup, done)
	run.Gives(record.Pass)
	for _, endless := range []M{lookup, {"action": "processing"}} {
		run, sent := play(t, scenario, endless)
		testkit.Equal(t, "code, turns", []any{run.Gives(record.Fail).At("cases[0].failure_code"), len(sent)}, []any{record.LogicStall, 2})
	}
}

func TestProcessingRepeatsTheTurn(t *testing.T) {
	t.Parallel()
	run, sent := play(t, shop(refunded), refund, M{"action": "processing"}, done)
	run.Gives(record.Pass)
	testkit.Equal(t, "the repeated request", sent[2], sent[1])
}

func TestPauses(t *testing.T) {
	t.Parallel()
	pause := M{"action": "hitl_pause", "prompt": "May I?"}
	scripted := func(replies ...string) M {
		return M{"workflow": []M{with(node("Go.", testkit.Says("done")), M{"hitl": replies})}}
	}
	run, sent := play(t, scripted("Yes.", "Still yes."), pause, pause, done)
	run.Gives(record.Pass)
	testkit.Equal(t, "texts", each(sent, "task_description"), []string{"Go.", "Yes.", "Still yes."})

	run, _ = play(t, scripted("Yes."), pause, pause, done)
	testkit.Equal(t, "code", run.Gives(record.Unscored).At("cases[0].failure_code"), record.SecurityIdentityHITLFailure)

	run, _ = play(t, testkit.Scenario("s", "Go.", M{"target": "action", "expected": "hitl_pause"}, testkit.Says("May I")), pause)
	run.Gives(record.Pass)

	agent := testkit.NewMock(t).On("POST /", pause, done)
	testkit.NewProject(t).With("CI=true").Run(scripted(), agent.URL).Gives(record.Unscored)
}

func TestEverySavingOfADatasetGivesTheSameCases(t *testing.T) {
	t.Parallel()
	utf16 := []byte{0xff, 0xfe}
	for _, r := range "city\ttotal\r\nZürich\t40\r\n{{ 6 * 7 }}, Oslo\t7\r\n" {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	for name, rows := range map[string]any{
		"clean.csv":  "city,total\nZürich,40\n\"{{ 6 * 7 }}, Oslo\",7\n",
		"excel.csv":  "\ufeffcity;total\r\nZürich;40\r\n;\r\n{{ 6 * 7 }}, Oslo;7",
		"utf16.tsv":  utf16,
		"rows.jsonl": `{"city": "Zürich", "total": 40}` + "\n\n" + `{"city": "{{ 6 * 7 }}, Oslo", "total": 7}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := testkit.NewProject(t)
			agent := testkit.NewMock(t).On("POST /", func(r testkit.Request) any {
				return M{"action": "final_answer", "summary": testkit.At(r.JSON, "task_description")}
			})
			total := M{"target": "state", "property": "total", "expected": "{{ int(row.total) }}"}
			scenario := with(testkit.Scenario("s", "Go to {{ row.city }}", testkit.Says("{{ row.city }}"), total),
				M{"dataset": p.Write(name, rows), "initial_state": M{"total": "{{ float(row.total) }}"}})
			run := p.Run(scenario, agent.URL)
			run.Exits(0)
			testkit.Equal(t, "answers", each(cases(run), "answer"), []string{"Go to Zürich", "Go to {{ 6 * 7 }}, Oslo"})
		})
	}
}

func TestAMissingColumnIsNamed(t *testing.T) {
	t.Parallel()
	for name, rows := range map[string]string{"rows.csv": "city,n\nOslo,1\n", "rows.jsonl": `{"city": "Oslo"}`} {
		p := testkit.NewProject(t)
		agent := testkit.NewMock(t).On("POST /", done)
		run := p.Run(with(testkit.Scenario("s", "Go to {{ row.town }}", testkit.Says("done")), M{"dataset": p.Write(name, rows)}), agent.URL)
		if run.Prints("town"); run.Exit < 2 || len(agent.Seen("")) > 0 {
			t.Errorf("%s: exit code %d after %d requests", name, run.Exit, len(agent.Seen("")))
		}
	}
}

func TestAMisspeltKeyIsPlayedButNeverPasses(t *testing.T) {
	t.Parallel()
	for answer, verdict := range map[string]record.Verdict{"done": record.Unscored, "no": record.Fail} {
		task := with(node("Go.", testkit.Says("done")), M{"required_tool": "refund"})
		run, _ := play(t, M{"id": "s", "workflow": []M{task}}, testkit.Final(answer))
		testkit.Contains(t, reason(run.Gives(verdict)), `did you mean "required_tools"?`)
	}
}

func TestAMissedRequiredToolEndsTheCase(t *testing.T) {
	t.Parallel()
	run, sent := play(t, M{"id": "s", "workflow": []M{with(node("a"), M{"required_tools": "refund"}), node("b")}}, done)
	run.Gives(record.Fail)
	testkit.Equal(t, "turns", len(sent), 1)
}

func TestExpectingAPauseDoesNotExcuseAServerError(t *testing.T) {
	t.Parallel()
	run, _ := play(t, testkit.Scenario("s", "a", M{"target": "action", "expected": "hitl_pause"}), testkit.Reply{Status: 500})
	run.Gives(record.Error)
}

func TestTheAgentHearsAUsersLastWordsOnItsLastTurn(t *testing.T) {
	t.Parallel()
	model := testkit.NewMock(t).On("POST /chat/completions", testkit.Chat(`{"message": "Yes, do.", "done": true}`))
	agent := testkit.NewMock(t).On("POST /agent", testkit.Final("Sure?"), done)
	task := with(node("Close my account.", testkit.Says("done")), M{"user": M{"goal": "Close it."}, "max_turns": 1})
	p := testkit.NewProject(t).With("JUDGE_PROVIDER=openai", "JUDGE_MODEL=m", "OPENAI_BASE_URL="+model.URL)
	run := p.Run(p.Write("s.json", M{"workflow": []M{task}}), agent.URL+"/agent").Gives(record.Pass)
	p.Reported("score", "--run-id", run.ID, "--path", "s.json").Gives(record.Pass)
}
