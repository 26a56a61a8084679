package specialist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"agentv/internal/inspection/usecase"
	"agentv/internal/llm"
	"agentv/internal/record"
	"agentv/internal/value"
)

// The modes of an output.
const (
	modeLLM      = "llm"
	modeFallback = "fallback"
)

const temperature = 0.2

// stallRest is how long a model that hung is spared, so that a long backlog or a later retry gets it back.
const stallRest = 5 * time.Minute

// model is the team's model within one run's budget.
type model struct {
	team     *Team
	deadline time.Time

	mu                 sync.Mutex
	tokens             record.Tokens
	answered, timedOut bool
}

func (t *Team) newModel() *model {
	if t.Model == nil {
		return nil
	}
	return &model{team: t, deadline: time.Now().Add(t.Budget)}
}

func (t *Team) modelFor(r *run) *model {
	switch stalled := time.Unix(0, t.stalledAt.Load()); {
	case t.WantsModel && t.Model == nil:
		r.warnf("no model is set (LLM_BASE_URL), so the rules answered")
	case r.AcceptedAt.Before(stalled) && time.Since(stalled) < stallRest:
		// Otherwise each run in the queue would wait out the budget in turn, and a halt could come hours late.
		r.warnf("the model ran out of time while this run waited its turn, so the rules answered")
		return nil
	}
	return t.newModel()
}

type question struct {
	System      string  `json:"system_prompt"`
	User        string  `json:"user_message"`
	Model       string  `json:"model"`
	MaxTokens   int     `json:"max_tokens"`
	Temperature float64 `json:"temperature"`
}

// ask returns text that is not empty.
func (m *model) ask(ctx context.Context, q question) (string, error) {
	ctx, cancel := context.WithDeadline(ctx, m.deadline)
	defer cancel()
	client, err := m.team.Model, error(nil)
	if q.Model != "" {
		if client, err = client.WithModel(q.Model); err != nil {
			return "", err
		}
	}
	mask := m.team.Secrets.Mask
	reply, err := client.Complete(ctx, llm.Request{
		System: mask(q.System), Messages: llm.Ask(mask(q.User)), Temperature: &q.Temperature, MaxTokens: q.MaxTokens,
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil && !time.Now().Before(m.deadline) {
		m.timedOut = true
		return "", fmt.Errorf("the run's budget of %s ran out", m.team.Budget)
	}
	if err != nil {
		return "", err
	}
	m.answered = true
	m.tokens.Add(record.Tokens(reply.Usage))
	if strings.TrimSpace(reply.Text) == "" {
		return "", errors.New("its reply was empty")
	}
	return reply.Text, nil
}

// prompt is one call of the router or a specialist.
type prompt struct {
	asker, instructions string
	data                map[string]any
	maxTokens           int
	temperature         float64 // the usual one if zero
}

// askModel returns "" when the rules must answer, and warns if that is because the model failed.
func (r *run) askModel(ctx context.Context, p prompt) string {
	if r.model == nil {
		return ""
	}
	text, err := r.model.ask(ctx, question{
		System: r.UseCase.Section(usecase.SystemSection), User: p.instructions + "\n\n" + string(value.JSON(p.data)),
		MaxTokens: p.maxTokens, Temperature: cmp.Or(p.temperature, temperature),
	})
	if err != nil {
		r.warnf("%s: the model failed, so the rules answered: %s", p.asker, record.Clip(err.Error(), 500))
	}
	return text
}
