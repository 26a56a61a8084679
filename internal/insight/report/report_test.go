package report

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"

	"agentv/internal/insight/gate"
	"agentv/internal/insight/stats"
	"agentv/internal/record"
	"agentv/internal/record/seal"
	"agentv/internal/testkit"
)

func written(t *testing.T, run record.Run, heads []record.Head, format string) string {
	t.Helper()
	r, err := New(t.Context(), record.Stored{Run: run, Lines: func(context.Context) iter.Seq2[[]byte, error] {
		return func(yield func([]byte, error) bool) {
			for _, head := range heads {
				if !yield((&record.Case{Head: head, Scenario: []byte("{}")}).Encode(new(record.Secrets))) {
					return
				}
			}
		}
	}})
	testkit.Check(t, err)
	var text strings.Builder
	testkit.Check(t, r.Write(t.Context(), &text, format))
	return text.String()
}

type suites struct {
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testsuite>testcase"`
}

func junit(t *testing.T, run record.Run, heads []record.Head) (s suites) {
	t.Helper()
	testkit.Check(t, xml.Unmarshal([]byte(written(t, run, heads, "r.XML")), &s))
	return s
}

func TestOnlyAWholePassLooksGreen(t *testing.T) {
	t.Parallel()
	pass, unscored := record.Head{Verdict: record.Pass}, record.Head{Verdict: record.Unscored}
	for name, c := range map[string]struct {
		status  record.RunStatus
		planned int
		heads   []record.Head
		outcome string
	}{
		"whole":        {record.Complete, 1, []record.Head{pass}, "passed"},
		"interrupted":  {record.Incomplete, 2, []record.Head{pass}, "incomplete"},
		"killed":       {record.Running, 1, []record.Head{pass}, "incomplete"},
		"a case short": {record.Complete, 2, []record.Head{pass}, "incomplete"},
		"empty":        {record.Complete, 0, nil, "undecided"},
		"unscored":     {record.Complete, 2, []record.Head{pass, unscored}, "undecided"},
	} {
		run, green := record.Run{Status: c.status, Planned: c.planned}, c.outcome == "passed"
		parsed := testkit.Parse(t, written(t, run, c.heads, ".json"))
		testkit.Equal(t, name+": JSON", []any{testkit.At(parsed, "outcome"), testkit.At(parsed, "passed")}, []any{c.outcome, green})
		s := junit(t, run, c.heads)
		testkit.Equal(t, name+": JUnit", []any{s.Errors+s.Failures == 0, s.Cases[0].Error == nil && s.Cases[len(s.Cases)-1].Error == nil, s.Tests}, []any{green, green, len(s.Cases)})
		testkit.Contains(t, written(t, run, c.heads, ".md"), "## agentv: "+c.outcome)
	}
}

const hostile = "` <script>x</script> ]]> \\| a | b\n# title\r![i](http://x.test/i) @someone http://x.test \x00\x1b[2J &amp; **"

func hostileHeads(n int, text string) (heads []record.Head) {
	for i := range n {
		name := fmt.Sprint(i, text)
		heads = append(heads, record.Head{
			ScenarioID: name, Verdict: record.Fail, FailureCode: record.Code(name), Reason: text, Answer: text,
			Industry: name, Tags: []string{name}, Mutation: name,
		})
	}
	return heads
}

func hostileDecision(n int, text string) Changes {
	runs := [2]gate.Evidence{}
	for side := range runs {
		runs[side].Audit = seal.Audit{Verified: true, Run: record.Run{ID: text}}
		for i := range n {
			id := fmt.Sprint(i, text)
			if i%3 == 0 {
				id = fmt.Sprint(side, id)
			}
			trial := stats.Trial{ScenarioID: id, Passed: (i + side) % 2, Total: 1}
			runs[side].Results = append(runs[side].Results, stats.Result{Trial: trial, Reason: text, Violations: []string{fmt.Sprint(side, text)}})
		}
	}
	return OfDecision(gate.Decide(runs[0], &runs[1], gate.Rules{}))
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	run, heads := record.Run{ID: hostile, Name: hostile, Agent: hostile, Status: record.Complete}, hostileHeads(2, hostile)
	testkit.Equal(t, "JSON", testkit.At(testkit.Parse(t, written(t, run, heads, ".json")), "cases[1].answer"), hostile)
	testkit.Equal(t, "JUnit", junit(t, run, heads).Cases[1].Failure.Message, strings.NewReplacer("\x00", "\ufffd", "\x1b", "\ufffd").Replace(hostile))

	reader, renderer := parser.New(parser.WithExtensions(extension.NewGFMParser())), html.New(html.WithExtensions(extension.NewGFMHTMLRenderer()), html.WithUnsafe())
	for _, markdown := range []string{written(t, run, heads, ".md"), hostileDecision(6, hostile).Markdown()} {
		var rendered bytes.Buffer
		testkit.Check(t, renderer.Render(&rendered, []byte(markdown), reader.Parse([]byte(markdown))))
		testkit.Contains(t, rendered.String(), "<table>", "&lt;script&gt;")
		outsideCode := regexp.MustCompile(`<code>[^<]*</code>`).ReplaceAllString(rendered.String(), "")
		for _, leak := range []string{"script", "x.test", "@someone", "<h1", "`"} {
			if strings.Contains(outsideCode, leak) {
				t.Errorf("%q is outside a code span in:\n%s", leak, outsideCode)
			}
		}
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	t.Parallel()
	worst := strings.Repeat("|", 1000)
	for _, markdown := range []string{
		written(t, record.Run{ID: worst, Name: worst, Agent: worst}, hostileHeads(120, worst), ".md"),
		hostileDecision(120, worst).Markdown(),
	} {
		if testkit.Contains(t, markdown, "more."); len(markdown) > 65_536 {
			t.Errorf("the page has %d bytes", len(markdown))
		}
	}
}

func TestPercentHidesNoCase(t *testing.T) {
	t.Parallel()
	for share, want := range map[float64]string{0: "0%", 0.00001: "0.1%", 0.5: "50%", 0.99999: "99.9%", 1: "100%"} {
		testkit.Equal(t, fmt.Sprint(share), stats.Percent(share), want)
	}
}
