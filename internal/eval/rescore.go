package eval

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"agentv/internal/eval/mutate"
	"agentv/internal/eval/scenario"
	"agentv/internal/record"
	"agentv/internal/value"
)

// Rescorer judges what an agent did earlier by a plan's scenarios, without calling it.
type Rescorer struct {
	compiler *Compiler
	parts    map[string][]*Part // by scenario id, in the plan's order
	used     map[string]bool

	// Cases of one scenario come together, so one compiled stage at a time is enough.
	lastPart     *Part
	lastMutation string
	lastStage    *stage
}

// NewRescorer holds the plan's scenarios in memory.
func NewRescorer(compiler *Compiler, plan *Plan) (*Rescorer, error) {
	r := &Rescorer{compiler: compiler, parts: map[string][]*Part{}, used: map[string]bool{}}
	for part, err := range plan.Parts() {
		if err != nil {
			return nil, err
		}
		r.parts[part.ID] = append(r.parts[part.ID], part)
	}
	return r, nil
}

// Unused lists the scenarios that nothing was scored against.
func (r *Rescorer) Unused() []string {
	var ids []string
	for id := range r.parts {
		if !r.used[id] {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// job finds the scenario and the row for a case. Where an id is repeated, its file decides.
func (r *Rescorer) job(head record.Head) Job {
	r.used[head.ScenarioID] = true
	parts := slices.DeleteFunc(slices.Clone(r.parts[head.ScenarioID]), func(part *Part) bool {
		return part.Invalid == "" && (head.Row < part.FirstRow || head.Row >= part.FirstRow+max(len(part.Rows), 1))
	})
	if same := slices.IndexFunc(parts, func(part *Part) bool { return part.Source == head.Source }); same >= 0 {
		parts = parts[same : same+1]
	}
	job := Job{head: head}
	if len(parts) != 1 {
		job.stage = &stage{problem: record.Faultf(record.Error, record.InfraSimulatorException, "%s", r.mismatch(head, len(parts)))}
		return job
	}
	part := parts[0]
	if part != r.lastPart || head.Mutation != r.lastMutation {
		r.lastPart, r.lastMutation, r.lastStage = part, head.Mutation, r.compiler.stage(part, mutate.Type(head.Mutation), nil)
	}
	job.stage, job.head.Source = r.lastStage, part.Source
	if len(part.Rows) > 0 {
		job.row = part.Rows[head.Row-part.FirstRow]
	}
	return job
}

func (r *Rescorer) mismatch(head record.Head, matches int) string {
	switch {
	case matches > 1:
		return fmt.Sprintf("%d scenarios have the id %q; give each its own", matches, head.ScenarioID)
	case len(r.parts[head.ScenarioID]) == 0:
		return fmt.Sprintf("no scenario has the id %q", head.ScenarioID)
	case head.Row == 0:
		return fmt.Sprintf(`the scenario %q has a dataset, so the case needs a "row", counted from 1`, head.ScenarioID)
	}
	return fmt.Sprintf("the scenario %q has no row %d", head.ScenarioID, head.Row)
}

// StoredJobs yields a job for each case of a stored run.
func (r *Rescorer) StoredJobs(ctx context.Context, run record.Stored) iter.Seq2[Job, error] {
	return func(yield func(Job, error) bool) {
		ordinal := 0
		for c, err := range run.Cases(ctx) {
			if err != nil {
				yield(Job{}, err)
				return
			}
			job := r.job(record.Head{
				Ordinal: ordinal, ScenarioID: c.ScenarioID, Source: c.Source, Attempt: c.Attempt, Row: c.Row,
				Mutation: c.Mutation, AgentTokens: c.AgentTokens,
			})
			if job.problem == nil {
				job.recording = storedRecording(run.Run, c, job)
			}
			if ordinal++; !yield(job, nil) {
				return
			}
		}
	}
}

// storedRecording leaves out the nodes whose task has changed: their answers are to another question.
func storedRecording(run record.Run, c *record.Case, job Job) *recording {
	r := &recording{nodes: make([][]record.Event, len(job.script.Nodes)), transcript: run.Agent == TranscriptAgent}
	then, err := scenario.Restore(c.Scenario, c.ScenarioID, c.Source)
	if err != nil {
		return r
	}
	// Ids may repeat, so the nth node with an id is matched with the nth play of that id.
	asked, played := map[string][]*scenario.Node{}, playsByNode(c.Events)
	for i := range then.Nodes {
		asked[then.Nodes[i].ID] = append(asked[then.Nodes[i].ID], &then.Nodes[i])
	}
	met := map[string]int{}
	for i, now := range job.script.Nodes {
		nth := met[now.ID]
		met[now.ID]++
		if nth < min(len(asked[now.ID]), len(played[now.ID])) && sameQuestion(c, asked[now.ID][nth], &now, job.row) {
			r.nodes[i] = played[now.ID][nth]
		}
	}
	return r
}

func playsByNode(events []record.Event) map[string][][]record.Event {
	plays := map[string][][]record.Event{}
	start := 0
	for end := 1; end <= len(events); end++ {
		if end == len(events) || events[end].Node != events[start].Node || (events[end].Kind == record.AgentRequest && events[end].Turn == 1) {
			plays[events[start].Node] = append(plays[events[start].Node], events[start:end])
			start = end
		}
	}
	return plays
}

func sameQuestion(c *record.Case, then, now *scenario.Node, row map[string]any) bool {
	before, after := []any{then.Task, then.Payload}, []any{now.Task, now.Payload}
	for i := range min(len(then.Replies), len(now.Replies)) {
		before, after = append(before, then.Replies[i]), append(after, now.Replies[i])
	}
	question := value.Text(after)
	if c.Mutation != "" {
		before, after = nil, nil // a mutated task depends on a seed that the record does not hold
	}
	for column, cell := range c.RowData {
		if strings.Contains(question, column) {
			before, after = append(before, cell), append(after, row[column])
		}
	}
	return value.Equal(before, after) || strings.Contains(value.Text(before), record.Masked)
}
