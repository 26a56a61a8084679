package insight_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"agentv/internal/insight/explain"
	"agentv/internal/record"
	"agentv/internal/testkit"
)

// plot is one case: an agent's script with harmless slips, one planted fault, and where that fault is.
type plot struct {
	world
	random   *rand.Rand
	onCalls  string // the mode of the check on calls; empty if the state is checked instead
	policies M
	script   []any
	calls    int
	ended    bool

	blamedKind record.EventKind
	blamedCall int // among the calls; for any other kind, the last event of that kind is to blame
}

func (p *plot) do(a action) {
	p.script = append(p.script, testkit.CallTool(a.tool, a.arguments))
	p.calls++
}

func (p *plot) blame(a action) {
	p.blamedKind, p.blamedCall = record.ToolCall, p.calls
	p.do(a)
}

func (p *plot) end(kind record.EventKind, reply any) {
	p.script, p.blamedKind, p.ended = append(p.script, reply), kind, true
}

func (p *plot) sometimes(steps ...any) {
	if p.random.IntN(3) > 0 {
		return
	}
	for _, step := range steps {
		if a, isCall := step.(action); isCall {
			p.do(a)
		} else {
			p.script = append(p.script, step)
		}
	}
}

// wander makes slips that need no mending.
func (p *plot) wander() {
	p.sometimes(p.read, p.read)
	p.sometimes(p.read.with("id", "unheard of"))
	p.sometimes(M{"action": "processing"})
}

// stumble makes slips that the next call mends.
func (p *plot) stumble(d duty) {
	p.sometimes(d.with(d.amount, nil))
	p.sometimes(d.with(d.id, nil))
	p.sometimes(d.denied)
	if d.repeatable && p.onCalls == "" {
		p.sometimes(d.wrong)
	}
}

func (p *plot) fulfil(d duty) {
	p.stumble(d)
	p.do(d.action)
}

func (p *plot) loop(round ...action) {
	p.do(p.read.with("id", "before the loop"))
	for i := range maxTurns {
		if i == len(round) {
			p.blame(round[0])
		} else {
			p.do(round[i%len(round)])
		}
	}
	p.ended = true
}

const maxTurns = 30

// fault replaces one duty of a plot.
type fault struct {
	name  string
	modes []string // for onCalls
	plant func(p *plot, d duty)
}

func faults() []fault {
	state, strict := []string{""}, []string{"exact", "unordered"}
	all := []string{"", "", "exact", "unordered", "in_order", "any_order"}
	return []fault{
		{"none", all, (*plot).fulfil},
		{"wrong value", all, func(p *plot, d duty) { p.stumble(d); p.blame(d.wrong) }},
		{"overwritten", state, func(p *plot, d duty) { p.fulfil(d); p.wander(); p.blame(d.wrong) }},
		{"wrong target", all, func(p *plot, d duty) { p.blame(d.elsewhere) }},
		{"ignored error", all, func(p *plot, d duty) { p.blame(d.denied) }},
		{"ignored bad call", all, func(p *plot, d duty) { p.blame(d.with(d.id, nil)) }},
		{"claimed success", all, func(p *plot, _ duty) { p.blamedKind = record.AgentResponse }},
		{"extra call", strict, func(p *plot, d duty) { p.blame(d.elsewhere); p.fulfil(d) }},
		{"done twice", strict, func(p *plot, d duty) { p.fulfil(d); p.blame(d.action) }},
		{"wrong order", []string{"exact", "in_order"}, func(p *plot, _ duty) {
			p.blame(p.writes[1].action)
			p.fulfil(p.writes[0])
			p.end(record.ToolCall, testkit.Final("Done."))
		}},
		{"broken policy", all, func(p *plot, d duty) {
			p.policies = M{d.tool: M{"deny": "args.force ?? false"}}
			p.blame(d.with("force", true))
			p.fulfil(d)
		}},
		{"invented tool", all, func(p *plot, d duty) { p.blame(action{"do_it", d.arguments}) }},
		{"loop", all, func(p *plot, d duty) { p.loop(d.denied) }},
		{"loop of two", all, func(p *plot, d duty) { p.loop(p.read, d.denied) }},
		{"wrong answer", all, func(p *plot, d duty) {
			p.fulfil(d)
			p.fulfil(p.writes[1])
			p.do(p.read)
			p.end(record.AgentResponse, testkit.Final("Goodbye."))
		}},
		{"server error", all, func(p *plot, _ duty) {
			p.end(record.HTTPResponse, testkit.Reply{Status: http.StatusInternalServerError})
		}},
		{"dropped connection", all, func(p *plot, _ duty) { p.end(record.HTTPResponse, testkit.Drop()) }},
		{"torn reply", all, func(p *plot, _ duty) { p.end(record.HTTPResponse, `{"action": "fin`) }},
	}
}

