package document_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"agentv/internal/document"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

func write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testkit.Check(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func TestEveryWayOfSavingGivesTheSameValueAndLines(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"d.json": "{\"a\": \"Zoë\",\n \"b\":\n  [1,\n   {\"c\": true}]}\n",
		"d.YML":  "a: Zoë\nb:\n  - 1\n  - {c: true}\n",
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			text := strings.ReplaceAll(text, "\n", ending)
			for _, saved := range []string{text, "\ufeff" + text, utf16(unicode.LittleEndian, unicode.UseBOM, text), utf16(unicode.BigEndian, unicode.UseBOM, text)} {
				doc, err := document.Read(write(t, name, saved))
				testkit.Check(t, err)
				testkit.Equal(t, name, string(doc.JSON()), `{"a":"Zoë","b":[1,{"c":true}]}`)
				var lines []int
				for _, at := range []value.Path{{"a"}, {"b"}, {"b", "0"}, {"b", "1", "c"}, {"b", "1", "absent"}, {"b", "0", "into a number"}} {
					lines = append(lines, doc.Line(at))
				}
				testkit.Equal(t, fmt.Sprintf("lines in %s with %q", name, ending), lines, []int{1, 2, 3, 4, 4, 3})
			}
		}
	}
}

func aliasBomb(seed string) string {
	text := "a0: &a0 " + seed + "\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, content, want string }{
		{"torn.json", "{\n\"a\": [1,", "torn.json:2: the JSON ends too early"},
		{"empty.json", "", "ends too early"},
		{"two.json", "{}\n{}", "two.json:2: more text follows"},
		{"twice.json", "{\"a\": 1,\n\"a\": 2}", `twice.json:2: the key "a" is given twice`},
		{"deep.json", strings.Repeat("[", 100_000), "levels deep"},
		{"latin1.json", "{\n\"a\": \"Zo\xeb\"}", "latin1.json:2: this is not UTF-8"},
		{"unmarked.json", utf16(unicode.LittleEndian, unicode.IgnoreBOM, "{}"), "byte order mark"},
		{"comma.json", "[1,\n]", "remove the comma after the last item"},
		{"comma-object.json", `{"a": 1, }`, "remove the comma after the last item"},
		{"comment.json", "{ // why\n}", "no comments"},
		{"python.json", `{"a": NaN}`, "only numbers"},
		{"fenced.json", "```json\n{}\n```", "Markdown fence"},
		{"fenced.yaml", "```yaml\na: 1\n```", "Markdown fence"},
		{"tabs.yaml", "a:\n\tb: 1", "not tabs"},
		{"pasted.yaml", "a:\u00a01\nb: 2", "line 1 has a no-break space"},
		{"colon.yaml", "task: Answer this: why?", "put quotes around"},
		{"opening.yaml", "a: 1\ntask: {{ row.q }} please", "put quotes around"},
		{"torn.yaml", "a: 1\nb: [1,", "torn.yaml:"},
		{"two.yaml", "a: 1\n---\nb: 2", "two.yaml:2: a second YAML document"},
		{"twice.yaml", "a: 1\na: 2", `twice.yaml:2: the key "a" is given twice`},
		{"deep.yaml", strings.Repeat("[", 300) + strings.Repeat("]", 300), "levels deep"},
		{"deeper.yaml", strings.Repeat("[", 100_000), "deeper.yaml"},
		{"bomb.yaml", aliasBomb("[x]"), "aliases expand past"},
		{"keys.yaml", "a: &a\n  ? " + strings.Repeat("k", 1<<20) + "\n  : 1\nb: [" + strings.Repeat("*a, ", 100) + "]", "aliases expand past"},
		{"large.yaml", strings.Repeat("# note\n", 2<<20), "limit of 8 MiB"},
		{"loop.yaml", "a: &a [*a]", "loop.yaml:1"},
		{"template.yaml", "a: {{ row.x }}", "put quotes around"},
		{"tag.yaml", "a: 1\ndeny: !state.verified", `tag.yaml:2: put quotes around a value that starts with "!"`},
		{"not.yaml", "deny: ! verified", `starts with "!"`},
		{"comma.yaml", "- {expected: $1,000}", `"000" is read as a key`},
	} {
		_, err := document.Read(write(t, c.name, c.content))
		testkit.Contains(t, fmt.Sprint(err), c.want)
	}
}

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	path := write(t, "big.jsonl", "1\n"+strings.Repeat("x", document.MaxBytes+1))
	_, err := document.ReadText(path)
	testkit.Contains(t, fmt.Sprint(err), "larger than the limit")
	var outcomes []string
	for line, err := range document.Lines(path) {
		outcomes = append(outcomes, fmt.Sprint(line.Number, err != nil))
	}
	testkit.Equal(t, "lines", outcomes, []string{"1 false", "2 true"})
}

