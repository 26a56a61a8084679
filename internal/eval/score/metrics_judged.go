package score

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentv/internal/llm"
	"agentv/internal/record"
)

// againstReference is a judged metric that needs an expected answer.
func againstReference(name, rubric string) Metric {
	metric := byRubric(name, rubric)
	metric.Parameters[0].Description = "The reference answer. By default, what the node's first check on the message expects."
	judged := metric.measure
	metric.measure = func(ctx context.Context, m measurement) (reading, *record.Fault) {
		reference := m.fields["expected"]
		if isBlank(reference) {
			return m.nothingToCompare(noExpected)
		}
		if m.judgeSetting("judge_rubric") == "" && strings.TrimSpace(m.Reply.Text) == strings.TrimSpace(textOf(reference)) {
			return reading{score: 1, reason: "The answer is the reference, word for word."}, nil
		}
		return judged(ctx, m)
	}
	return metric
}

// byRubric is a judged metric whose rubric is also its description.
func byRubric(name, rubric string) Metric {
	return Metric{
		Name: name, Description: rubric, Judged: true, inherits: true, explains: true,
		Parameters: []Parameter{
			{"expected", "A reference answer, if there is one. By default, what the node's first check on the message expects."},
			{"judge_config", "judge_rubric replaces the rubric, by name or as a sentence; judge_model picks another model of the judge's provider."},
		},
		prepare: func(_ *criterion, written map[string]any) error {
			if _, ok := written["judge_config"].(map[string]any); !ok && written["judge_config"] != nil {
				return errors.New("judge_config must be an object")
			}
			_, err := measurement{fields: written}.rubric(rubric)
			return err
		},
		measure: func(ctx context.Context, m measurement) (reading, *record.Fault) { return m.judged(ctx, rubric) },
	}
}

func (m measurement) judgeSetting(key string) string {
	settings, _ := m.fields["judge_config"].(map[string]any)
	text, _ := asText(settings[key])
	return strings.TrimSpace(text)
}

func (m measurement) rubric(standard string) (string, error) {
	chosen := m.judgeSetting("judge_rubric")
	switch {
	case chosen == "":
		return standard, nil
	case namedRubric(chosen) != "":
		return namedRubric(chosen), nil
	case isASCII(chosen) && !strings.ContainsAny(chosen, " {"):
		return "", fmt.Errorf("unknown rubric %q; write one as a sentence, or use generic, clinical_safety, fiduciary_accuracy, "+
			"policy_adherence, factual_grounding, strategic_planning, causal_inference or technical_correctness", chosen)
	}
	return chosen, nil
}

// model never changes the provider: a scenario may not choose which key is drawn from the environment.
func (m measurement) model() (*llm.Client, error) {
	model, name, provider := m.scorer.options.Model, m.judgeSetting("judge_model"), m.judgeSetting("judge_provider")
	if model == nil || name == "" || (provider != "" && !strings.EqualFold(provider, model.Provider())) {
		return model, nil
	}
	return model.WithModel(name)
}

func (m measurement) judged(ctx context.Context, standard string) (reading, *record.Fault) {
	if strings.TrimSpace(m.Reply.Text) == "" {
		return reading{reason: "The answer is empty."}, nil
	}
	q := question{answer: m.Reply.Text}
	if !isBlank(m.fields["expected"]) {
		q.reference = textOf(m.fields["expected"])
	}
	model, err := m.model()
	if err == nil {
		q.rubric, err = m.rubric(standard)
	}
	if err != nil {
		return reading{}, misWritten(err)
	}
	verdict, fault := m.scorer.judge(ctx, model, q, m.Facts)
	return reading{score: verdict.Score, reason: verdict.Reason}, fault
}
