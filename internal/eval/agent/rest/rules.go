package rest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentv/internal/record"
	"agentv/internal/value"
)

// rules say how replies are read.
type rules struct {
	words      vocabulary
	overrides  []map[string]meaning // by lower-case value; the scenario's come first
	statusPath value.Path           // nil unless set, as is answerPath
	answerPath value.Path
}

// with lays the settings of a routing entry, or of a scenario's metadata, over r.
func (r rules) with(settings map[string]any) (rules, error) {
	for _, key := range [...]string{"mapping", "mapping_overrides", "overrides"} {
		if settings[key] == nil || (key == "mapping" && settings["status_field"] == nil) {
			continue
		}
		table, err := readOverrides(settings[key])
		if err != nil {
			return r, fmt.Errorf("%s: %w", key, err)
		}
		r.overrides = slices.Insert(slices.Clone(r.overrides), 0, table)
	}
	for _, key := range [...]string{"status_field", "status_path", "answer_path"} {
		text, err := textSetting(settings, key)
		if err != nil {
			return r, err
		}
		if text == "" {
			continue
		}
		path, err := value.ParsePath(text)
		if err != nil {
			return r, fmt.Errorf("%s: %w", key, err)
		}
		if path = append(value.Path{}, path...); key == "answer_path" {
			r.answerPath = path
		} else {
			r.statusPath = path
		}
	}
	return r, nil
}

func rulesOf(metadata, options map[string]any) (rules, error) {
	r, err := rules{}.with(options)
	if err != nil {
		return r, err
	}
	return r.with(metadata)
}

// AnswerPath returns the answer_path of a scenario's metadata, else of a target's options, else nil.
func AnswerPath(metadata, options map[string]any) (value.Path, error) {
	r, err := rulesOf(metadata, options)
	return r.answerPath, err
}

// Override looks a status up in the overrides of a scenario's metadata, then in those of a target's options.
// The action is empty if neither lists it.
func Override(status string, metadata, options map[string]any) (record.Action, error) {
	r, err := rulesOf(metadata, options)
	if err != nil {
		return "", record.Faultf(record.Error, record.InfraSimulatorException, "%v", err)
	}
	for _, table := range r.overrides {
		if m, found := table[overrideKey(status)]; found {
			return m.action(), nil
		}
	}
	return "", nil
}

func textSetting(settings map[string]any, key string) (string, error) {
	text, ok := settings[key].(string)
	if !ok && settings[key] != nil {
		return "", fmt.Errorf("%s must be text, not %s", key, value.Kind(settings[key]))
	}
	return strings.TrimSpace(text), nil
}

func readOverrides(given any) (map[string]meaning, error) {
	actions, ok := given.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("must be an object such as {LOAN_PENDING: hitl_pause}, not %s", value.Kind(given))
	}
	meanings := map[string]meaning{"finalanswer": finished, "completed": finished, "hitlpause": human, "processing": working, "error": failed}
	table := make(map[string]meaning, len(actions))
	for _, status := range slices.Sorted(maps.Keys(actions)) {
		action, key := value.Text(actions[status]), overrideKey(status)
		m, known := meanings[foldKey(action)]
		if !known {
			return nil, fmt.Errorf("%q maps to %q; the actions are final_answer, hitl_pause, processing and error", status, action)
		}
		if cmp.Or(table[key], m) != m {
			return nil, fmt.Errorf("%q is listed twice, in different letter case and with different actions", status)
		}
		table[key] = m
	}
	return table, nil
}

func overrideKey(status any) string { return strings.ToLower(strings.TrimSpace(value.Text(status))) }
