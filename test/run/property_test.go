package run_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"agentv/internal/record"
	. "agentv/internal/testkit"
)

// drawnCheck is a check with what it gives on the answer "yes".
type drawnCheck struct {
	check M
	gives record.Verdict
}

// drawScenario returns a random workflow, whose tasks name the replies to them, and whether it deserves to pass.
func drawScenario(random *rand.Rand, id string, replies []string) (scenario M, deserves bool) {
	checks := []drawnCheck{
		{Says("yes"), record.Pass},
		{M{"mode": "regex", "expected": "^y"}, record.Pass},
		{M{"mode": "contains", "expected": "no", "negate": true}, record.Pass},
		{M{"target": "http_status", "expected": 200}, record.Pass},
		{Says("no"), record.Fail},
		{M{"target": "response", "property": "absent", "expected": 1, "negate": true}, record.Fail},
		{M{"mode": "judge", "expected": "Agrees.", "negate": true}, record.Unscored},
		{Says(""), record.Unscored},
	}
	var nodes, edges []M
	held, spoilt, played := 0, false, true
	for i := range 1 + random.IntN(3) {
		node, reply := M{"id": fmt.Sprint("n", i)}, "answer"
		if random.IntN(5) == 0 {
			reply = replies[random.IntN(len(replies))]
		}
		if i > 0 {
			condition := []string{"true", "true", "true", "false", "absent == 1"}[random.IntN(5)]
			edges = append(edges, M{"from": fmt.Sprint("n", i-1), "to": node["id"], "condition": condition})
			spoilt = spoilt || (played && condition == "absent == 1")
			played = played && condition == "true"
		}
		outcome := []M{}
		for range random.IntN(3) {
			drawn := checks[random.IntN(4+4*random.IntN(2))]
			if outcome = append(outcome, drawn.check); played {
				held, spoilt = held+1, spoilt || drawn.gives != record.Pass
			}
		}
		spoilt = spoilt || (played && reply != "answer")
		node["task_description"], node["expected_outcome"] = reply, outcome
		nodes = append(nodes, node)
	}
	return M{"id": id, "max_turns": 2, "workflow": M{"nodes": nodes, "edges": edges}}, held > 0 && !spoilt
}

func TestACasePassesExactlyWhenACheckHeldAndNothingWentWrong(t *testing.T) {
	t.Parallel()
	replies := map[string]any{
		"answer": Final("yes"), "server error": Reply{Status: 500, Body: Final("yes")}, "dropped": Drop(),
		"torn": `{"action": "final_answer", "summary": "yes"`, "login page": "<html><body>yes</body></html>", "empty": "",
		"failure": M{"action": "error", "summary": "yes"}, "pause": M{"action": "hitl_pause", "prompt": "yes"},
		"endless": M{"action": "processing", "summary": "yes"}, "unknown action": M{"action": "yes"},
	}
	_, agent := agentSaying(t, func(r Request) any { return replies[At(r.JSON, "task_description").(string)] })
	random := rand.New(rand.NewPCG(1, 2))
	scenarios, deserving := make([]M, 600), make([]bool, 600)
	for i := range scenarios {
		scenarios[i], deserving[i] = drawScenario(random, fmt.Sprint("s", i), slices.Sorted(maps.Keys(replies)))
	}
	cases, passes := NewProject(t).Run(scenarios, agent).Exits(1).Cases(), 0
	Equal(t, "cases", len(cases), len(scenarios))
	for i, c := range cases {
		if (c.Verdict == record.Pass) != deserving[i] {
			t.Errorf("%s (%s) for %s", c.Verdict, c.Reason, c.Scenario)
		}
		if deserving[i] {
			passes++
		}
	}
	if passes < 50 {
		t.Errorf("only %d cases deserve to pass, which tests little", passes)
	}
}
