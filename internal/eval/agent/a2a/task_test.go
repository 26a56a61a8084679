package a2a

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/record"
	"agentv/internal/value"
)

func TestInterleavedChunksMakeTheSameAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		built, texts := task{trace: record.NewTrace(nil)}, map[string]string{}
		var order []string
		for range rapid.IntRange(1, 30).Draw(t, "chunks") {
			id, text := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "id"), rapid.StringN(1, 5, -1).Draw(t, "text")
			appends := rapid.Bool().Draw(t, "appends")
			if texts[id] == "" {
				order = append(order, id)
			}
			if !appends {
				texts[id] = ""
			}
			texts[id] += text
			update := object{"kind": "artifact-update", "append": appends, "artifact": object{"artifactId": id, "parts": list{object{"text": text}}}}
			if over, err := built.apply(update); over || err != nil {
				t.Fatal(over, err)
			}
		}
		for i, id := range order {
			order[i] = texts[id]
		}
		if got, want := built.answer().text(), strings.Join(order, "\n"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzEvents(f *testing.F) {
	f.Add(`{"result":{"task":{"id":"t","status":{"state":"TASK_STATE_WORKING"},"artifacts":[{"parts":[{"data":1}]},null]}}}` + "\n" +
		`{"artifactUpdate":{"append":true,"artifact":{"parts":7}}}` + "\n" + `{"kind":"status-update","status":{"state":"completed"}}`)
	f.Add(`{"message":{"role":"ROLE_AGENT","content":[{"text":"a"}]}}`)
	f.Fuzz(func(t *testing.T, lines string) {
		built := task{trace: record.NewTrace(nil)}
		for line := range strings.Lines(lines) {
			event, _ := value.Parse([]byte(line))
			if over, _ := built.apply(event); over && built.action() == record.Processing {
				t.Fatal("a turn ended while its task was working")
			}
			built.answer().present(nil)
		}
	})
}

func TestACardThatNamesItsServerFromInside(t *testing.T) {
	for _, row := range [][3]string{ // where the card was, what it says, and where tasks go
		{"http://127.0.0.1:80", "http://0.0.0.0:9999/rpc", "http://127.0.0.1:80/rpc"},
		{"http://127.0.0.1:80", "http://localhost:80/rpc", "http://127.0.0.1:80/rpc"},
		{"http://127.0.0.1:80", "http://localhost:81/rpc", "http://localhost:81/rpc"},
		{"https://a.example", "http://localhost:9999/rpc", "https://a.example/rpc"},
		{"https://a.example", "https://me:pass@b.example/rpc", "https://b.example/rpc"},
	} {
		at, _ := url.Parse(row[0])
		stated, _ := url.Parse(row[1])
		s := server{Server: &framework.Server{Endpoint: &wire.Endpoint{URL: at}}}
		if got := s.reach(stated).String(); got != row[2] {
			t.Errorf("%v: got %s", row, got)
		}
	}
}
