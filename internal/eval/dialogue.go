package eval

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"uuid"

	"agentv/internal/eval/agent"
	"agentv/internal/record"
	"agentv/internal/value"
)

// dialogue is a case's turns with a live agent.
type dialogue struct {
	*play
	conversation agent.Conversation
	stopTools    func()
}

func newDialogue(ctx context.Context, p *play) *dialogue {
	if preparer, ok := p.agent.(agent.Preparer); ok {
		preparer.Prepare(ctx)
	}
	d := &dialogue{play: p}
	c := &agent.Case{
		SessionID: d.derivedID(0), Metadata: p.script.Metadata, SystemPrompt: p.script.SystemPrompt,
		Tools: p.script.world.Tools(), Trace: p.trace,
	}
	if p.Tools != nil && len(c.Tools) > 0 {
		c.MCPURL = sync.OnceValues(func() (url string, err error) {
			url, d.stopTools, err = p.Tools.Serve(c.Tools, p.world.Call)
			return url, err
		})
	}
	d.conversation = p.agent.Open(c)
	return d
}

func (d *dialogue) close() {
	if closer, ok := d.conversation.(io.Closer); ok {
		closer.Close()
	}
	if d.stopTools != nil {
		d.stopTools()
	}
}

// derivedID is the session's id for turn 0 and the idempotency key for later ones. A resume derives the same.
func (d *dialogue) derivedID(turn int) string {
	seed := binary.BigEndian.AppendUint64(append(make([]byte, 0, 64), d.Run.Nonce...), uint64(d.head.Ordinal))
	digest := sha256.Sum256(binary.BigEndian.AppendUint64(seed, uint64(turn)))
	id := uuid.UUID(digest[:16])
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // agents that validate a UUID expect version 4
	return id.String()
}

func (d *dialogue) perform(ctx context.Context, index int) error {
	n, err := d.openNode(ctx, index)
	if err != nil {
		return err
	}
	for turn := (&agent.Turn{Kind: agent.Task, Text: n.task}); turn != nil && !d.world.Broken(); {
		if n.outOfTurns() {
			return n.stalled()
		}
		turn.Payload = n.payload
		if err := d.send(ctx, turn, &n.clock); err != nil {
			return err
		}
		if turn, err = n.next(ctx, turn); err != nil {
			return err
		}
	}
	return nil
}

// clock is the time that a node's agent has left.
type clock struct{ limit, used time.Duration }

func (d *dialogue) send(ctx context.Context, turn *agent.Turn, budget *clock) error {
	if d.Pace != nil {
		if err := d.Pace(ctx); err != nil {
			return err
		}
	}
	d.facts.Turns++
	d.result.Turns++
	turn.Key = d.derivedID(d.result.Turns)
	request := record.Event{Kind: record.AgentRequest, Turn: d.facts.Turns, Text: turn.Text}
	said := agent.Message{Role: "user", Content: turn.Text}
	if len(turn.Results) > 0 {
		request.Text, said = "", agent.Message{Role: "tool", Results: turn.Results}
	}
	if turn.Kind != agent.Again {
		turn.History = slices.Clip(d.facts.History)
		d.facts.History = append(d.facts.History, said)
	}
	d.trace.Add(request)

	callsBefore := len(d.world.Calls())
	turnCtx, cancel := context.WithTimeout(ctx, budget.limit-budget.used)
	defer cancel()
	start := time.Now()
	reply, err := d.conversation.Send(turnCtx, *turn)
	took := time.Since(start)
	budget.used += took
	d.countLatency(record.Milliseconds(took))
	if err != nil {
		if _, explained := errors.AsType[*record.Fault](err); !explained && turnCtx.Err() != nil {
			return record.Faultf(record.Error, record.InfraTimeout, "no answer within %s", budget.limit)
		}
		return err
	}
	d.report(reply.Reported, d.world.Calls()[callsBefore:])
	d.trace.Add(responseEvent(&reply, d.facts.Turns, took))
	d.hear(reply)
	return nil
}

func (p *play) countLatency(milliseconds float64) {
	p.facts.LatencyMS += milliseconds
	p.result.LatencyMS = record.Milliseconds(time.Duration((p.result.LatencyMS + milliseconds) * float64(time.Millisecond)))
}

// hear takes a reply into the facts that the checks will see.
func (p *play) hear(reply agent.Reply) {
	p.facts.Reply = reply
	p.result.AgentTokens.Add(reply.Tokens)
	if reply.Action != record.Processing {
		p.facts.History = append(p.facts.History, agent.Message{Role: "assistant", Content: reply.Text, Calls: reply.Calls})
	}
}

// report records the calls that the agent says it made, except those that the world saw it make.
func (d *dialogue) report(reported, observed []record.Call) {
	observed = slices.Clone(observed)
	for _, call := range reported {
		seen := slices.IndexFunc(observed, func(o record.Call) bool {
			// A framework may put the server's name before the tool's.
			return (call.Name == o.Name || strings.HasSuffix(call.Name, "_"+o.Name)) && value.Equal(o.Arguments, call.Arguments)
		})
		if seen < 0 {
			d.world.Report(call)
		} else {
			observed = slices.Delete(observed, seen, seen+1)
		}
	}
}
