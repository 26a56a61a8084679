package eval

import (
	"encoding/json/jsontext"
	"iter"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/mutate"
	"agentv/internal/eval/scenario"
	"agentv/internal/record"
	"agentv/internal/value"
)

// Job is one case, ready to be played.
type Job struct {
	head record.Head // which case it is
	row  map[string]any
	*stage
	// recording stands in for the agent when a case is only scored.
	recording *recording
}

// stage is what the cases of one scenario and mutation share.
type stage struct {
	script      *Script
	agent       agent.Agent
	recorded    jsontext.Value // the scenario as the record shows it
	credentials []string
	problem     error // why there is nothing to play
}

// Agents finds the agent that plays a scenario.
type Agents func(*scenario.Scenario) (agent.Agent, error)

// Jobs yields the cases of a plan whose ordinals are wanted.
func (c *Compiler) Jobs(plan *Plan, agents Agents, wanted func(ordinal int) bool) iter.Seq2[Job, error] {
	return func(yield func(Job, error) bool) {
		for part, err := range plan.Parts() {
			if err != nil {
				yield(Job{}, err)
				return
			}
			for job := range c.PartJobs(part, agents, wanted) {
				if !yield(job, nil) {
					return
				}
			}
		}
	}
}

// PartJobs yields the cases of one part whose ordinals are wanted.
func (c *Compiler) PartJobs(part *Part, agents Agents, wanted func(ordinal int) bool) iter.Seq[Job] {
	return func(yield func(Job) bool) {
		stages := make([]*stage, 1+len(part.Mutations))
		for i := range part.Cases() {
			if !wanted(part.First + i) {
				continue
			}
			variant, row := i/part.Attempts%len(stages), i/part.Attempts/len(stages)
			job := Job{head: record.Head{Ordinal: part.First + i, ScenarioID: part.ID, Source: part.Source, Attempt: i%part.Attempts + 1}}
			if variant > 0 {
				job.head.Mutation = string(part.Mutations[variant-1])
			}
			if len(part.Rows) > 0 {
				job.head.Row, job.row = part.FirstRow+row, part.Rows[row]
			}
			if stages[variant] == nil {
				stages[variant] = c.stage(part, mutate.Type(job.head.Mutation), agents)
			}
			if job.stage = stages[variant]; !yield(job) {
				return
			}
		}
	}
}

func (c *Compiler) stage(part *Part, mutation mutate.Type, agents Agents) *stage {
	if part.Invalid != "" {
		return &stage{problem: invalid(part.Invalid)}
	}
	s, err := scenario.Restore(part.Scenario, part.ID, part.Source)
	if err == nil && mutation != "" {
		mutated, _ := mutate.Tasks(s.Document.Value, mutation, part.Seed)
		s, err = scenario.Restore(value.JSON(mutated), part.ID, part.Source)
	}
	st := new(stage)
	if err == nil {
		st.recorded, st.credentials = maskedScenario(s)
		st.script, err = c.Compile(s)
	}
	if err == nil && agents != nil {
		st.agent, err = agents(s)
	}
	if err != nil {
		st.problem = invalid(err.Error())
	}
	return st
}

func invalid(cause string) error {
	return record.Faultf(record.Error, record.InfraSimulatorException, "invalid scenario: %s", cause)
}
