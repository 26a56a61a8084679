package eval

import (
	"context"
	"time"

	"agentv/internal/eval/agent"
	"agentv/internal/record"
)

// idleAgent ends every node at once, with no words and no calls.
type idleAgent struct{}

func (a idleAgent) Open(*agent.Case) agent.Conversation { return a }

func (idleAgent) Send(context.Context, agent.Turn) (agent.Reply, error) {
	return agent.Reply{Action: record.FinalAnswer, Raw: map[string]any{}, HTTPStatus: 200}, nil
}

// IdlePasses plays the script, with one row of its dataset, against an agent that does nothing. It stores nothing.
func (s *Script) IdlePasses(ctx context.Context, row map[string]any) bool {
	runner := &Runner{Secrets: new(record.Secrets), Timeout: time.Minute, MaxTurns: 20}
	result, _ := runner.play(ctx, Job{row: row, stage: &stage{script: s, agent: idleAgent{}}}, nil)
	return result.Verdict == record.Pass
}
