package crewai

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/value"
)

const (
	// earlyMisses is how often a new execution may be "not found".
	earlyMisses = 5
	// resumeGrace is how long an execution may go on showing the pause that was answered.
	resumeGrace = 5 * time.Second
)

type conversation struct {
	crew    *crew
	c       *agent.Case
	session *wire.Session
	sent    []any

	id     string // of the execution
	paused any    // its status, while it waits for a person
}

func (c *conversation) Send(ctx context.Context, turn agent.Turn) (agent.Reply, error) {
	answered := c.paused
	if c.paused = nil; turn.Kind == agent.Task && turn.Payload != nil {
		answered = nil
	}
	route, body, err := c.request(ctx, turn, answered)
	if err != nil {
		return agent.Reply{}, err
	}
	c.sent = append(c.sent, body)
	receipt, response, err := framework.Fetch(ctx, c.session, wire.Request{URL: c.crew.Join(route), Body: value.JSON(body), Key: turn.Key})
	if err != nil {
		return refusedOr(response, err)
	}
	if id := framework.At[string](receipt, "kickoff_id"); id != "" {
		c.id = id
	} else if answered == nil {
		return agent.Reply{}, wire.Malformed("%s gave no kickoff_id; is it a CrewAI deployment?", wire.Redact(response.URL))
	}
	return c.follow(ctx, answered)
}

func refusedOr(response *httpclient.Response, err error) (agent.Reply, error) {
	if response != nil && wire.StatusFault(response) != nil {
		return framework.Refusal(response), nil
	}
	return agent.Reply{}, err
}

func (c *conversation) request(ctx context.Context, turn agent.Turn, answered any) (route string, body object, err error) {
	if answered == nil {
		required, err := c.crew.Result(ctx, c.session)
		if err != nil {
			return "", nil, err
		}
		body, err = c.crew.kickoffBody(c.c, turn, *required)
		return "kickoff", body, err
	}
	task := cmp.Or(framework.At[string](answered, "task_id"), framework.At[string](answered, "current_task"),
		framework.At[string](answered, "last_executed_task", "task_id"))
	if task == "" {
		return "", nil, record.Faultf(record.Unscored, record.SecurityIdentityHITLFailure,
			"the crew paused, and the reply has nowhere to go: its status has no task_id or current_task")
	}
	return "resume", object{"execution_id": c.id, "task_id": task, "human_feedback": turn.Text, "is_approve": framework.Approves(turn.Text)}, nil
}

func (c *conversation) follow(ctx context.Context, answered any) (agent.Reply, error) {
	pacer, started := wire.NewPacer(), time.Now()
	for polls := 0; ; polls++ {
		status, response, err := c.status(ctx)
		word, action := "", record.Processing
		if err == nil {
			word, action, err = c.read(status)
		} else if response != nil && response.Status == http.StatusNotFound && polls < earlyMisses {
			err = nil
		}
		if err != nil {
			return refusedOr(response, err)
		}
		if !value.Equal(status, answered) || time.Since(started) > resumeGrace {
			if answered = nil; action != record.Processing {
				return c.conclude(agent.Reply{
					Action: action, Rule: fmt.Sprintf("the execution is %q", word), Raw: status, RawRecorded: true, HTTPStatus: response.Status,
				})
			}
		}
		if err := pacer.Wait(ctx, response.Header); err != nil {
			return agent.Reply{}, stalled(err, word)
		}
	}
}

func stalled(err error, word string) error {
	if _, known := rest.StatusAction(word); !known && word != "" {
		return fmt.Errorf(`%w; no rule knows its status %q: if that is its end, add "overrides": {%[2]q: "final_answer"} to the routing entry`, err, word)
	}
	return fmt.Errorf("%w; its last status was %q", err, word)
}

// status also tries the route that older versions of the API document.
func (c *conversation) status(ctx context.Context) (any, *httpclient.Response, error) {
	status, response, err := framework.Fetch(ctx, c.session, framework.Poll(c.crew.Join("status", c.id)))
	if response != nil && response.Status == http.StatusNotFound {
		if older, found, err := framework.Fetch(ctx, c.session, framework.Poll(c.crew.Join(c.id, "status"))); err == nil {
			return older, found, nil
		}
	}
	return status, response, err
}

// read prefers "state", since a deployment that sends both keeps prose in "status".
func (c *conversation) read(status any) (word string, action record.Action, err error) {
	if word = cmp.Or(framework.At[string](status, "state"), framework.At[string](status, "status")); word == "" {
		return "", "", wire.Malformed("the status of execution %s has neither a state nor a status", c.id)
	}
	if action, err = rest.Override(word, c.c.Metadata, c.crew.Options); action == "" {
		action, _ = rest.StatusAction(word)
	}
	return word, action, err
}

func (c *conversation) conclude(reply agent.Reply) (agent.Reply, error) {
	status := framework.At[object](reply.Raw)
	answer, failure := firstOf(status, "result", "result_json"), firstOf(status, "error")
	complains := failure != "" && failure != false
	if reply.Action == record.FinalAnswer && (status["success"] == false || (complains && answer == "")) {
		reply.Action, reply.Rule = record.ActionError, reply.Rule+", but reports failure"
	}
	switch reply.Action {
	case record.Pause:
		c.paused = status
		reply.Text = framework.Question(firstOf(status, "question", "prompt", "task_output", "message", "status", "state"))
		return reply, nil
	case record.ActionError:
		reply.Text = value.Text(firstOf(status, "error", "message", "result", "status", "state"))
		return reply, nil
	}
	for _, task := range framework.At[[]any](status, "result", "tasks") {
		seconds, _ := value.Float(framework.At[any](task, "execution_time"))
		c.c.Trace.Add(record.Event{
			Kind: record.Step, Name: cmp.Or(framework.At[string](task, "task_id"), framework.At[string](task, "agent")),
			Text: framework.At[string](task, "output"), DurationMS: seconds * 1000,
		})
	}
	if complains {
		reply.UnknownStatus = "finished, with error"
	} else if answer == "" && status["result"] == nil {
		reply.UnknownStatus = framework.NoAnswer
	}
	if result, isObject := answer.(object); isObject && (result["tasks"] != nil || result["tasks_output"] != nil || result["output"] != nil) {
		answer = firstOf(result, "output", "raw") // what single tasks said is not the crew's answer
	}
	reply.Text, reply.Values = rest.Present(answer, c.sent...)
	reply.Tokens = rest.Usage(object{"usage": firstOf(status, "usage_metrics", "token_usage", "usage")})
	return c.crew.Finish(reply, c.c, c.sent)
}

// firstOf returns the first of these fields that is set, else "".
func firstOf(fields object, keys ...string) any {
	for _, key := range keys {
		if v := fields[key]; v != nil && v != "" {
			return v
		}
	}
	return ""
}
