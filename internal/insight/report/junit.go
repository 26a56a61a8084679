package report

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"agentv/internal/record"
	"agentv/internal/value"
)

// maxJUnitText bounds each text in a test case, since CI servers refuse large reports.
const maxJUnitText = 4000

type junitCase struct {
	XMLName   xml.Name      `xml:"testcase"`
	Name      string        `xml:"name,attr"`
	ClassName string        `xml:"classname,attr"`
	Time      string        `xml:"time,attr"`
	Failure   *junitProblem `xml:"failure"`
	Error     *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Detail  string `xml:",chardata"`
}

// writeJUnit reports an unscored case, and a run that is not whole, as errors: CI shows a skipped test as green.
func (r *Report) writeJUnit(ctx context.Context, w io.Writer) error {
	var extra []junitCase
	if !r.Complete() || r.Summary.Total == 0 {
		problem := &junitProblem{Message: r.Shortfall(), Type: "incomplete"}
		extra = append(extra, junitCase{Name: "the run is complete", ClassName: "agentv", Time: "0", Error: problem})
	}
	suites, suite := r.junitElements(len(extra))
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if err := errors.Join(encoder.EncodeToken(suites), encoder.EncodeToken(suite), encoder.Encode(extra)); err != nil {
		return err
	}
	for head, err := range r.Heads(ctx) {
		if err == nil {
			err = encoder.Encode(newJUnitCase(head))
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(encoder.EncodeToken(suite.End()), encoder.EncodeToken(suites.End()), encoder.Close())
}

func (r *Report) junitElements(extraErrors int) (suites, suite xml.StartElement) {
	attribute := func(name string, v any) xml.Attr { return xml.Attr{Name: xml.Name{Local: name}, Value: fmt.Sprint(v)} }
	counts := []xml.Attr{
		attribute("tests", r.Summary.Total+extraErrors),
		attribute("failures", r.Summary.Failed),
		attribute("errors", r.Summary.Errored+r.Summary.Unscored+extraErrors),
		attribute("time", seconds(max(0, record.Milliseconds(r.Run.FinishedAt.Sub(r.Run.CreatedAt))))),
	}
	suites = xml.StartElement{Name: xml.Name{Local: "testsuites"}, Attr: append([]xml.Attr{attribute("name", "agentv")}, counts...)}
	suite = xml.StartElement{Name: xml.Name{Local: "testsuite"}, Attr: append([]xml.Attr{
		attribute("name", cmp.Or(r.Run.Name, r.Run.ID)),
		attribute("id", r.Run.ID),
		attribute("timestamp", r.Run.CreatedAt.UTC().Format("2006-01-02T15:04:05")),
		attribute("skipped", 0),
	}, counts...)}
	return suites, suite
}

func newJUnitCase(head *record.Head) junitCase {
	c := junitCase{Name: head.Label(), ClassName: cmp.Or(head.Source, head.ScenarioID), Time: seconds(head.DurationMS)}
	if head.Verdict == record.Pass {
		return c
	}
	reason := record.Clip(head.Reason, maxJUnitText)
	var detail strings.Builder
	fmt.Fprintf(&detail, "%s: %s\n", head.Verdict, reason)
	for _, check := range head.Checks {
		if check.Verdict != record.Pass {
			fmt.Fprintf(&detail, "%s\n  expected: %s\n  actual:   %s\n", check.Name(),
				record.Clip(value.Text(check.Expected), maxJUnitText), record.Clip(value.Text(check.Actual), maxJUnitText))
		}
	}
	if head.Answer != "" {
		fmt.Fprintf(&detail, "answer: %s\n", record.Clip(head.Answer, maxJUnitText))
	}
	problem := &junitProblem{reason, string(head.FailureCode), detail.String()}
	if head.Verdict == record.Fail {
		c.Failure = problem
	} else {
		c.Error = problem
	}
	return c
}

func seconds(milliseconds float64) string { return strconv.FormatFloat(milliseconds/1000, 'f', 3, 64) }
