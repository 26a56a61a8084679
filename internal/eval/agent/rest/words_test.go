package rest

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentv/internal/config"
	"agentv/internal/eval/agent"
	"agentv/internal/value"
)

func TestStatusesAreReadByWholeWords(t *testing.T) {
	t.Parallel()
	for want, statuses := range map[meaning]string{
		finished:     "completed,SUCCEEDED,review_completed,TASK_STATE_COMPLETED,partial-succeeded,completed_without_errors",
		decided:      "approved,Rejected,not approved,NOT_APPROVED,loanDenied",
		acknowledged: "ok,Success",
		settled:      "preview_ready,no_errors,no_review_required,review_not_needed,idle",
		human: "review,PENDING_REVIEW,needsApproval,input-required,requires_action,waiting_for_input,ready_for_review," +
			"pending_final_review,on_hold,budget_reached,TASK_STATE_AUTH_REQUIRED,no_errors_pending_review",
		waiting:    "pending,PENDING_REDRIVE,waiting_to_complete,not_yet_approved,waiting_to_be_approved",
		working:    "running,IN_PROGRESS,InProgress,NotStarted,not_ready,cancelling,processing_input,HTTPRetry",
		unfinished: "not_done,not completed",
		failed:     "unsuccessful,incomplete,TimedOut,time-out,review_failed,completed_with_errors,not_ok,not_found,TASK_STATE_REJECTED",
		unknown:    "LOAN_FROZEN,preview,terror,disapproved,humane,accepted,not_running,TASK_STATE_UNSPECIFIED,input,,_",
	} {
		for status := range strings.SplitSeq(statuses, ",") {
			if got := builtinWords().read(status); got != want {
				t.Errorf("%q means %d, want %d", status, got, want)
			}
		}
	}
}

func TestKeywordVariablesReplaceTheirLists(t *testing.T) {
	t.Parallel()
	words := newVocabulary(config.Env{"HITL_KEYWORDS": " Park, second_look ,", "TERMINAL_KEYWORDS": "ship,rejected,stopped"})
	for status, want := range map[string]meaning{
		"PARKED": human, "needsSecondLook": human, "review": unknown, "parking_lot": unknown, "completed": unknown,
		"ships": finished, "not_rejected": decided, "stopped": finished, "failed": failed, "pending": waiting,
	} {
		if got := words.read(status); got != want {
			t.Errorf("%q means %d, want %d", status, got, want)
		}
	}
}

func TestSpellingDoesNotChangeAStatus(t *testing.T) {
	t.Parallel()
	word := rapid.SampledFrom(strings.Fields("not no pending review failed completed loan running input timed out ready for"))
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(word, 1, 4).Draw(t, "words")
		snake, camel := strings.Join(words, "_"), ""
		for _, w := range words {
			camel += strings.ToUpper(w[:1]) + w[1:]
		}
		for _, spelling := range []string{strings.ToUpper(snake), camel, strings.Join(words, " "), strings.Join(words, "-")} {
			if builtinWords().read(spelling) != builtinWords().read(snake) {
				t.Fatalf("%q and %q differ", spelling, snake)
			}
		}
		if builtinWords().read("error_"+snake) != failed {
			t.Fatalf("a failure is lost in error_%s", snake)
		}
	})
}

func FuzzReply(f *testing.F) {
	for _, seed := range []string{
		`{"status": {"state": "working"}, "id": 1}`, `{"choices": [{"message": {"content": null}}]}`, `[{"role": "user", "content": []}]`,
		`{"artifacts": [{"parts": [{"data": {"a": 1}}]}], "tool_calls": [{"function": 1}], "_id": 1, "id_": {}}`, `{"result": "  - "}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		body, err := value.Parse(text)
		if err != nil {
			return
		}
		m := &message{body: body, layers: layersOf(body)}
		m.status = (&rules{words: builtinWords()}).status(body, m.layers, true)
		m.answer = m.finder.find(body, m.layers)
		_, _, _, _ = m.isReceipt(), m.jobID(), misgiving(m.layers), wantsCaller(m.layers)
		_, _ = m.finder.question(body, m.layers), m.finder.complaint(body, m.layers)
		_, _ = reportedCalls(m.layers, map[string]bool{})
		if _, values := Present(body, body); len(values) > 0 && !strings.ContainsAny(string(text[1:]), "{[") {
			t.Errorf("an echo of %s has values of its own: %q", text, values)
		}
	})
}

func FuzzDocument(f *testing.F) {
	for _, seed := range []string{
		`{"paths": {"/a": {"post": {"requestBody": {"content": {"*/*": {"schema": {"$ref": "#/s"}}}}}}, "/a/{id}": {"get": {}}},
		  "s": {"allOf": [{"$ref": "#/s"}], "anyOf": [{"$ref": "#/s"}, {"$ref": "#/s"}], "properties": {"input": {"$ref": "#/s"}}}}`,
		`{"paths": {"/{": {"$ref": "#/paths/~1{"}, "/b": {"post": {"parameters": [{"in": "formData"}]}}}, "servers": [{"url": "{x}"}]}`,
		`{"paths": {"/a": {"post": {"parameters": [{"in": "body", "schema": {"$ref": "#/s"}}]}}}, "s": {"oneOf": [{"$ref": "#/s"}, {"$ref": "#/s"}]}}`,
	} {
		f.Add([]byte(seed))
	}
	endpoint := onOrigin(&url.URL{Scheme: "http", Host: "127.0.0.1:1"}, "/a")
	f.Fuzz(func(t *testing.T, text []byte) {
		root, _ := value.Parse(text)
		found, err := newContract(&spec{url: endpoint, root: object(root)}, endpoint)
		if err != nil {
			return
		}
		body, _ := (&conversation{contract: found}).fit(found.task.plan, agent.Turn{Text: "task"})
		if request, _ := found.task.request(body); request.URL.Host != endpoint.Host {
			t.Errorf("the document moved the agent to %s", request.URL)
		}
	})
}
