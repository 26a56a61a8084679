package checks_test

import (
	"strings"
	"testing"

	"agentv/internal/record"
	. "agentv/internal/testkit"
	"agentv/internal/value"
)

func userSays(words string, done bool) M { return Chat(value.Text(M{"message": words, "done": done})) }

func refundTalk() M {
	return M{
		"max_turns": 5,
		"tools":     M{"refund": M{"output": M{"ledger": "internal-only"}}},
		"workflow":  []M{{"user": M{"goal": "Get order A1 refunded.", "persona": "Curt."}, "required_tools": []string{"refund"}}},
	}
}

func TestASimulatedUserTalksUntilTheGoalIsMet(t *testing.T) {
	t.Parallel()
	p, model := withModel(t, userSays("Refund, please.", true), userSays("A1. Bye.", true))
	url, agent := scripted(t, Final("Which order? "+judgeKey), CallTool("refund", nil), Final("Refunded."))
	p.Run(refundTalk(), url).Gives(record.Pass)
	heard := agent.Seen("POST /agent")
	Equal(t, "what the agent heard", []any{At(heard[0].JSON, "task_description"), At(heard[1].JSON, "task_description")}, []string{"Refund, please.", "A1. Bye."})
	Contains(t, At(model.Seen(completions)[1].JSON, "messages[-1].content").(string),
		"Get order A1 refunded.", "Curt.", `User: "Refund, please."`, `Agent: "Which order? [masked]"`)
}

func TestHowASimulatedConversationEnds(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		replies []any
		want    record.Verdict
	}{
		"satisfied by mere words": {[]any{userSays("Refund A1.", false), userSays("", true)}, record.Fail},
		"never satisfied":         {[]any{userSays("Refund A1.", false)}, record.Fail},
		"unreadable":              {[]any{userSays("Refund A1.", false), Chat("Hello!")}, record.Unscored},
		"silent":                  {[]any{userSays("", true)}, record.Unscored},
		"refused":                 {[]any{Reply{Status: 403}}, record.Unscored},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, _ := withModel(t, row.replies...)
			url, _ := scripted(t, Final("Refunded."))
			p.Run(refundTalk(), url).Gives(row.want)
		})
	}
}

func TestASimulatedUserSeesNoToolResults(t *testing.T) {
	t.Parallel()
	p, model := withModel(t, userSays("Refund A1.", false), userSays("", true))
	url, _ := scripted(t, CallTool("refund", nil), Final("Refunded."))
	p.Run(refundTalk(), url).Gives(record.Pass)
	Equal(t, "the ledger is shown", strings.Contains(model.Seen(completions)[1].Text, "internal-only"), false)
}
