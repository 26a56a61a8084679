package view

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"agentv/internal/insight/explain"
	"agentv/internal/record"
)

// Step is a row of a timeline: an event, a request with its response, or a fold of polls.
type Step struct {
	*record.Event
	Anchor  string
	Heading string // the node that starts here
	Label   string
	Title   string
	Mark    string // "trigger", "chain" or nothing
	Failed  bool
	Content Excerpt
	Raw     Excerpt // an agent's reply that no exchange holds

	Exchange *Exchange
	Folded   []Step
}

// Exchange is an HTTP request and, if the record has one, its response.
type Exchange struct {
	Request, Response *Message
	Curl              Curl
}

// Message is one half of an exchange.
type Message struct {
	*record.Event
	Anchor      string
	HeaderLines Excerpt
	Content     Excerpt
}

const pollLabel = "Poll"

func (c *Case) steps() (steps []Step) {
	node, exchanges := "", 0
	for seq := c.From; seq < c.To; seq++ {
		e := &c.Events[seq]
		step := c.step(seq)
		if e.Node != node {
			node, step.Heading = e.Node, e.Node
		}
		switch e.Kind {
		case record.AgentRequest:
			exchanges = 0
		case record.HTTPRequest:
			if exchanges++; exchanges > 1 && e.Method == http.MethodGet {
				step.Label = pollLabel
			}
			step.Exchange = &Exchange{Request: c.message(seq), Curl: NewCurl(e)}
			if next := seq + 1; next < len(c.Events) && c.Events[next].Kind == record.HTTPResponse {
				seq = next
				step.answer(c.message(seq), c.mark(seq))
			}
		case record.HTTPResponse:
			step.Exchange = new(Exchange)
			step.answer(c.message(seq), "")
		}
		steps = append(steps, step)
	}
	return steps
}

func (s *Step) answer(response *Message, mark string) {
	s.Exchange.Response, s.Failed = response, response.Error != "" || response.Status >= http.StatusBadRequest
	if s.Mark == "" || mark == "trigger" {
		s.Mark = mark
	}
}

func (c *Case) mark(seq int) string {
	switch {
	case c.Verdict == record.Pass:
	case seq == c.Analysis.Index:
		return "trigger"
	case slices.ContainsFunc(c.Analysis.CausalChain, func(link explain.Link) bool { return link.Seq == seq }):
		return "chain"
	}
	return ""
}

func (c *Case) step(seq int) Step {
	e := &c.Events[seq]
	s := Step{Event: e, Anchor: c.Anchor(seq), Mark: c.mark(seq), Failed: e.Error != "", Content: Show(e.Text)}
	switch e.Kind {
	case record.AgentRequest:
		if s.Label = "User"; e.Text == "" {
			s.Label, s.Title = "Turn", explain.Describe(c.Case, seq)
		}
	case record.AgentResponse:
		if s.Label = "Agent"; e.Result != nil {
			s.Raw = Show(e.Result).from(c.Record())
		}
	case record.HTTPRequest, record.HTTPResponse:
		s.Label, s.Content = "HTTP", Excerpt{}
	case record.ToolCall:
		s.Label, s.Title, s.Content = "Call", e.Tool, Show(e.Arguments)
	case record.ToolResult:
		if s.Label, s.Title = "Result", e.Tool; e.Error == "" {
			s.Content = Show(e.Result)
		}
	case record.WorldStateChange:
		s.Label, s.Title, s.Content = "State", e.Path, Show(e.Value)
	case record.HITLPause:
		s.Label = "Pause"
	case record.HITLResume:
		s.Label = "Reply"
	case record.Evaluation:
		s.Label = "Checks"
		s.Title, s.Failed = c.judged(e.Checks)
	case record.Step:
		s.Label, s.Title = "Step", e.Name
	case record.ErrorEvent:
		s.Label, s.Title = "Error", e.Name
	default:
		s.Label = "Note"
	}
	s.Content.Link = c.Record()
	return s
}

func (c *Case) judged(checks []int) (text string, missed bool) {
	held := 0
	for _, i := range checks {
		if i >= 0 && i < len(c.Checks) && c.Checks[i].Verdict == record.Pass {
			held++
		}
	}
	return fmt.Sprintf("%d of %d held", held, len(checks)), held < len(checks)
}

func (c *Case) message(seq int) *Message {
	e := &c.Events[seq]
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		lines = append(lines, name+": "+e.Headers[name])
	}
	m := &Message{Event: e, Anchor: c.Anchor(seq), HeaderLines: Show(strings.Join(lines, "\n")).from(c.Record()), Content: Show(e.Text)}
	if e.Body != nil {
		m.Content = Show(e.Body)
	}
	if c.Link != "" {
		m.Content.Link = fmt.Sprintf("%s/body/%d", c.Link, seq)
	}
	return m
}

// foldPolls keeps the first and last of a series of polls in sight, with any that failed or is marked.
func foldPolls(steps []Step) (folded []Step) {
	isPoll := func(i int) bool { return i >= 0 && i < len(steps) && steps[i].Label == pollLabel }
	for i := 0; i < len(steps); i++ {
		end := i
		for isPoll(end-1) && isPoll(end) && isPoll(end+1) && steps[end].Mark == "" && !steps[end].Failed {
			end++
		}
		if end-i < 2 {
			folded = append(folded, steps[i])
			continue
		}
		folded = append(folded, Step{Event: steps[i].Event, Label: pollLabel, Folded: steps[i:end]})
		i = end - 1
	}
	return folded
}
