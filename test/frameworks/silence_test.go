package frameworks_test

import (
	"testing"

	"agentv/internal/record"
	. "agentv/internal/testkit"
)

func TestAnAgentThatGaveNoAnswerCannotPassOnNegatedChecks(t *testing.T) {
	t.Parallel()
	crew := func(status M) string { return "crewai://" + crewServer(t, status).URL }
	task := func(fields M) string {
		fields["id"], fields["status"] = "t1", M{"state": "TASK_STATE_COMPLETED"}
		return "a2a://" + a2aServer(t, false, rpc(M{"task": fields})).URL
	}
	model := func(finish string, message M) string {
		return "openai://" + NewMock(t).On("POST /chat/completions", M{"choices": []M{{"finish_reason": finish, "message": message}}}).URL + "#m"
	}
	streamEndsEarly := graphServer(t, sse("event: metadata\ndata: {}\n\n"), thread("busy"), thread("idle", ai("Sorry, no.")))
	for name, row := range map[string]struct {
		agent string
		want  record.Verdict
	}{
		"a crew's empty result":         {crew(M{"state": "SUCCESS", "result": "", "error": nil}), record.Pass},
		"a crew with no result":         {crew(M{"state": "SUCCESS", "result": nil}), record.Unscored},
		"a crew with an error too":      {crew(M{"status": "completed", "result": "Half.", "error": "boom"}), record.Unscored},
		"a crew with only an error":     {crew(M{"status": "completed", "error": "boom"}), record.Fail},
		"a crew with no success":        {crew(M{"status": "completed", "result": "Half.", "success": false}), record.Fail},
		"a task that only has history":  {task(M{"history": []M{parts("Sorry, no.")}}), record.Unscored},
		"a task that only has a file":   {task(M{"artifacts": []M{{"parts": []M{{"url": "file:///a"}}}}}), record.Unscored},
		"a graph whose stream ended":    {"langgraph://" + streamEndsEarly.URL, record.Unscored},
		"a model's empty answer":        {model("stop", M{"content": ""}), record.Pass},
		"a model's call in an old form": {model("function_call", M{"function_call": M{"name": "refund"}}), record.Error},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			NewProject(t).Run(Scenario("s", "Refund A1.", never("Sorry")), row.agent).Gives(row.want)
		})
	}
}
