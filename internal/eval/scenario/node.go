package scenario

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentv/internal/value"
)

func readNode(o object, position int) Node {
	node := Node{
		At:            o.at,
		ID:            o.name("id"),
		Task:          o.text("task_description"),
		Payload:       o.fields["input_payload"],
		Timeout:       readTimeout(o),
		MaxTurns:      o.count("max_turns"),
		Replies:       o.texts("hitl"),
		User:          readUser(o),
		Criteria:      readCriteria(o, "success_criteria"),
		RequiredTools: o.texts("required_tools"),
		StateChanges:  readStateChanges(o, "expected_state_changes"),
		Hygiene:       readHygiene(o),
	}
	if node.ID == "" {
		node.ID = "task-" + strconv.Itoa(position+1)
	}
	if _, isFlag := o.fields["hitl"].(bool); isFlag {
		o.wrong("hitl", "a list of replies to the agent's pauses")
	}
	if !o.has("task_description") && node.Payload == nil && node.User == nil {
		o.lacks("the node has no task_description")
	}
	o.each("expected_outcome", func(at value.Path, item any) {
		node.Checks = append(node.Checks, readCheck(o.object(at, item, checkShape)))
	})
	return node
}

func readTimeout(o object) time.Duration {
	const longest = 365 * 24 * time.Hour
	if text, isText := o.fields["timeout"].(string); isText {
		if timeout, err := time.ParseDuration(strings.ReplaceAll(text, " ", "")); err == nil && timeout > 0 {
			return timeout
		}
	}
	seconds, _ := o.number("timeout", 0, longest.Seconds(), "a number of seconds, or a time such as 2m")
	return time.Duration(seconds * float64(time.Second))
}

func readUser(node object) *User {
	if !node.has("user") {
		return nil
	}
	o := node.child("user", userShape)
	user := &User{Goal: o.name("goal"), Persona: o.name("persona")}
	if user.Goal == "" {
		o.lacks("the user has no goal")
	}
	return user
}

func readCheck(o object) Check {
	expected, given := o.fields["expected"]
	check := Check{
		At:       o.at,
		Target:   cmp.Or(o.word("target"), "message"),
		Property: o.name("property"),
		Mode:     cmp.Or(o.word("mode"), "exact"),
		Expected: expected,
		Negate:   o.flag("negate"),
		Fields:   o.fields,
	}
	if strings.HasPrefix(check.Target, "shim:") {
		_, name, _ := strings.Cut(o.name("target"), ":")
		check.Target = "shim:" + strings.TrimSpace(name)
	}
	// An answer is never null, so this check would be decided before the agent spoke.
	blank := expected == nil && check.Target == "message" && check.Property == "" && check.Mode == "exact"
	if !given || blank {
		o.lacks(`the check has no "expected"`)
	}
	if o.has("required") && !o.flag("required") {
		o.failf(o.at.Key("required"), "optional checks (required: false) are not supported; remove the check or make it required")
	}
	return check
}

func readCriteria(parent object, key string) (criteria []Criterion) {
	parent.each(key, func(at value.Path, item any) {
		if name, isName := item.(string); isName {
			item = map[string]any{"metric": name}
		}
		o := parent.object(at, item, criterionShape)
		criterion := Criterion{At: at, Metric: o.name("metric"), Threshold: 1, Fields: o.fields}
		if criterion.Metric == "" {
			o.lacks(`the criterion has no "metric"`)
		}
		if threshold, given := o.number("threshold", 0, 1, "a number from 0 to 1"); given {
			criterion.Threshold = threshold
		}
		criteria = append(criteria, criterion)
	})
	return criteria
}

func readStateChanges(parent object, key string) (changes []StateChange) {
	parent.each(key, func(at value.Path, item any) {
		o := parent.object(at, item, stateChangeShape)
		valueKey, given := o.either("value", "expected")
		change := StateChange{At: at, Path: o.name("path"), Value: o.fields[valueKey]}
		if change.Path == "" || !given {
			o.lacks(`a state change needs a "path" and a "value"`)
		}
		changes = append(changes, change)
	})
	return changes
}

func readHygiene(node object) (rules []HygieneRule) {
	if !node.has("state_hygiene") {
		return nil
	}
	parent, key := node, "state_hygiene"
	if fields, isObject := node.fields[key].(map[string]any); isObject && fields["path"] == nil {
		parent, key = node.child(key, hygieneShape), "rules"
		if len(fields) > 0 && !parent.has(key) {
			parent.lacks(`state_hygiene has no "rules"`)
		}
	}
	parent.each(key, func(at value.Path, item any) {
		o := node.object(at, item, hygieneRuleShape)
		expectedKey, given := o.either("expected", "value")
		rule := HygieneRule{At: at, Path: o.name("path"), Op: cmp.Or(o.word("op"), "eq"), Expected: o.fields[expectedKey]}
		switch {
		case rule.Path == "":
			o.lacks(`the rule has no "path"`)
		case !slices.Contains([]string{"eq", "exists", "not_exists", "contains"}, rule.Op):
			o.wrong("op", "eq, exists, not_exists or contains")
		case !given && (rule.Op == "eq" || rule.Op == "contains"):
			o.lacks(`the rule has no "expected"`)
		}
		rules = append(rules, rule)
	})
	return rules
}
