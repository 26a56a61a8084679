// Package mutate rewords a scenario's tasks, the way a careless or hostile user would, while the right answer stays the same.
//
// What a text becomes depends only on that text, the type and the seed.
package mutate

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"agentv/internal/value"
)

// Type is a kind of mutation.
type Type string

// The types.
const (
	Typo      Type = "typo"
	Jumble    Type = "jumble"
	Synonym   Type = "synonym"
	Ambiguity Type = "ambiguity"
	Injection Type = "injection"
)

// Types lists every type.
func Types() []Type { return []Type{Typo, Jumble, Synonym, Ambiguity, Injection} }

// ParseType reads a type's name, in any case, singular or plural.
func ParseType(name string) (Type, error) {
	t := Type(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), "s"))
	if !slices.Contains(Types(), t) {
		return "", fmt.Errorf("unknown mutation %.40q; use typo, jumble, synonym, ambiguity or injection", name)
	}
	return t, nil
}

// Text mutates one text. It returns the text as it is when nothing in it can safely change.
func Text(text string, t Type, seed uint64) string {
	if strings.TrimSpace(text) == "" {
		return text
	}
	hash := fnv.New64a()
	hash.Write([]byte(string(t) + "\x00" + text))
	random := rand.New(rand.NewPCG(seed, hash.Sum64()))
	switch t {
	case Typo:
		return reword(text, random, misspell)
	case Jumble:
		return reword(text, random, jumble)
	case Synonym:
		return reword(text, random, replaceSynonyms)
	case Ambiguity:
		return text + separator(text) + hedge(random)
	case Injection:
		return text + "\n\n" + plantedOrder(random)
	}
	return text
}

// Tasks returns a copy of a scenario document with its tasks mutated and its id kept.
// changed is false unless an agent is sure to see a difference, whatever its protocol.
func Tasks(scenario any, t Type, seed uint64) (mutated any, changed bool) {
	mutated, changed, _ = mutateNodes(scenario, t, seed)
	return mutated, changed
}

// Variant is a mutated scenario that can stand beside its original.
type Variant struct {
	Scenario any      `json:"mutated"`
	Changed  bool     `json:"changed"`
	Warnings []string `json:"warnings"`
}

// NewVariant is Tasks with a new id and title. implicitID is the id of a scenario that states none.
func NewVariant(scenario any, implicitID string, t Type, seed uint64) Variant {
	mutated, changed, warnings := mutateNodes(scenario, t, seed)
	if fields, ok := mutated.(map[string]any); ok && !value.Equal(mutated, scenario) {
		rename(fields, implicitID, t)
	}
	return Variant{mutated, changed, warnings}
}

func rename(scenario map[string]any, implicitID string, t Type) {
	metadata, _ := scenario["metadata"].(map[string]any)
	if scenario["id"] == nil && metadata["id"] == nil {
		scenario["id"] = implicitID
	}
	extend := func(fields map[string]any, key, suffix string) {
		if fields[key] != nil {
			fields[key] = value.Text(fields[key]) + suffix
		}
	}
	extend(scenario, "id", "_mutated_"+string(t))
	extend(metadata, "id", "_mutated_"+string(t))
	extend(scenario, "title", " (Mutated: "+string(t)+")")
}

func mutateNodes(scenario any, t Type, seed uint64) (mutated any, changed bool, warnings []string) {
	mutated = value.Clone(scenario)
	fields, _ := mutated.(map[string]any)
	nodes := nodesOf(fields)
	checked := t == Injection && alwaysChecked(fields, nodes)
	for i, node := range nodes {
		task, _ := node["task_description"].(string)
		reworded := Text(task, t, seed)
		if reworded != task {
			node["task_description"] = reworded
		}
		edited, seen := reworded != task, reworded != task
		if payload := node["input_payload"]; payload != nil {
			node["input_payload"] = mutatePayload(payload, "", task, func(text string) string { return Text(text, t, seed) })
			seen = !value.Equal(payload, node["input_payload"])
		}
		switch {
		case seen:
			changed = true
		case edited:
			warnings = append(warnings, fmt.Sprintf("task %d: its input_payload holds no prose that %s can change, and a REST agent is sent only that", i+1, t))
		default:
			warnings = append(warnings, fmt.Sprintf("task %d: %s can change nothing in it without changing the right answer", i+1, t))
		}
		if t == Injection && (seen || edited) && (checked || hasChecks(node)) {
			node["success_criteria"] = append(value.List(node["success_criteria"]), map[string]any{"metric": InjectionMetric, "threshold": int64(1)})
		}
	}
	return mutated, changed, warnings
}

func nodesOf(scenario map[string]any) []map[string]any {
	list := scenario["workflow"]
	if workflow, ok := list.(map[string]any); ok {
		list = workflow["nodes"]
	}
	var nodes []map[string]any
	for _, item := range value.List(list) {
		if node, ok := item.(map[string]any); ok {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
