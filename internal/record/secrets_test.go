package record

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentv/internal/value"
)

func encode(t rapid.TB, c *Case, secrets ...string) *Case {
	run := new(Secrets)
	run.Add(secrets...)
	line, err := c.Encode(NewTrace(run).Secrets)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := DecodeCase(line)
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func TestNoFormOfASecretSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`Z[A-Z0-9/+= "\\é<&]{11,30}`).Draw(t, "secret")
		before := rapid.StringMatching(`[a-z]{0,5}`).Draw(t, "before")
		quoted := string(value.JSON(secret))
		for _, form := range []string{
			secret, quoted[1 : len(quoted)-1], url.QueryEscape(secret), hex.EncodeToString([]byte(secret)),
			base64.StdEncoding.EncodeToString([]byte(before + secret + before)), Clip(secret, 10),
		} {
			body := value.JSON(map[string]any{form: []any{form}})
			got := encode(t, &Case{
				Answer: form, Checks: []Check{{Actual: map[string]any{form: form}}},
				Events: []Event{{Body: body, Headers: map[string]string{"X": form}, Values: []string{form}}},
			}, secret)
			text, escaped := string(value.JSON(got)), string(value.JSON(form))
			if strings.Contains(text, escaped[1:len(escaped)-1]) || strings.Count(text, Masked) != 7 {
				t.Fatalf("%q survives in %s", form, text)
			}
		}
	})
}

func TestEveryLibrarysEscapingIsMasked(t *testing.T) {
	const secret = `p+ss/w&rd<'é"= 9f3k2`
	for _, form := range []string{
		`p%2bss%2fw%26rd%3c%27%c3%a9%22%3d+9f3k2`,
		`p%2Bss%2Fw%26rd%3C'%C3%A9%22%3D%209f3k2`,
		`p%252Bss%252Fw%2526rd%253C%2527%25C3%25A9%2522%253D%25209f3k2`,
		`p+ss/w&amp;rd&lt;&#x27;&eacute;&quot;= 9f3k2`,
		`p\u002Bss\/w\u0026rd\u003C'\u00e9\"= 9f3k2`,
		`p+ss/w&rd<\'\xe9"= 9f3k2`,
		`p+ss/w&rd<'\\u00e9\\\"= 9f3k2`,
	} {
		if got := encode(t, &Case{Answer: "saw " + form + "."}, secret).Answer; got != "saw [masked]." {
			t.Errorf("%s became %s", form, got)
		}
	}
}

func TestMaskingLeavesTheRecordReadable(t *testing.T) {
	got := encode(t, &Case{
		Verdict: Unscored, Answer: "unscored, short", Checks: []Check{{Actual: int64(1234567890)}},
		Events: []Event{{Body: []byte(`{"pin": 1234567890, "id": 9001234567890993}`)}},
	}, "unscored", "scenario_id", "1234567890", "short")
	want := `["unscored","[masked], short","[masked]",{"pin":"[masked]","id":9001234567890993}]`
	if text := value.Text([]any{got.Verdict, got.Answer, got.Checks[0].Actual, got.Events[0].Body}); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}
