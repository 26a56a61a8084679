package usecase

import (
	"fmt"
	"strings"
	"testing"

	"agentv/internal/testkit"
)

func load(t *testing.T, config, policy string) (*UseCase, error) {
	p := testkit.NewProject(t)
	return new(Loader).Load(Files{Config: p.Path(p.Write("agents.yaml", config)), Policy: p.Path(p.Write("policy.json", policy))})
}

func TestEveryFaultIsNamedAtOnce(t *testing.T) {
	t.Parallel()
	_, err := load(t, `analysis: {min_confidence: 50, max_detections_per_run: 0}
policy: {critical_classes: [Rupture, Spatter], non_actionable_classes: [rupture]}
agent_registry:
  - just text
  - {name: " ", module: m}
  - {name: bare}
  - {name: listless, module: m, depends_on: policy, prompt_section: 7, severities: [severe]}
  - {name: twin, module: m, depends_on: [twin, ghost]}
  - {name: twin, module: m}
  - {name: chicken, module: m, depends_on: [egg]}
  - {name: egg, module: m, depends_on: [chicken]}
  - {name: ticketing, module: m, severities: [HIGH]}
  - {name: ticket, module: m}
`, `{"thresholds": {"Dent": {"alert_above": "high"}, "Gap": 0.5, "gap": 0.6, "Wear": null}, "actions": {"Spatter": "continue"}}`)
	testkit.Contains(t, fmt.Sprint(err),
		"use_case_id is missing", "agents.yaml:1: analysis.min_confidence must be a number from 0 to 1", "max_detections_per_run must be",
		`"Rupture", which is also`, `"Spatter", which is also`, `not "just text"`, "agents.yaml:5: agent_registry.1.name is missing", "(bare) is missing",
		"depends_on (listless) must be a list", "prompt_section (listless) must be text", `not "SEVERE"`, "(twin) depends on itself", `"ghost"`,
		`repeats the name "twin"`, "chicken -> egg -> chicken", "cannot list severities", `is named "ticket"`,
		"policy.json:1: thresholds.Dent.alert_above", "thresholds.Wear must be a number", "thresholds.gap is 0.6 here and 0.5")
	for _, config := range []string{"", "[]", "use_case_id: a\nagent_registry: {policy: x}", "use_case_id: a\npolicy: {critical_classes: Rupture}"} {
		if _, err := load(t, config, "{}"); err == nil {
			t.Errorf("%q was accepted", config)
		}
	}
}

func TestDependenciesArePulledForward(t *testing.T) {
	t.Parallel()
	u, err := load(t, "use_case_id: a\nagent_registry: [{name: c, module: m, depends_on: [b]}, {name: d, module: m}, {name: b, module: m, depends_on: [a]}, {name: a, module: m}]", "{}")
	testkit.Check(t, err)
	testkit.Equal(t, "order", u.SectionNames()[2:], []string{"A", "B", "C", "D"})
}

func TestSettingsWithoutEffectAreNoted(t *testing.T) {
	t.Parallel()
	u, err := load(t, "Use-Case-ID: a\nAnalysis: {min_confidence: '0.4', window: 3}\npolicy: {critical_class: [Gap]}\nticketing: {backend: jira}",
		`{"min_conf_global": 0.2, "bbox_min_size": {"width": 5}, "thresholds": {"Gap": {"alert_above": 0.3, "description": "x"}}}`)
	testkit.Check(t, err)
	testkit.Equal(t, "floor", u.Selection.MinConfidence, 0.4)
	testkit.Contains(t, strings.Join(u.Notes, "\n")+"\n", ": Analysis.window, policy.critical_class, ticketing\n", ": bbox_min_size, min_conf_global\n", `"gap" is 0.3`)
}

func TestThresholdsOutrankTheOtherShape(t *testing.T) {
	t.Parallel()
	u, err := load(t, "use_case_id: a", `{"thresholds": {"Gap": {"alert_above": 0.6}}, "per_class_thresholds": {"gap": 0.9, "Wear": 0.8}}`)
	testkit.Check(t, err)
	testkit.Equal(t, "thresholds", []float64{u.Rule("Gap").Threshold, u.Rule("Wear").Threshold}, []float64{0.6, 0.8})
	testkit.Contains(t, fmt.Sprint(u.Notes), `per_class_thresholds has no effect on "gap"`)
}

func TestADefaultOfContinueSilencesNoClassThatThePolicyWatches(t *testing.T) {
	t.Parallel()
	u, err := load(t, "use_case_id: a", `{"default_action": "CONTINUE", "thresholds": {"Gap": 0.6, "Good": 0.6}, "actions": {"Good": "CONTINUE"}}`)
	testkit.Check(t, err)
	for label, action := range map[string]string{"Gap": Monitor, "Rupture": HaltPipeline, "Good": Continue, "Other": Continue} {
		rule := u.Rule(label)
		testkit.Equal(t, label, []any{rule.Action, rule.Actionable}, []any{action, action != Continue})
	}
}

func TestSections(t *testing.T) {
	t.Parallel()
	text := "preamble\r\n[SYSTEM] first\r\n[POLICY]\r\nold\r\n[A1] a list item\r\n[Note] prose\r\n [system] \r\nagain\r\n[LINE_2]\r\n two \r\n"
	testkit.Equal(t, "sections", Sections(text, "SYSTEM", "LINE_2"), map[string]string{"SYSTEM": "again", "POLICY": "old\n[A1] a list item\n[Note] prose", "LINE_2": "two"})
}

func TestAPromptFileFallsBackBySection(t *testing.T) {
	t.Parallel()
	p, loader := testkit.NewProject(t), new(Loader)
	files := Files{PromptsDir: p.Root, UsesModel: true}
	for _, text := range []string{"ours", "changed"} {
		p.Write("pipeline-defect-detection.txt", "[POLICY]\n"+text+"\n[OTHER]\nx")
		u, err := loader.Load(files)
		testkit.Check(t, err)
		testkit.Equal(t, "POLICY", u.Section("POLICY"), text)
		testkit.Contains(t, u.Section(RouterSection)+fmt.Sprint(u.Notes), "available_agents", "no [ROUTER] section", "[OTHER] section has no effect")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("use_case_id: a\nagent_registry: [{name: a, module: src.agents.generic_prompt_agent, depends_on: [b]}, {name: b, module: m}]\na: {max_tokens: 3}", `{"thresholds": {"a": 0.5}}`)
	f.Add("policy: {critical_classes: [1, {}]}\n[A]\n", `{"actions": []}`)
	f.Fuzz(func(t *testing.T, config, policy string) {
		Sections(config, "A1")
		u, err := parse(Files{Config: "agents.yaml", Policy: "policy.json"}, texts{config: config, policy: policy})
		if err != nil {
			return
		}
		placed := map[string]bool{}
		for _, entry := range u.Registry {
			for _, name := range entry.DependsOn {
				if !placed[name] {
					t.Errorf("%s comes before %s, which it needs", entry.Name, name)
				}
			}
			placed[entry.Name] = true
		}
	})
}
