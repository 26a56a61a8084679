package eval

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"agentv/internal/eval/score"
	"agentv/internal/eval/world"
	"agentv/internal/record"
)

// play is one case in progress: its workflow, its checks and its verdict.
type play struct {
	*Runner
	Job
	slots  Slots
	result *record.Case
	trace  *record.Trace
	world  *world.World
	facts  score.Facts
	faults []*record.Fault
}

// performer brings about one node's part of a case: live, or from a recording.
type performer interface {
	// perform leaves in the play's facts the reply that ends the node. An error ends the case.
	perform(ctx context.Context, node int) error
	close()
}

func (r *Runner) play(ctx context.Context, job Job, slots Slots) (*record.Case, *record.Secrets) {
	p := &play{Runner: r, Job: job, slots: slots, trace: record.NewTrace(r.Secrets)}
	p.result = &record.Case{Head: job.head, Scenario: job.recorded, RowData: job.row}
	p.result.RunID, p.result.StartedAt = r.Run.ID, p.trace.Start.UTC()
	p.trace.Secrets.Add(job.credentials...)
	if err := p.playWorkflow(ctx); err != nil {
		p.fault(record.AsFault(err))
	}
	p.decide()
	p.result.Action, p.result.Answer = p.facts.Reply.Action, p.facts.Reply.Text
	p.result.JudgeTokens.Add(p.facts.Tokens)
	p.result.Events, p.result.DurationMS = p.trace.Events(), record.Milliseconds(time.Since(p.trace.Start))
	return p.result, p.trace.Secrets
}

func (p *play) playWorkflow(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("agentv itself failed on this case: %v\n%s", cause, debug.Stack())
		}
	}()
	if p.problem != nil {
		return p.problem
	}
	p.result.Industry, p.result.Tags = p.script.Industry, p.script.Tags
	if p.world, err = p.script.world.New(p.row, p.trace); err != nil {
		return err
	}
	p.facts = score.Facts{Row: p.row, Secrets: p.trace.Secrets}
	var actor performer
	if p.recording != nil {
		actor = &replay{play: p}
	} else {
		actor = newDialogue(ctx, p)
	}
	defer actor.close()

	reached := make([]bool, len(p.script.steps))
	for i, step := range p.script.steps {
		p.trace.Enter(p.script.Nodes[i].ID)
		if step.guarded && !reached[i] {
			p.trace.Add(record.Event{Kind: record.Note, Text: "skipped: no edge into this node holds"})
			continue
		}
		if goOn, err := p.playNode(ctx, actor, i); !goOn {
			return err
		}
		if err := p.followExits(step.exits, reached); err != nil {
			return err
		}
	}
	if len(p.script.Metrics) > 0 {
		p.trace.Enter("")
		p.facts.FirstCall = 0
		p.note(p.script.sheet.Whole(ctx, &p.facts))
	}
	return nil
}

// playNode reports whether the workflow goes on, which it does after a missed metric but not after a missed check.
func (p *play) playNode(ctx context.Context, actor performer, node int) (goOn bool, err error) {
	p.facts.FirstCall, p.facts.Turns, p.facts.LatencyMS = len(p.world.Calls()), 0, 0
	p.facts.MaxTurns = cmp.Or(p.script.Nodes[node].MaxTurns, p.script.MaxTurns, p.MaxTurns)
	err = actor.perform(ctx, node)
	if p.world.Broken() {
		return false, nil // the agent is not judged on what it made of a tool that could not run
	} else if err != nil {
		return false, err
	}
	if err := p.unexpected(node); err != nil {
		return false, err
	}
	p.facts.State, p.facts.Shared, p.facts.Calls = p.world.State(), p.world.Shared(), p.world.Calls()
	checks := p.script.sheet.Node(ctx, node, &p.facts)
	p.note(checks)
	if word := p.facts.Reply.UnknownStatus; word != "" {
		p.result.UnknownStatus = word
		p.doubtNegations(checks, word)
	}
	return !slices.ContainsFunc(checks, func(c record.Check) bool { return c.Verdict == record.Fail && c.Target != "" }), nil
}

func (p *play) note(checks []record.Check) {
	if len(checks) == 0 {
		return
	}
	if p.recording != nil {
		p.recording.doubt(checks, &p.facts.Reply)
	}
	indexes := make([]int, len(checks))
	for i := range checks {
		indexes[i] = len(p.result.Checks) + i
	}
	if p.result.Checks == nil {
		p.result.Checks = checks
	} else {
		p.result.Checks = append(p.result.Checks, checks...)
	}
	p.trace.Add(record.Event{Kind: record.Evaluation, Checks: indexes})
}

func (p *play) followExits(exits []exit, reached []bool) error {
	var names map[string]any
	for _, exit := range exits {
		holds := true
		if exit.condition != nil {
			if names == nil {
				names = p.conditionNames()
			}
			var err error
			if holds, err = exit.condition.Holds(names); err != nil {
				return scenarioFault(fmt.Sprintf("the condition %q", exit.source), err)
			}
		}
		reached[exit.to] = reached[exit.to] || holds
	}
	return nil
}

func (p *play) conditionNames() map[string]any {
	names := make(map[string]any, len(p.facts.State)+4)
	if p.row != nil {
		names["row"] = p.row
	}
	maps.Copy(names, p.facts.State)
	names["state"], names["message"], names["action"] = p.facts.State, p.facts.Reply.Text, string(p.facts.Reply.Action)
	return names
}

func scenarioFault(what string, err error) error {
	return record.Faultf(record.Unscored, record.InfraSimulatorException, "%s cannot be evaluated: %v", what, err)
}
