package console_test

import (
	"testing"

	. "agentv/internal/testkit"
	"agentv/internal/testkit/browser"
	"agentv/internal/testkit/plant"
)

func browseScenarios(t *testing.T, tab browser.Tab) {
	p := NewProject(t)
	p.Write("scenarios/claim.yaml", "industry: insurance\nworkflow: [{task_description: Settle it, expected_outcome: [{expected: paid}]}]")
	p.Write("scenarios/refund.yaml", `
industry: retail
colour: blue
workflow:
  - {id: ask, task_description: Please refund the broken kettle, expected_outcome: [{mode: contains, expected: ok}]}
  - {id: thank, task_description: Thank you kindly, expected_outcome: [{mode: contains, expected: ok}]}`)
	url := enter(t, tab, p)
	tab.Open(url + "/scenarios")
	tab.Click(".facets a", "retail")
	tab.Await(`location.search === "?industry=retail" && !` + browser.Find("table", "claim"))
	tab.Click("[data-row]", "refund")
	tab.Sees("#lint", "colour")
	Equal(t, "the graph", tab.Eval(`[...document.querySelectorAll(".graph g title, .graph .arrow")].map((e) => e.textContent || "→").join(" ")`), "→ ask thank")
	tab.Click("#mutation a", "typo")
	tab.Sees("#mutation mark", "")
	tab.Fill("[name=agent]", answering(t, func(string) any { return Final("ok") }))
	tab.Click("button", "Start the run")
	tab.Sees("h1", "passed")

	tab.Open(url + "/draft")
	tab.Fill("[name=markdown]", "# Returns\n\n## Tasks\n\n1. Return the toaster (Expect: returned)")
	tab.Click("button", "Show the scenario")
	tab.Sees(".tasks", "Return the toaster")
	tab.Fill("[name=path]", "scenarios/claim.yaml")
	tab.Click("button", "Save")
	tab.Sees("#problem", "claim.yaml")
	tab.Fill("[name=path]", "scenarios/returns.yaml")
	tab.Click("button", "Save")
	tab.Sees(".notice", "Saved as")
	Contains(t, p.Read("scenarios/returns.yaml"), "Return the toaster")
	Contains(t, p.Read("scenarios/claim.yaml"), "Settle it")
}

func browseInspections(t *testing.T, tab browser.Tab) {
	p := NewProject(t)
	url := enter(t, tab, p)
	tab.Open(url + "/inspections")
	tab.Sees("main", "No inspections yet")

	service := plant.Start(t, plant.Offline(p, "http://127.0.0.1:"+FreePort(t)), "--standalone")
	const label = "<img src=x>"
	service.Post("/detections/batch", M{"detections": []M{{"frame_id": 1, "label": label, "confidence": 0.99, "x": 0, "y": 0, "width": 1, "height": 1}}})
	id := service.Trigger(M{})
	tab.Sees("#classes .legend", label)
	onlyText(t, tab)
	tab.Click("#rows [data-row]", id)
	tab.Sees("table", label)
	tab.Sees("#proof", "Authentic and whole")
	tab.Sees(".output", "Ticket")
	Contains(t, tab.Eval(`document.querySelector(".graph").textContent`).(string), "window", "ticketing", " ms")
	onlyText(t, tab)
	tab.Click("a", "Checks and timeline")
	tab.Sees(".timeline", "window")
}
