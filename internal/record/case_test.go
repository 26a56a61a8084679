package record

import (
	"strings"
	"testing"
)

func TestTheHeadIsReadWithoutTheRest(t *testing.T) {
	line, err := (&Case{ScenarioID: "s", Checks: []Check{{Expected: map[string]any{"a": 1, "scenario": 2}}}, Answer: "last"}).Encode(nil)
	if err != nil {
		t.Fatal(err)
	}
	head, err := DecodeHead(line[:len(line)-3])
	if err != nil || head.ScenarioID != "s" || head.Answer != "last" {
		t.Errorf("got %+v, %v", head, err)
	}
}

func TestALongAnswerIsStoredOnceAndReadBackInItsEvent(t *testing.T) {
	answer := strings.Repeat("x", longAnswer)
	c := &Case{Answer: answer, Events: []Event{{Kind: AgentResponse, Text: answer}, {Kind: Evaluation}}}
	line, err := c.Encode(nil)
	if copies := strings.Count(string(line), answer); err != nil || copies != 1 {
		t.Errorf("%d copies, %v", copies, err)
	}
	if got := encode(t, c).Events[0]; got.Text != answer || len(got.Omitted) > 0 {
		t.Errorf("read back %d bytes, omitting %v", len(got.Text), got.Omitted)
	}
}
