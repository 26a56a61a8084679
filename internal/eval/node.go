package eval

import (
	"context"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/expression"
	"agentv/internal/eval/scenario"
	"agentv/internal/eval/simuser"
	"agentv/internal/record"
	"agentv/internal/value"
)

// liveNode decides what each reply within one node leads to.
type liveNode struct {
	*dialogue
	index   int
	task    string
	payload any
	replies []string       // scripted, and not yet used
	user    *scenario.User // nil if there is none, or once its goal is met
	clock   clock
}

func (d *dialogue) openNode(ctx context.Context, index int) (n liveNode, err error) {
	node, step := &d.script.Nodes[index], &d.script.steps[index]
	n = liveNode{dialogue: d, index: index, clock: clock{limit: d.Timeout}}
	if node.Timeout > 0 {
		n.clock.limit = min(node.Timeout, d.Timeout)
	}
	names := d.templateNames(step)
	if n.task, err = step.task.RenderText(names); err != nil {
		return n, scenarioFault("task_description", err)
	}
	if n.payload, err = step.payload.Render(names); err != nil {
		return n, scenarioFault("input_payload", err)
	}
	if len(node.Replies) > 0 {
		if n.replies, err = renderTexts(step.replies, names); err != nil {
			return n, scenarioFault("hitl", err)
		}
	}
	if node.User != nil {
		err = n.castUser(ctx, step.user, names)
	}
	d.facts.Task = n.task
	return n, err
}

// templateNames are what a node's templates may use: the dataset's row and the state so far.
func (d *dialogue) templateNames(step *step) map[string]any {
	if step.task.IsLiteral() && step.payload.IsLiteral() && step.replies.IsLiteral() && step.user.IsLiteral() {
		return nil
	}
	names := map[string]any{"state": d.world.State()}
	if d.row != nil {
		names["row"] = d.row
	}
	return names
}

func renderTexts(list expression.Template, names map[string]any) ([]string, error) {
	rendered, err := list.Render(names)
	items, _ := rendered.([]any)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = value.Text(item)
	}
	return texts, err
}

func (n *liveNode) castUser(ctx context.Context, template expression.Template, names map[string]any) error {
	if n.Model == nil {
		return record.Faultf(record.Unscored, record.InfraSandboxFailure, "a simulated user needs a model; set JUDGE_PROVIDER and JUDGE_MODEL")
	}
	texts, err := renderTexts(template, names)
	if err != nil {
		return scenarioFault("user", err)
	}
	n.user = &scenario.User{Goal: texts[0], Persona: texts[1]}
	if n.task == "" && n.payload == nil {
		n.task, err = n.askUser(ctx)
	}
	return err
}

func (n *liveNode) outOfTurns() bool { return n.facts.Turns >= n.facts.MaxTurns }

func (n *liveNode) stalled() error {
	unmet := "the agent had not answered"
	if n.user != nil {
		unmet = "the user's goal was not met"
	}
	return record.Faultf(record.Fail, record.LogicStall, "the turns ran out: %s after %d", unmet, n.facts.Turns)
}

// next returns the turn that the last reply calls for, or nil if it ends the node.
func (n *liveNode) next(ctx context.Context, last *agent.Turn) (*agent.Turn, error) {
	switch reply := &n.facts.Reply; reply.Action {
	case record.FinalAnswer:
		return n.afterAnswer(ctx)
	case record.ActionError:
		return nil, nil
	case record.Pause:
		return n.afterPause(ctx, reply.Text)
	case record.Processing:
		last.Kind = agent.Again
		return last, nil
	case record.CallTool, record.CallMultipleTools:
		results := make([]agent.ToolResult, len(reply.Calls))
		for i, call := range reply.Calls {
			results[i] = n.world.Call(call)
		}
		return &agent.Turn{Kind: agent.ToolResults, Text: resultsText(reply.Action, results), Results: results}, nil
	default:
		return nil, record.Faultf(record.Error, record.ParityProtocolViolation, "the action %q is unknown", reply.Action)
	}
}

// resultsText is all that an agent which reads only task_description learns of its calls.
func resultsText(action record.Action, results []agent.ToolResult) string {
	if action == record.CallTool && len(results) == 1 {
		fields, _ := results[0].Result.(map[string]any)
		for _, key := range []string{"message", "content"} {
			if text, ok := fields[key].(string); ok && text != "" {
				return text
			}
		}
		return value.Text(results[0].Result)
	}
	values := make([]any, len(results))
	for i, result := range results {
		values[i] = result.Result
	}
	return "Tools returned: " + value.Text(values)
}

func (n *liveNode) afterAnswer(ctx context.Context) (*agent.Turn, error) {
	if n.user == nil {
		return nil, nil
	}
	words, err := n.askUser(ctx)
	if err != nil || words == "" {
		return nil, err
	}
	if n.user == nil && n.outOfTurns() {
		n.facts.MaxTurns++ // a user's last words may be the go-ahead, so the agent always hears them
	}
	return &agent.Turn{Kind: agent.UserMessage, Text: words}, nil
}

func (n *liveNode) askUser(ctx context.Context) (string, error) {
	turn, err := simuser.Next(ctx, n.Model, *n.user, n.facts.History, n.trace.Secrets)
	n.result.JudgeTokens.Add(turn.Tokens)
	if turn.Done {
		n.user = nil
	}
	return turn.Words, err
}

func (n *liveNode) afterPause(ctx context.Context, prompt string) (*agent.Turn, error) {
	n.trace.Add(record.Event{Kind: record.HITLPause, Text: prompt})
	resume := record.Event{Kind: record.HITLResume}
	switch {
	case len(n.replies) > 0:
		resume.Rule, resume.Text, n.replies = "script", n.replies[0], n.replies[1:]
	case n.script.sheet.Expects(n.index, record.Pause):
		return nil, nil
	case n.outOfTurns():
		return nil, n.stalled()
	default:
		text, err := n.ask(ctx, n.slots, Pause{
			RunID: n.Run.ID, Ordinal: n.head.Ordinal, Turn: n.result.Turns,
			Label: n.head.Label(), Node: n.script.Nodes[n.index].ID, Prompt: n.trace.Secrets.Mask(prompt),
		})
		if err != nil {
			return nil, unanswered(prompt, err)
		}
		resume.Rule, resume.Text = "person", text
	}
	n.trace.Add(resume)
	return &agent.Turn{Kind: agent.PauseReply, Text: resume.Text}, nil
}
