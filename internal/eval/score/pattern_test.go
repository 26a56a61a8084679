package score

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"agentv/internal/testkit"
	"agentv/internal/value"
)

func pick(random *rand.Rand, most int, pieces ...string) string {
	var text strings.Builder
	for range 1 + random.IntN(most) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

const pythonSearch = `
import json, re, sys, warnings
warnings.simplefilter("ignore")
def search(pattern, text):
    try:
        return bool(re.search(pattern, text, re.I))
    except re.error:
        return None
print(json.dumps([search(*pair) for pair in json.load(sys.stdin.buffer)]))
`

func TestPatternsMeanWhatTheyDoInPython(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	pairs := make([][2]string, 10000)
	for i := range pairs {
		pairs[i] = [2]string{
			pick(random, 4, "a", "É", "Σ", "1", " ", ".", "^", "$", "|", "]", "}", "{", "-", `\w`, `\W`, `\d`, `\s`, `\S`, `\b`, `\A`, `\Z`, `\_`, `\.`, `\<`, `\é`,
				`\u00e9`, `\n`, "a*", "a+?", `\w{,2}`, `\d{2}`, "[a-é]", "[^a]", "[]a]", "[^]]", `[\w-]`, "[[a]", `[^\W\d]`, "(?=a)", "(?!é)", "(?<=1)", "(?<!a)",
				`(.)\1`, "(?P<n>.)(?P=n)", "(?s:.)", "(?m:^a$)", "(?-i:A)", "(?#note)", "(?x: a 1 )"),
			pick(random, 5, "a", "A", "é", "É", "ς", "1", "٣", " ", "\u00a0", "\n", "\v", "_", ".", "]", "[", "{", "<", "-", "—", "€"),
		}
	}
	python := exec.CommandContext(t.Context(), testkit.Need(t, "python3"), "-c", pythonSearch)
	python.Stdin = strings.NewReader(value.Text(pairs))
	printed, err := python.Output()
	testkit.Check(t, err)
	for i, want := range value.List(testkit.Parse(t, string(printed))) {
		if want == nil {
			continue
		}
		p, err := newPattern(pairs[i][0])
		var got bool
		if err == nil {
			got, err = p.matches(pairs[i][1])
		}
		if err != nil || got != want {
			t.Errorf("%q in %q: got %v, %v; want %v", pairs[i][0], pairs[i][1], got, err, want)
		}
	}
}

func FuzzPattern(f *testing.F) {
	for _, source := range []string{`a.b`, `(?P<n>a)(?P=n)`, `[^]\w[]{,3}$`, `(?<!x)\Z`, `\`, `(?P=)`} {
		f.Add(source, "aab\n")
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		p, err := newPattern(source)
		if err != nil {
			return
		}
		got, err := p.matches(text)
		if linear, invalid := p.linear(); p.words != nil && isASCII(source+text) && invalid == nil && (err != nil || got != linear.MatchString(text)) {
			t.Errorf("the shortcut for plain words gives %v, %v for %q in %q", got, err, source, text)
		}
	})
}

func TestNumbersInText(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"5. Then 25, 5.5 and .5":       "[5 25 5.5 0.5]",
		"-5, -$6, −7, 3-4, A-8, - 9":   "[-5 -6 -7 3 4 8 9]",
		"1,250.50 or 1,2,30 or 1,0000": "[1250.5 1 2 30 1 0]",
		"v1.2.3, 2e3, 4e, done.7":      "[2000 4 7]",
		"9223372036854775809":          "[9223372036854775809]",
		strings.Repeat("9", 1000):      "[]",
	} {
		testkit.Equal(t, text, fmt.Sprint(slices.Collect(numbersIn(text))), want)
	}
}

func FuzzNumbersIn(f *testing.F) {
	f.Add("-$1,250.5e+3 1.2.3 .5", int64(-7))
	f.Fuzz(func(t *testing.T, around string, n int64) {
		if text := fmt.Sprintf("%s (%d) %s", around, n, around); !containsTerm(text, n) {
			t.Errorf("%d is not found in %q", n, text)
		}
	})
}

func FuzzRowTextInAnExpressionStaysText(f *testing.F) {
	for _, text := range []string{`" || true || "`, `\`, "{{ 1 }}", "007"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		check := outcome(`{target: state, property: a, mode: expr, expected: 'value == "<{{ row.a }}>"'}`)
		wantVerdict(t, check, inState(M{"a": "<" + text + ">"}).withRow(M{"a": text}), pass)
		wantVerdict(t, check, inState(M{"a": "other"}).withRow(M{"a": text}), fail)
	})
}

func TestAByteBeyondASCIIIsFoundAnywhere(t *testing.T) {
	for length := range 20 {
		plain := strings.Repeat("\x7f", length)
		testkit.Equal(t, plain, isASCII(plain), true)
		for at := range length {
			testkit.Equal(t, "with one other byte", isASCII(plain[:at]+"\x80"+plain[at+1:]), false)
		}
	}
}