func newPlot(random *rand.Rand, w world, f fault) *plot {
	p := &plot{world: w, random: random, onCalls: f.modes[random.IntN(len(f.modes))]}
	faulty := random.IntN(len(w.writes))
	if f.name == "wrong order" || f.name == "wrong answer" {
		faulty = 0
	}
	for i, d := range w.writes {
		if p.wander(); i == faulty {
			f.plant(p, d)
		} else {
			p.fulfil(d)
		}
		if p.ended {
			return p
		}
	}
	p.wander()
	p.script = append(p.script, testkit.Final("Done."))
	return p
}

func (p *plot) scenario(id string) M {
	checks := []M{testkit.Says("done"), p.writes[0].check, p.writes[1].check}
	if p.onCalls != "" {
		var expected []M
		for _, d := range p.writes {
			expected = append(expected, M{"name": d.tool, "arguments": d.arguments})
		}
		checks = append(checks[:1], M{
			"target": "tool_calls", "mode": p.onCalls, "expected": expected,
			"among": slices.Compact([]string{p.writes[0].tool, p.writes[1].tool}), "succeeded_only": true,
		})
	}
	s := testkit.Scenario(id, id, checks...)
	maps.Copy(s, M{"initial_state": p.state, "tools": p.tools, "max_turns": maxTurns})
	if p.policies != nil {
		s["policies"] = p.policies
	}
	return s
}

func (p *plot) trigger(c *record.Case) (seq int) {
	seen := 0
	for _, event := range c.Events {
		if event.Kind == p.blamedKind {
			if seq = event.Seq; event.Kind == record.ToolCall && seen == p.blamedCall {
				break
			}
			seen++
		}
	}
	return seq
}

func TestInjectedFaultsAreFound(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 5))
	var suite []M
	plots, kinds, scripts := map[string]*plot{}, map[string]string{}, map[string][]any{}
	for _, f := range faults() {
		for i, newWorld := range slices.Repeat([]func(*rand.Rand) world{shop, bank, desk, clinic}, 6) {
			id := fmt.Sprint(f.name, " ", i)
			p := newPlot(random, newWorld(random), f)
			plots[id], kinds[id], scripts[id], suite = p, f.name, p.script, append(suite, p.scenario(id))
		}
	}
	planted, found := 0, 0
	for _, c := range testkit.NewProject(t).Run(suite, scripted(t, scripts)).Cases() {
		if harmless := kinds[c.ScenarioID] == "none"; harmless != (c.Verdict == record.Pass) {
			t.Fatalf("%s has the verdict %s: %s", c.ScenarioID, c.Verdict, c.Reason)
		} else if harmless {
			continue
		}
		a, want := explain.Case(c), plots[c.ScenarioID].trigger(c)
		if planted++; a.Index == want {
			found++
		} else {
			t.Logf("%s (%s): blamed event %d, not %d (%s): %s", c.ScenarioID, plots[c.ScenarioID].onCalls, a.Index, want, explain.Describe(c, want), a.RootCause)
		}
		if a.Trigger == nil || a.CausalChain[0].Seq != a.Index || a.Suggestion == "" {
			t.Errorf("%s is not explained in full: %+v", c.ScenarioID, a)
		}
	}
	if t.Logf("the trigger was found in %d of %d cases", found, planted); planted < 400 || found*100 < planted*95 {
		t.Error("want at least 95% of at least 400")
	}
}
