// Package checks_test drives the judge, the simulated user and plugins through the command line.
package checks_test

import (
	"testing"

	"agentv/internal/cli"
	. "agentv/internal/testkit"
)

func TestMain(m *testing.M) { Main(m, cli.Main) }

const (
	completions = "POST /v1/chat/completions"
	judgeKey    = "key-0123456789"
)

// withModel returns a project whose model gives these replies.
func withModel(t *testing.T, replies ...any) (*Project, *Mock) {
	model := NewMock(t).On(completions, replies...)
	return NewProject(t).With("JUDGE_PROVIDER=openai", "JUDGE_MODEL=m", "OPENAI_API_KEY="+judgeKey, "OPENAI_BASE_URL="+model.URL+"/v1"), model
}

// scripted starts an agent of the action protocol.
func scripted(t *testing.T, replies ...any) (url string, agent *Mock) {
	agent = NewMock(t).On("POST /agent", replies...)
	return agent.URL + "/agent", agent
}

// echo answers with the task.
func echo(r Request) any { return Final(At(r.JSON, "task_description").(string)) }

func node(keys M) M {
	if keys["task_description"] == nil {
		keys["task_description"] = "Decide loan 7."
	}
	return M{"workflow": []M{keys}}
}
