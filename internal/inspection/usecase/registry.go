package usecase

import (
	"cmp"
	"slices"
	"strings"

	"agentv/internal/inspection/outcome"
	"agentv/internal/value"
)

// The built-in specialists.
const (
	PolicyAgent    = "policy"
	AnalysisAgent  = "analysis"
	EvidenceAgent  = "evidence"
	TicketingAgent = "ticketing"
)

// GenericModule asks the model one question.
const GenericModule = "src.agents.generic_prompt_agent"

const defaultMaxTokens = 1024

// ModuleOf names the module of a built-in specialist.
func ModuleOf(builtIn string) string { return "src.agents." + builtIn + "_agent" }

// Entry is a specialist of the registry.
type Entry struct {
	Name, Module string
	DependsOn    []string
	Section      string
	Severities   []outcome.Level // the routes that it is on, if the entry says
	Instructions string          // these two for the generic module
	MaxTokens    int
}

func (u *UseCase) readRegistry(agents node) {
	items := agents.field("agent_registry").items()
	if len(items) == 0 {
		for _, name := range []string{PolicyAgent, AnalysisAgent, EvidenceAgent, TicketingAgent} {
			u.Registry = append(u.Registry, Entry{Name: name, Module: ModuleOf(name), Section: strings.ToUpper(name)})
		}
		u.Registry[3].DependsOn = []string{PolicyAgent, AnalysisAgent}
		return
	}
	graph := graph{entries: map[string]Entry{}, nodes: map[string]node{}, placed: map[string]bool{}}
	var declared []string
	served := map[string]string{}
	for _, item := range items {
		entry := readEntry(item, agents)
		switch other := served[outcome.OutputKey(entry.Name)]; {
		case entry.Name == "":
		case other == entry.Name:
			item.faultf("repeats the name %q", entry.Name)
		case other != "":
			item.faultf("is named %q, and %q is served under that name too", entry.Name, other)
		default:
			served[outcome.OutputKey(entry.Name)], graph.entries[entry.Name], graph.nodes[entry.Name] = entry.Name, entry, item
			declared = append(declared, entry.Name)
		}
	}
	for _, name := range declared {
		graph.place(name, nil)
	}
	if u.Registry = graph.order; served[outcome.OutputKey(TicketingAgent)] == "" {
		u.notef("agent_registry has no %s entry, so no run raises a ticket", TicketingAgent)
	}
}

func readEntry(item, agents node) Entry {
	if _, isMapping := item.value.(map[string]any); !isMapping {
		item.faultf("must be a mapping with a name and a module, not %.80s", value.JSON(item.value))
		return Entry{}
	}
	entry := Entry{Name: item.field("name").name()}
	item.about = entry.Name
	entry.Module = item.field("module").name()
	entry.Section = strings.ToUpper(cmp.Or(item.field("prompt_section").text(), entry.Name))
	for _, dependency := range item.field("depends_on").items() {
		if name := dependency.name(); name != "" && !slices.Contains(entry.DependsOn, name) {
			entry.DependsOn = append(entry.DependsOn, name)
		}
	}
	for _, severity := range item.field("severities").items() {
		level := outcome.Level(strings.ToUpper(severity.name()))
		if entry.Severities = append(entry.Severities, level); level.Rank() == 0 && level != "" {
			severity.faultf("must be LOW, MEDIUM, HIGH or CRITICAL, not %q", level)
		}
	}
	if len(entry.Severities) > 0 && outcome.OutputKey(entry.Name) == outcome.OutputKey(TicketingAgent) {
		item.faultf("cannot list severities: every route ends in a ticket")
	}
	if entry.Module == GenericModule {
		own := agents.field(entry.Name)
		entry.Instructions, entry.MaxTokens = own.field("instructions").text(), own.field("max_tokens").count(defaultMaxTokens)
	} else if entry.InPython() {
		agents.field(entry.Name).take()
	}
	return entry
}

// InPython reports whether the entry's module is not built in.
func (e Entry) InPython() bool {
	return !slices.Contains([]string{
		GenericModule, ModuleOf(PolicyAgent), ModuleOf(AnalysisAgent), ModuleOf(EvidenceAgent), ModuleOf(TicketingAgent),
	}, e.Module)
}

// graph orders entries as declared, with each one's dependencies pulled before it.
type graph struct {
	entries map[string]Entry
	nodes   map[string]node
	placed  map[string]bool
	order   []Entry
}

func (g *graph) place(name string, waiting []string) {
	if g.placed[name] {
		return
	}
	waiting = append(waiting, name)
	for _, dependency := range g.entries[name].DependsOn {
		_, known := g.entries[dependency]
		switch start := slices.Index(waiting, dependency); {
		case dependency == name:
			g.nodes[name].faultf("(%s) depends on itself", name)
		case !known:
			g.nodes[name].faultf("(%s) depends on %q, which is not in the registry", name, dependency)
		case start >= 0:
			g.nodes[name].faultf("(%s) closes a cycle: %s -> %s", name, strings.Join(waiting[start:], " -> "), dependency)
		default:
			g.place(dependency, waiting)
		}
	}
	g.placed[name], g.order = true, append(g.order, g.entries[name])
}
