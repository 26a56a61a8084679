package service_test

import (
	"slices"
	"strings"
	"testing"

	"agentv/internal/testkit"
	"agentv/internal/testkit/plant"
)

// withModules writes each module under src/agents, and adds the entries to the built-in registry.
func withModules(t *testing.T, p *testkit.Project, entries string, modules map[string]string) *testkit.Project {
	for name, source := range modules {
		p.Write("code/src/agents/"+name+".py", source)
	}
	p.Write(agentsFile, pipes+"helped: {site: north}\n"+builtIn+entries)
	return p.With("PYTHON="+testkit.Need(t, "python3"), "PYTHONPATH="+p.Path("code"), "AGENT_MODULE_TIMEOUT_SECONDS=170")
}

func TestAModuleHasItsContextAndHelpers(t *testing.T) {
	t.Parallel()
	model := testkit.NewMock(t).On(chatRoute, answers(`{"severity": "LOW"}`))
	p := withModules(t, withModel(newPlant(t, ruptures().Storage(t)), model),
		"  - {name: helped, module: src.agents.helped, depends_on: [policy], prompt_section: SENSORS}\n", map[string]string{"helped": `
import os, subprocess
from .context import AgentContext
from ..utility import config_loader, llm_client, prompt_loader
from src.utility.storage_client import get_detections, get_summary
POLICY = llm_client.load_fallback_policy()

def run(context: AgentContext):
    print('{"id": 1, "result": "chatter"}', end="")
    subprocess.run(["cat"])
    try:
        prompt_loader.get_section(context.use_case_id, "ABSENT")
    except KeyError:
        section = prompt_loader.get_section(context.use_case_id, context.prompt_section, context.prompts_dir)
    return {
        "rows": len(get_detections(min_id=context.min_id, max_id=context.max_id, limit=2)),
        "label": get_summary()["by_class"][0]["label"], "bound": context.max_id,
        "advice": context.upstream("policy")["recommendation"], "absent": context.upstream("x"),
        "own": context.agent_config(), "same": config_loader.load_config() == context.config,
        "threshold": POLICY["thresholds"]["Dent"]["alert_above"], "fallback": llm_client.is_fallback_mode(),
        "said": llm_client.call_llm("system", section, max_tokens=9), "pid": os.getpid(),
    }
`})
	s := plant.Start(t, p)
	const last = 1790000000000000001
	pid := s.Reason(3).Has(t, M{"errors": []any{}}).At("extra_agents.helped.pid")
	s.Reason(last).Has(t, M{"extra_agents.helped": M{
		"rows": 2, "label": "Rupture", "bound": last, "advice": "HALT_PIPELINE", "absent": M{}, "own": M{"site": "north"}, "same": true,
		"threshold": 0.95, "fallback": false, "said": "on SENSORS", "pid": pid,
	}})
}

func TestAModuleThatFailsLeavesTheTicketStanding(t *testing.T) {
	t.Parallel()
	p := withModules(t, newPlant(t, plant.Detections(1, "Good", 0.9).Add(1, "Rupture", 0.9).Storage(t)), `  - {name: moody, module: src.agents.moody}
  - {name: after, module: src.agents.generic_prompt_agent, depends_on: [moody]}
`, map[string]string{"moody": `
import os, sys
MOODS = {1: lambda: {}["x"], 2: lambda: 1 / 0, 3: lambda: os._exit(3), 4: sys.exit, 5: list, 6: lambda: {"n": float("nan")}, 7: lambda: {"ok": True}}
def run(context):
    return MOODS[context.max_id]()
`})
	s := plant.Start(t, p)
	for i, class := range []string{"ZeroDivisionError", "ProcessError", "SystemExit", "TypeError", "ValueError"} {
		s.Reason(i+2).Has(t, M{
			"status": "completed", "error": nil, "ticket.priority": "HIGH", "errors[0].agent": "moody", "errors[0].type": class,
			"errors[1].status": "skipped", "errors[1].dependencies": []string{"moody"},
		})
	}
	s.Reason(7).Has(t, M{"errors": []any{}, "extra_agents.moody": M{"ok": true}, "extra_agents.after.mode": "fallback"})
	clean := s.Reason(1).Has(t, M{"status": "completed", "ticket.priority": "LOW"}).At("run_id").(string)
	p.CLI("verify", "--run-id", clean).Exits(0).Prints("1 unscored")
	s.Get("/agents/outputs/moody/"+clean).Has(t, M{"output": M{}, "errors[0].type": "KeyError", "errors[1]": nil, "run_errors[1].agent": "after"})
}

