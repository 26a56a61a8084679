package view

import (
	"encoding/json/jsontext"
	"html"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentv/internal/record"
	"agentv/internal/testkit"
)

func awkwardText() *rapid.Generator[string] {
	pieces := []string{"'", `"`, `\`, "$(echo x)", "`", "!", "\n", "\x1b[201~", "@", " ", "é", "<b>", "&", ":", "a", "f"}
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12), func(parts []string) string { return strings.Join(parts, "") })
}

func TestAShellReadsTheCurlLineAsText(t *testing.T) {
	t.Parallel()
	bash := testkit.Need(t, "bash")
	rapid.Check(t, func(t *rapid.T) {
		text := awkwardText().Draw(t, "text")
		line := NewCurl(&record.Event{Method: "POST", URL: "/" + text, Headers: map[string]string{"X": text}, Text: text}).Line
		got, err := exec.Command(bash, "-c", `curl() { printf '%s|' "$@"; }; `+line).Output()
		want := strings.Join([]string{"--globoff", "-X", "POST", "--url", "/" + text, "-H", "X: " + text, "--data-raw", text, ""}, "|")
		if err != nil || string(got) != want || strings.Contains(line, "\x1b") {
			t.Fatalf("%s\ngave %q, %v", line, got, err)
		}
	})
}

func TestNoBackslashEscapesAQuoteOfTheCurlLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{`a\';b`: `$'a\x5c\x27;b'`, `a\`: `$'a\x5c'`, `a\"b`: `'a\"b'`} {
		testkit.Equal(t, text, ShellWord(text), want)
	}
}

func TestCurlLeavesOutSecrets(t *testing.T) {
	t.Parallel()
	curl := NewCurl(&record.Event{
		Seq: 4, Method: "POST", URL: "http://agent.invalid/?key=" + record.Masked + "&v=2", Omitted: []string{"history"},
		Headers: map[string]string{"Authorization": record.Masked, "idempotency-key": "1"}, Text: strings.Repeat("x", maxExcerpt) + record.Masked,
	})
	testkit.Equal(t, "line", curl.Line, "curl --globoff -X POST --url 'http://agent.invalid/?v=2' \\\n  --data-binary @body-4.txt")
	testkit.Equal(t, "left out", curl.LeftOut, []string{"history", "key", "Authorization", "what the body shows as [masked]"})
}

func TestColourAddsNothingButSpans(t *testing.T) {
	t.Parallel()
	spans := regexp.MustCompile(`<span class="(key|string)">|</span>`)
	rapid.Check(t, func(t *rapid.T) {
		e := Show(rapid.MapOf(awkwardText(), awkwardText()).Draw(t, "value"))
		if plain := spans.ReplaceAllString(string(e.HTML()), ""); strings.Contains(plain, "<") || html.UnescapeString(plain) != e.Text {
			t.Fatalf("%s became %s", e.Text, e.HTML())
		}
	})
}

func TestAnExcerptSaysWhenItIsCut(t *testing.T) {
	t.Parallel()
	long := Show(jsontext.Value("[" + strings.Repeat("12345678901234567890,", 100_000) + "0]"))
	testkit.Equal(t, "size, and whether it is short", []any{long.Whole, len(long.Text) < maxExcerpt+10}, []any{"2.1 MB", true})
	testkit.Contains(t, long.Text, "\n  12345678901234567890,\n")
	testkit.Equal(t, "a short one", Show(map[string]any{"a": 1}), Excerpt{Text: `{"a": 1}`, IsJSON: true})
}

func TestALongCaseOpensAtItsTrigger(t *testing.T) {
	t.Parallel()
	c := &record.Case{Verdict: record.Error, FailureCode: record.InfraTimeout}
	for seq := range 1000 {
		c.Events = append(c.Events, record.Event{Kind: record.Note, Seq: seq})
	}
	c.Events[999] = record.Event{Kind: record.ErrorEvent, Seq: 999, Error: "late", Code: record.InfraTimeout, Verdict: record.Error}
	shown := NewCase(c, Links{Run: "/runs/r"}, AtTrigger)
	testkit.Equal(t, "page", []any{shown.From, shown.To, shown.Steps[len(shown.Steps)-1].Mark}, []any{800, 1000, "trigger"})
	testkit.Contains(t, shown.EventLink(3), "/runs/r/cases/0?event=3#")
}
