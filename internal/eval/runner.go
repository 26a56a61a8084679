package eval

import (
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"agentv/internal/eval/agent"
	"agentv/internal/llm"
	"agentv/internal/record"
	"agentv/internal/record/store"
)

// Runner plays the cases of one run.
type Runner struct {
	Run     record.Run
	Secrets *record.Secrets

	// Pace, if set, is called before every turn and returns when the agent may be sent another.
	Pace     func(context.Context) error
	Timeout  time.Duration // for each node, counting only the agent's time
	MaxTurns int           // for each node, unless the scenario has its own

	Model  *llm.Client // plays simulated users; may be nil
	Pauses Pauses      // answers the pauses that the script does not; may be nil
	Tools  ToolServer  // may be nil

	waiting     atomic.Int64
	encoding    sync.Mutex
	longReplies atomic.Int64 // waiting to be encoded
}

const (
	longReply      = 64 << 10
	maxLongReplies = 4
)

// Slots bound how many cases play at once.
type Slots interface {
	Take()
	Free()
}

type countedSlots chan struct{}

func (s countedSlots) Take() { s <- struct{}{} }
func (s countedSlots) Free() { <-s }

// NewSlots returns room for n cases.
func NewSlots(n int) Slots { return make(countedSlots, n) }

// Pause is an agent's question to a person.
type Pause struct {
	RunID   string
	Ordinal int
	Turn    int // within the case; with the two above it names this pause, also after a resume
	Label   string
	Node    string
	Prompt  string // with secrets masked
}

// Pauses brings pauses to a person.
type Pauses interface {
	// Reply waits for the person's words. An error leaves the case unscored, with that error as the cause.
	Reply(ctx context.Context, pause Pause) (string, error)
}

// ToolServer lets an agent call a case's tools by itself.
type ToolServer interface {
	Serve(tools []agent.Tool, call func(agent.ToolCall) agent.ToolResult) (url string, stop func(), err error)
}

// Outcome is a finished case, masked and encoded.
type Outcome struct {
	store.Case
	Label         string
	Reason        string
	UnknownStatus string // as in record.Head
	Repeat        bool   // a later attempt or a mutation of a scenario
}

// NewOutcome joins a stored case with what is shown of it.
func NewOutcome(head *record.Head, stored store.Case, secrets *record.Secrets) Outcome {
	return Outcome{
		Case: stored, Label: secrets.Mask(head.Label()), Reason: secrets.Mask(head.Reason),
		UnknownStatus: secrets.Mask(head.UnknownStatus), Repeat: head.Attempt > 1 || head.Mutation != "",
	}
}

// Play plays the jobs and hands each outcome to keep, from several goroutines.
// When ctx ends, the cases that it cut short are dropped, so that a resume plays them.
// It returns the first error from jobs or keep, else that of ctx.
func (r *Runner) Play(ctx context.Context, jobs iter.Seq2[Job, error], slots Slots, keep func(Outcome) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	idle := make(chan Job)
	var players sync.WaitGroup
	// A goroutine goes on to further jobs, because growing a new stack costs as much as a check.
	player := func(job Job) {
		for more := true; more; job, more = <-idle {
			if err := r.finish(ctx, job, slots, keep); err != nil {
				stop(err)
			}
			slots.Free()
		}
	}
	for job, err := range jobs {
		if err != nil {
			stop(err)
			break
		}
		if slots.Take(); ctx.Err() != nil {
			slots.Free()
			break
		}
		for r.longReplies.Load() > maxLongReplies { // more cases would only pile up behind them
			time.Sleep(time.Millisecond)
		}
		select {
		case idle <- job:
		default:
			players.Go(func() { player(job) })
		}
	}
	close(idle)
	players.Wait()
	return context.Cause(ctx)
}

func (r *Runner) finish(ctx context.Context, job Job, slots Slots, keep func(Outcome) error) error {
	c, secrets := r.play(ctx, job, slots)
	if ctx.Err() != nil && c.Verdict != record.Pass && c.Verdict != record.Fail {
		return nil
	}
	// Encoding triples a reply until its record is queued, so long ones take turns. The store is slower than one encoder.
	if len(c.Answer) > longReply {
		r.longReplies.Add(1)
		defer r.longReplies.Add(-1)
		r.encoding.Lock()
		defer r.encoding.Unlock()
	}
	stored, err := store.NewCase(c, secrets)
	if err != nil {
		// The verdict cannot stand without its evidence, but the run can go on.
		c = &record.Case{Head: job.head}
		c.RunID, c.Verdict, c.FailureCode, c.Reason = r.Run.ID, record.Error, record.UnknownFailure, err.Error()
		if stored, err = store.NewCase(c, secrets); err != nil {
			return err
		}
	}
	return keep(NewOutcome(&c.Head, stored, secrets))
}

// maxWaiting bounds the paused cases that are held in memory beside the running ones.
const maxWaiting = 1000

// ask frees the case's slot while a person thinks.
func (r *Runner) ask(ctx context.Context, slots Slots, pause Pause) (string, error) {
	if r.Pauses == nil {
		return "", errors.New("script a reply under the node's hitl, or expect the pause with a check on action")
	}
	defer r.waiting.Add(-1)
	if r.waiting.Add(1) <= maxWaiting {
		slots.Free()
		defer slots.Take()
	}
	return r.Pauses.Reply(ctx, pause)
}
