package value

import (
	"encoding/json/v2"
	"errors"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseRefusesWhatCouldBeMisread(t *testing.T) {
	for text, want := range map[string]string{
		`{"status": "failed", "status": "ok"}`: `"status" is given twice`,
		`{"a": 1} {"a": 2}`:                    "more text follows",
		`{"a": [1, `:                           "ends too early",
		``:                                     "ends too early",
		`1e999`:                                "out of range",
		strings.Repeat("[", 100_000):           "levels deep",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func TestEqualComparesNumbersExactly(t *testing.T) {
	for _, tt := range []struct {
		a, b string
		want bool
	}{
		{`40`, `40.0`, true},
		{`{"a": [1e2]}`, `{"a": [100]}`, true},
		{`9007199254740993`, `9007199254740992`, false},
		{`9007199254740993`, `9007199254740992.0`, false},
		{`18446744073709551617`, `18446744073709551616`, false},
		{`18446744073709551617`, `18446744073709551617`, true},
		{`"40"`, `40`, false},
		{`null`, `{}`, false},
		{`{"a": null}`, `{"b": null}`, false},
	} {
		a, _ := Parse([]byte(tt.a))
		b, _ := Parse([]byte(tt.b))
		if Equal(a, b) != tt.want || Equal(b, a) != tt.want {
			t.Errorf("%s and %s: want %v", tt.a, tt.b, tt.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1,2.5,"é",null,true]}`, `123456789012345678901234567890`, `"\ud800"`, `{"a":`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := Parse(text)
		if _, ok := errors.AsType[*SyntaxError](err); ok {
			return
		}
		var decoded any
		again, err := Parse(JSON(v))
		if err = errors.Join(err, json.Unmarshal(JSON(v), &decoded, Decoding)); err != nil || !Equal(v, again) || !Equal(v, decoded) {
			t.Fatalf("%s came back as %s and %s: %v", JSON(v), JSON(again), JSON(decoded), err)
		}
	})
}

func TestPaths(t *testing.T) {
	v, _ := Parse([]byte(`{"a": [{"b": null}, 7], "x.y": {"0": 1}}`))
	for text, want := range map[string]string{
		"a[0].b": "null", "$.a.1": "7", "a[-1]": "7", "['x.y'][0]": "1", `["x.y"].0`: "1",
		"a[2]": "missing", "a[0].b.c": "missing", "b": "missing",
		"a..b": "invalid", "a[0": "invalid", "a.": "invalid", "a[0]b": "invalid",
	} {
		got := "invalid"
		if path, err := ParsePath(text); err == nil {
			got = "missing"
			if found, ok := path.Get(v); ok {
				got = Text(found)
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestAnyPathReadsBackFromItsText(t *testing.T) {
	step := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a$.'"\[\] 0]{0,3}`))
	rapid.Check(t, func(t *rapid.T) {
		path := Path(rapid.SliceOfN(step, 1, 5).Draw(t, "path"))
		if got, err := ParsePath(path.String()); err != nil || !reflect.DeepEqual(got, path) {
			t.Fatalf("%s reads back as %q, %v", path, []string(got), err)
		}
	})
}

func FuzzParsePath(f *testing.F) {
	f.Add(`a[0]['b.c']["d"]`)
	f.Fuzz(func(t *testing.T, text string) {
		if path, err := ParsePath(text); err == nil {
			if again, err := ParsePath(path.String()); err != nil || !reflect.DeepEqual(again, path) {
				t.Fatalf("%q gives %q, which reads back as %q, %v", text, []string(path), []string(again), err)
			}
		}
	})
}
