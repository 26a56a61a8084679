package stats

import (
	"encoding/json/jsontext"
	"fmt"
	"strconv"

	"agentv/internal/record"
)

// Subject is what the attempts of a run repeat. Files may share an id, so the source is part of it.
type Subject struct {
	ScenarioID string `json:"scenario_id"`
	Source     string `json:"source,omitzero"`
	Row        int    `json:"row,omitzero"`
	Mutation   string `json:"mutation,omitzero"`
}

func subjectOf(head *record.Head) Subject {
	return Subject{head.ScenarioID, head.Source, head.Row, head.Mutation}
}

func (s Subject) unmutated() Subject {
	s.Mutation = ""
	return s
}

// Label names the subject as its cases are named.
func (s Subject) Label() string {
	return (&record.Head{ScenarioID: s.ScenarioID, Row: s.Row, Mutation: s.Mutation}).Label()
}

// Count says how many of some cases passed.
type Count struct {
	Passed int `json:"passed"`
	Total  int `json:"total"`
}

func (c *Count) add(verdict record.Verdict) {
	c.Total++
	if verdict == record.Pass {
		c.Passed++
	}
}

func (c *Count) merge(more Count) {
	c.Passed += more.Passed
	c.Total += more.Total
}

// Rate is 0 when there are no cases.
func (c Count) Rate() float64 { return float64(c.Passed) / float64(max(c.Total, 1)) }

func (c Count) String() string { return fmt.Sprintf("%d/%d", c.Passed, c.Total) }

// Trial is the attempts at one subject.
type Trial struct {
	Subject
	Count
}

// ByK holds a figure for k = 1, 2, and so on. In JSON it is an object keyed by k.
type ByK []float64

// MarshalJSONTo writes the keys in numeric order.
func (figures ByK) MarshalJSONTo(encoder *jsontext.Encoder) error {
	tokens := []jsontext.Token{jsontext.BeginObject}
	for i, figure := range figures {
		tokens = append(tokens, jsontext.String(strconv.Itoa(i+1)), jsontext.Float(figure))
	}
	for _, token := range append(tokens, jsontext.EndObject) {
		if err := encoder.WriteToken(token); err != nil {
			return err
		}
	}
	return nil
}

// attemptSums holds, at index k-1, sums over the trials that had at least k attempts.
type attemptSums []attemptSum

type attemptSum struct{ trials, somePass, allPass float64 }

// add draws k of the attempts without replacement, which makes both estimates unbiased.
func (sums *attemptSums) add(c Count) {
	for len(*sums) < c.Total {
		*sums = append(*sums, attemptSum{})
	}
	allPass, nonePass := 1.0, 1.0
	for drawn := range c.Total {
		left := float64(c.Total - drawn)
		allPass *= float64(max(c.Passed-drawn, 0)) / left
		nonePass *= float64(max(c.Total-c.Passed-drawn, 0)) / left
		sum := &(*sums)[drawn]
		sum.trials++
		sum.somePass += 1 - nonePass
		sum.allPass += allPass
	}
}

func (sums attemptSums) estimates() (passAtK, passHatK ByK) {
	for _, sum := range sums {
		passAtK = append(passAtK, sum.somePass/sum.trials)
		passHatK = append(passHatK, sum.allPass/sum.trials)
	}
	if len(sums) > 0 {
		passAtK[0] = passHatK[0] // the same figure, without the rounding of a subtraction
	}
	return passAtK, passHatK
}