func TestYAMLKeepsAsTextWhatOnlyYAMLWouldConvert(t *testing.T) {
	t.Parallel()
	doc, err := document.Parse("d.yaml", 1, []byte(`
base: &base {a: 1, b: 2}
merged: {<<: *base, b: 3}
text: [007, 0x1F, 2027-01-02, no, 1_000, .inf, 12:30, 1e999, !!str 5]
numbers: [1, -2.5, +3, 12345678901234567890123]
`))
	testkit.Check(t, err)
	testkit.Equal(t, "value", string(doc.JSON()), `{"base":{"a":1,"b":2},"merged":{"a":1,"b":3},`+
		`"numbers":[1,-2.5,3,12345678901234567890123],"text":["007","0x1F","2027-01-02","no","1_000",".inf","12:30","1e999","5"]}`)
}

func TestLinesSurviveAnyEndingsAndLengths(t *testing.T) {
	t.Parallel()
	path := write(t, "lines.txt", "")
	rapid.Check(t, func(t *rapid.T) {
		var want, got []string
		var content strings.Builder
		// Lengths near the size of a read put the two bytes of CRLF in different ones.
		for _, length := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 4093, 4094, 4095, 4096, 9000}), 0, 6).Draw(t, "lengths") {
			want = append(want, strings.Repeat("x", length))
			content.WriteString(want[len(want)-1] + rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "ending"))
		}
		if err := os.WriteFile(path, []byte(content.String()), 0o644); err != nil {
			t.Fatal(err)
		}
		for line, err := range document.Lines(path) {
			if got = append(got, string(line.Text)); err != nil || line.Number != len(got) {
				t.Fatalf("line %d is numbered %d: %v", len(got), line.Number, err)
			}
		}
		if !value.Equal(fmt.Sprint(got), fmt.Sprint(want)) {
			t.Fatalf("got %d lines, want %d", len(got), len(want))
		}
	})
}

func eachPath(v any, at value.Path, visit func(value.Path, any)) {
	visit(at, v)
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			eachPath(item, at.Item(i), visit)
		}
	case map[string]any:
		for key, item := range v {
			eachPath(item, at.Key(key), visit)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, {"m": "regex"}], "\u0062": null}`, "a:\r\n  - m: regex # é\r\n  - {é: 1, m: 'regex'}\n", "a: &x {m: regex}\nb: {<<: *x}\nc: *x",
		"? a\n: |\n  regex\n", `{"a": [1,`, "- - - [[{", "a: \"x\u2028y\"\nm: regex",
	} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, isYAML bool) {
		name := map[bool]string{true: "f.yaml", false: "f.json"}[isYAML]
		doc, err := document.Parse(name, 1, []byte(text))
		if err != nil {
			if placed, ok := errors.AsType[*document.Error](err); !ok || placed.File != name {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		if again, err := value.Parse(doc.JSON()); err != nil || (strings.ToValidUTF8(text, "") == text && !value.Equal(again, doc.Value)) {
			t.Fatalf("%s does not read back as %v: %v", doc.JSON(), doc.Value, err)
		}
		var words []value.Path
		eachPath(doc.Value, nil, func(at value.Path, v any) {
			if line := doc.Line(at); line < 1 || line > len(text)+1 {
				t.Fatalf("%v is on line %d", at, line)
			}
			if v == "regex" && len(at) > 0 {
				words = append(words, at)
			}
		})
		if edited, _, err := doc.ReplaceWords(words, "judge"); err == nil && len(edited) != len(text) {
			t.Fatalf("%q became %q", text, edited)
		}
	})
}