func TestAModuleThatHangsIsStopped(t *testing.T) {
	t.Parallel()
	p := withModules(t, newPlant(t, ruptures().Storage(t)), "", map[string]string{"stuck": "import time\ndef run(context):\n    time.sleep(3600)\n"})
	receiver := testkit.NewMock(t).On("POST /hook", "")
	s := plant.Start(t, withWebhook(p, receiver).With("AGENT_MODULE_TIMEOUT_SECONDS=0.5"))
	// Added after start-up, where a slow machine's import would meet the short limit.
	p.Write(agentsFile, pipes+builtIn+"  - {name: stuck, module: src.agents.stuck}\n")
	s.Reason(3).Has(t, M{"status": "completed", "ticket.priority": "HIGH", "errors[0].type": "TimeoutError"})
	p.Write(agentsFile, pipes+strings.Replace(builtIn, "[policy, analysis]", "[stuck]", 1)+"  - {name: stuck, module: src.agents.stuck}\n")
	s.Reason(3).Has(t, M{"status": "error", "ticket": M{}, "policy.recommendation": "HALT_PIPELINE", "findings.priority": "HIGH"})
	testkit.WaitFor(t, "word of the halt that has no ticket", func() bool {
		return slices.ContainsFunc(receiver.Seen("POST /hook"), func(r testkit.Request) bool { return strings.Contains(r.Text, "The rules found HIGH: HALT_PIPELINE") })
	})
}

func TestAPlantsOwnPolicyRaisesTheTicket(t *testing.T) {
	t.Parallel()
	p := withModules(t, newPlant(t, plant.Detections(1, "Dent", 0.4).Storage(t)), "", map[string]string{
		"strict": "def run(context):\n    return {'violations': [{'label': 'Dent'}], 'recommendation': 'HALT_LINE'}\n",
	})
	p.Write(agentsFile, pipes+strings.Replace(builtIn, "policy_agent", "strict", 1))
	receiver := testkit.NewMock(t).On("POST /hook", "")
	s := plant.Start(t, withWebhook(p, receiver))
	s.Reason(1).Has(t, M{
		"ticket.priority": "HIGH", "ticket.severity": "HIGH", "ticket.recommended_action": "HALT_LINE",
		"findings.priority": "HIGH", "findings.recommended_action": "HALT_LINE",
	})
	awaitDelivery(t, s)
	testkit.Contains(t, testkit.At(receiver.Seen("POST /hook")[0].JSON, "text").(string), "HALT_LINE", "The policy module reports 1 violation")
}

func TestModulesAreCheckedAtStartUp(t *testing.T) {
	t.Parallel()
	p := withModules(t, newPlant(t, testkit.NewMock(t)), `  - {name: absent, module: src.agents.nowhere}
  - {name: idle, module: src.agents.idle, depends_on: [ghost]}
`, map[string]string{"idle": "run = 3\n"})
	p.CLI("agent-service", "--port", "0").Exits(2).Prints("(absent)", "No module named", "(idle)", "no function run", `"ghost"`)
	p.With("PYTHON="+p.Path("no-python")).CLI("agent-service", "--port", "0").Exits(2).Prints("(absent)", "no-python")
}
