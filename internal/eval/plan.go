package eval

import (
	"context"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"hash"
	"iter"
	"strings"

	"agentv/internal/eval/mutate"
	"agentv/internal/eval/scenario"
	"agentv/internal/value"
)

// MaxCases bounds a run.
const MaxCases = 100_000_000

// rowsPerPart keeps a part small while its scenario is compiled seldom.
const rowsPerPart = 256

// Part is a piece of a plan that needs no file: one scenario with some of its dataset's rows.
// Its cases have consecutive ordinals: by row, then mutation, then attempt.
type Part struct {
	First     int              `json:"first"`
	ID        string           `json:"id"`
	Source    string           `json:"source"`
	Invalid   string           `json:"invalid,omitzero"` // why the scenario cannot be played
	Attempts  int              `json:"attempts"`
	Mutations []mutate.Type    `json:"mutations,omitempty"`
	Seed      uint64           `json:"seed,omitzero"`
	FirstRow  int              `json:"first_row,omitzero"`
	Rows      []map[string]any `json:"rows,omitempty"`
	Scenario  jsontext.Value   `json:"scenario,omitzero"`
}

// Cases is how many cases the part holds.
func (p *Part) Cases() int { return max(len(p.Rows), 1) * (1 + len(p.Mutations)) * p.Attempts }

// Around returns the part with only the rows that the ordinals from first to last need.
func (p *Part) Around(first, last int) Part {
	cut := *p
	if len(p.Rows) > 0 {
		perRow := p.Cases() / len(p.Rows)
		from, to := max(first-p.First, 0)/perRow, min((last-p.First)/perRow+1, len(p.Rows))
		cut.First, cut.FirstRow, cut.Rows = p.First+from*perRow, p.FirstRow+from, p.Rows[from:to]
	}
	return cut
}

// PlanOptions say which cases a scenario gives.
type PlanOptions struct {
	Attempts  int
	Limit     int // of scenarios, counting each row of a dataset as one; 0 for all
	Mutations []mutate.Type
	Seed      uint64
	// Admit sees each scenario that compiles. An error makes it invalid, unless it is a *Refusal.
	Admit  func(*scenario.Scenario) error
	Notify func(text string)
	// Reword gives the text that is stored and shown for why a scenario is invalid.
	Reword func(cause string) string
}

// Refusal is an error from Admit that ends the planning.
type Refusal struct{ error }

// Refuse wraps err in a *Refusal.
func Refuse(err error) error { return &Refusal{err} }

// Plan fixes a run's cases before any is played, so that files may change during the run.
type Plan struct {
	Cases int

	options  PlanOptions
	spool    *spool
	digest   hash.Hash
	taken    int // scenarios and rows, against the limit
	valid    int
	problems []string // of the first few invalid scenarios
	inert    map[mutate.Type]int
}

const problemsNamed = 10

// NewPlan reads every scenario once. It fails if none is valid.
func NewPlan(ctx context.Context, compiler *Compiler, entries iter.Seq[scenario.Entry], options PlanOptions) (*Plan, error) {
	spool, err := newSpool()
	if err != nil {
		return nil, err
	}
	p := &Plan{options: options, spool: spool, digest: sha256.New(), inert: map[mutate.Type]int{}}
	for entry := range entries {
		if err = errors.Join(ctx.Err(), p.addEntry(compiler, entry)); err != nil || p.full() {
			break
		}
	}
	if err == nil && p.valid == 0 {
		err = errors.New(strings.Join(append([]string{"no valid scenario to run"}, p.problems...), "\n  "))
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	for _, kind := range options.Mutations {
		if count := p.inert[kind]; count > 0 {
			options.Notify(fmt.Sprintf("%s can change nothing in %d of the %d scenarios, which get no such case", kind, count, p.valid))
		}
	}
	return p, nil
}

func (p *Plan) full() bool { return p.options.Limit > 0 && p.taken >= p.options.Limit }

func (p *Plan) addEntry(compiler *Compiler, entry scenario.Entry) error {
	if entry.Skipped {
		p.options.Notify("skipped " + entry.Source + ", which has no workflow")
		return nil
	}
	problem := entry.Err
	if problem == nil {
		problem = p.check(compiler, entry.Scenario)
	}
	if refusal, ok := errors.AsType[*Refusal](problem); ok {
		return refusal.error
	}
	if problem != nil {
		cause := p.options.Reword(problem.Error())
		if len(p.problems) < problemsNamed {
			p.problems = append(p.problems, cause)
		}
		return p.add(Part{ID: entry.ID, Source: entry.Source, Invalid: cause, Attempts: 1})
	}
	p.valid++
	return p.addScenario(entry.Scenario)
}

// check reads the whole dataset first: a fault in its last row must not leave the earlier rows standing for all.
func (p *Plan) check(compiler *Compiler, s *scenario.Scenario) error {
	if _, err := compiler.Compile(s); err != nil {
		return err
	}
	if s.Dataset != "" {
		for _, err := range s.Rows() {
			if err != nil {
				return err
			}
		}
	}
	return p.options.Admit(s)
}

func (p *Plan) addScenario(s *scenario.Scenario) error {
	part := Part{ID: s.ID, Source: s.Source, Attempts: p.options.Attempts, Scenario: s.JSON()}
	for _, kind := range p.options.Mutations {
		if _, changed := mutate.Tasks(s.Document.Value, kind, p.options.Seed); changed {
			part.Mutations, part.Seed = append(part.Mutations, kind), p.options.Seed
		} else {
			p.inert[kind]++
		}
	}
	if s.Dataset == "" {
		return p.add(part)
	}
	part.FirstRow = 1
	for row, err := range s.Rows() {
		if err != nil {
			return err
		}
		if len(part.Rows) == rowsPerPart {
			if err := p.add(part); err != nil {
				return err
			}
			part.FirstRow, part.Rows = part.FirstRow+rowsPerPart, nil
		}
		if part.Rows = append(part.Rows, row); p.taken+len(part.Rows) == p.options.Limit {
			break
		}
	}
	return p.add(part)
}

func (p *Plan) add(part Part) error {
	part.First = p.Cases
	if part.Attempts > MaxCases || p.Cases+part.Cases() > MaxCases {
		return fmt.Errorf("the run would pass the limit of %d cases", MaxCases)
	}
	encoded, err := json.Marshal(&part, value.Encoding)
	if err != nil {
		return fmt.Errorf("%s: %w", part.Source, err)
	}
	p.spool.add(encoded)
	p.digest.Write(encoded)
	p.Cases += part.Cases()
	p.taken += max(len(part.Rows), 1)
	return nil
}

// Digest changes whenever a case would.
func (p *Plan) Digest() []byte { return p.digest.Sum(nil) }

// Parts yields the plan in order. The first error ends it.
func (p *Plan) Parts() iter.Seq2[*Part, error] {
	return func(yield func(*Part, error) bool) {
		for encoded, err := range p.spool.from(0) {
			part := new(Part)
			if err == nil {
				err = json.Unmarshal(encoded, part, value.Decoding)
			}
			if !yield(part, err) || err != nil {
				return
			}
		}
	}
}

// Close removes the plan's scratch file.
func (p *Plan) Close() { p.spool.close() }
