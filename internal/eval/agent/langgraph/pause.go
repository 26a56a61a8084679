package langgraph

import (
	"slices"
	"strings"

	"agentv/internal/eval/agent/framework"
	"agentv/internal/value"
)

// pause is an interrupted run. Of several interrupts it asks one; the others come again after the resume.
type pause struct {
	interrupt any // nil at a breakpoint, which asks nothing
	count     int
}

// add keeps the first interrupt by its text. Parallel nodes finish in any order, and scripted replies need one.
func (p *pause) add(interrupts list) {
	for _, interrupt := range interrupts {
		if p.count++; p.interrupt == nil || ask(interrupt) < ask(p.interrupt) {
			p.interrupt = interrupt
		}
	}
}

func (p *pause) question() string {
	if p.interrupt == nil {
		return "The graph stopped at a breakpoint. Continue?"
	}
	return ask(p.interrupt)
}

func ask(interrupt any) string {
	var questions []string
	for _, action := range reviewed(interrupt) {
		questions = append(questions, framework.Question(action))
	}
	if questions == nil {
		return framework.Question(framework.At[any](interrupt, "value"))
	}
	return strings.Join(questions, "\n")
}

// reviewed returns the tool calls for which LangChain's HumanInTheLoopMiddleware wants decisions.
func reviewed(interrupt any) list { return framework.At[list](interrupt, "value", "action_requests") }

// resume puts the reply into the request for a run. It is false if the reply must go as new input.
func (p *pause) resume(request object, reply string) bool {
	if p.interrupt == nil {
		return framework.Approves(reply) // a run with no input goes on from the breakpoint
	}
	resume := p.value(reply)
	if id := framework.At[string](p.interrupt, "id"); id != "" && p.count > 1 {
		resume = object{id: resume}
	}
	request["command"] = object{"resume": resume}
	return true
}

func (p *pause) value(reply string) any {
	parsed, _ := value.Parse([]byte(reply))
	_, isObject := parsed.(object)
	if actions := reviewed(p.interrupt); len(actions) > 0 && !isObject {
		decision := object{"type": "reject", "message": reply}
		if framework.Approves(reply) {
			decision = object{"type": "approve"}
		}
		return object{"decisions": slices.Repeat(list{decision}, len(actions))}
	}
	switch parsed.(type) {
	case object, list, bool:
		return parsed
	}
	return reply // digits too: they are more often an id than a number
}
