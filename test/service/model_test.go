package service_test

import (
	"regexp"
	"strings"
	"sync"
	"testing"

	"agentv/internal/testkit"
	"agentv/internal/testkit/plant"
)

const chatRoute = "POST /v3/chat/completions"

func withModel(p *testkit.Project, model *testkit.Mock) *testkit.Project {
	var prompts strings.Builder
	for _, name := range []string{"SYSTEM", "ROUTER", "POLICY", "ANALYSIS", "EVIDENCE", "TICKETING", "SENSORS"} {
		prompts.WriteString("[" + name + "]\nSection " + name + ".\n")
	}
	p.Write("prompts/pipes.txt", prompts.String())
	return p.With("LLM_MODE=llm", "LLM_BASE_URL="+model.URL+"/v3", "USE_CASE_PROMPTS_DIR="+p.Path("prompts"), "LLM_BUDGET_SECONDS=600")
}

func sectionOf(r testkit.Request) string {
	return regexp.MustCompile(`^Section (\w+)`).FindStringSubmatch(testkit.At(r.JSON, "messages[1].content").(string))[1]
}

// answers gives the router a reply, and every specialist the name of its section.
func answers(router string) func(testkit.Request) any {
	return func(r testkit.Request) any {
		if section := sectionOf(r); section != "ROUTER" {
			return testkit.Chat("on " + section)
		}
		return testkit.Chat(router)
	}
}

func TestTheModelAddsAndNeverTakesAway(t *testing.T) {
	t.Parallel()
	model := testkit.NewMock(t)
	s := plant.Start(t, withModel(newPlant(t, plant.Detections(1, "Dent", 0.4).Add(1, "Rupture", 0.95).Storage(t)), model))
	all := []string{"policy", "analysis", "evidence", "ticketing"}

	model.On(chatRoute, answers(`{"severity": "LOW", "reason": "fine", "route": ["policy"]}`))
	s.Reason(2).Has(t, M{
		"routing.severity": "CRITICAL", "routing.route": all, "ticket.priority": "HIGH", "ticket.mode": "llm", "warnings": []any{},
		"policy.policy": "on POLICY", "analysis.report": "on ANALYSIS", "evidence.evidence": "on EVIDENCE", "ticket.ticket": "on TICKETING",
	})
	model.On(chatRoute, answers("Here you are:\n```json\n{\"severity\": \"critical\", \"reason\": \"odd {frames}\"}\n```"))
	s.Reason(1).Has(t, M{"routing.severity": "CRITICAL", "routing.route": all, "ticket.priority": "HIGH", "evidence.record_count": 1})
	model.On(chatRoute, answers(`{"severity": "LOW", "route": ["evidence", "nobody", 7]}`))
	s.Reason(1).Has(t, M{"routing.route": []string{"policy", "evidence", "ticketing"}, "ticket.priority": "LOW", "analysis": M{}})
	model.On(chatRoute, answers(`<think>Perhaps {"severity": "LOW"}.</think>{"severity": "HIGH"}`))
	s.Reason(1).Has(t, M{"routing.severity": "HIGH"})
	model.On(chatRoute, answers(`{"route": ["analysis"]}`))
	s.Reason(1).Has(t, M{"routing.severity": "LOW", "routing.route": []string{"policy", "analysis", "ticketing"}})
	model.On(chatRoute, answers("I cannot say."))
	testkit.Contains(t, s.Reason(1).Has(t, M{"routing.severity": "LOW"}).At("warnings[0]").(string), "router")

	for _, broken := range []any{testkit.Reply{Status: 400}, testkit.Chat(" "), "<html>"} {
		model.On(chatRoute, broken)
		result := s.Reason(2).Has(t, M{"status": "completed", "errors": []any{}, "ticket.priority": "HIGH", "ticket.mode": "fallback"})
		testkit.Equal(t, "warnings", len(result.At("warnings").([]any)), 5)
	}
}

func TestIndependentModelCallsRunSideBySide(t *testing.T) {
	t.Parallel()
	var together sync.WaitGroup
	together.Add(4)
	model := testkit.NewMock(t).On(chatRoute, func(r testkit.Request) any {
		switch sectionOf(r) {
		case "SENSORS":
			return testkit.Chat(`{"correlated": true}`)
		case "ROUTER", "POLICY", "ANALYSIS", "EVIDENCE":
			together.Done()
			together.Wait() // none is answered until all four have asked
		}
		return answers(`{"severity": "HIGH"}`)(r)
	})
	p := withModel(newPlant(t, ruptures().Storage(t)), model)
	p.Write(agentsFile, pipes+builtIn+`  - {name: sensors, module: src.agents.generic_prompt_agent, depends_on: [policy]}
  - {name: rare, module: src.agents.generic_prompt_agent, severities: [low]}
`)
	plant.Start(t, p).Reason(3).Has(t, M{
		"warnings": []any{}, "extra_agents.sensors.output": M{"correlated": true}, "extra_agents.sensors.upstream_used": []string{"policy"}, "extra_agents.rare": nil,
	})
	testkit.Equal(t, "calls", len(model.Seen(chatRoute)), 6)
}

func TestAModelThatHangsHoldsUpOneRunOnly(t *testing.T) {
	t.Parallel()
	model, broker, storage := testkit.NewMock(t).On(chatRoute, testkit.Hang()), plant.NewBroker(t), ruptures().Storage(t)
	release := hold(t, storage, ruptures())
	s := plant.Start(t, withModel(newPlant(t, storage, broker.Env()...), model).With("LLM_BUDGET_SECONDS=0.3")).AwaitHealth("broker", "up")
	broker.Publish(plant.Event("first", 0, 3), plant.Event("behind", 0, 3))
	s.AwaitHealth("run_count", 2)
	release()
	for id, warning := range map[string]string{"first": "budget of 300ms ran out", "behind": "while this run waited its turn"} {
		result := s.Result(id).Has(t, M{"status": "completed", "ticket.priority": "HIGH", "ticket.mode": "fallback"})
		testkit.Contains(t, result.At("warnings[0]").(string), warning)
	}
	testkit.Contains(t, s.Reason(3).At("warnings[0]").(string), "budget") // a new run tries the model again
}
