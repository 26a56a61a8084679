package specialist

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"agentv/internal/inspection/detections"
	"agentv/internal/inspection/outcome"
	"agentv/internal/inspection/usecase"
	"agentv/internal/value"
)

const (
	citedPerClass     = 5
	stockInstructions = "Review the detection summary and the other specialists' results, and report what they mean for your subject: "
)

func (r *run) summary() map[string]any { return map[string]any{"by_class": r.facts.Classes} }

// addText gives an output its mode and, if the model answers, its text under key.
func (r *run) addText(ctx context.Context, entry usecase.Entry, output map[string]any, key string, p prompt) map[string]any {
	builtInSection := strings.ToUpper(strings.TrimSuffix(strings.TrimPrefix(entry.Module, "src.agents."), "_agent"))
	p.asker, p.instructions = entry.Name, cmp.Or(r.UseCase.Section(entry.Section), p.instructions, r.UseCase.Section(builtInSection))
	output["mode"] = modeFallback
	if text := r.askModel(ctx, p); text != "" {
		output["mode"], output[key] = modeLLM, text
	}
	return output
}

func (r *run) policy(ctx context.Context, entry usecase.Entry) map[string]any {
	output := map[string]any{"violations": r.facts.Violations, "recommendation": r.facts.Action, "summary": r.summary()}
	data := maps.Clone(output)
	data["settings"] = r.UseCase.Config["policy"]
	return r.addText(ctx, entry, output, "policy", prompt{data: data, maxTokens: 512})
}

func (r *run) analysis(ctx context.Context, entry usecase.Entry) map[string]any {
	var counts, frames []map[string]any
	for _, class := range r.Window.Classes() {
		counts = append(counts, map[string]any{"label": class.Label, "count": class.Count})
		frames = append(frames, map[string]any{"label": class.Label, "first_frame": class.FirstFrame, "last_frame": class.LastFrame})
	}
	output := map[string]any{
		"total_detections": r.facts.TotalDetections, "by_class": counts, "high_confidence": r.Window.Quote(highConfidence, math.MaxInt),
	}
	data := map[string]any{
		"total_detections": r.facts.TotalDetections, "min_confidence": r.facts.MinConfidence, "summary": r.summary(), "frames": frames,
	}
	return r.addText(ctx, entry, output, "report", prompt{data: data, maxTokens: 2048})
}

func (r *run) evidence(ctx context.Context, entry usecase.Entry) map[string]any {
	var labels []string
	var top float64
	for _, class := range r.facts.Classes {
		labels, top = append(labels, class.Label), max(top, class.MaxConfidence)
	}
	cited := r.Window.Quote(0, citedPerClass)
	var ids, frames []any
	seenFrames := map[string]bool{}
	for _, text := range cited {
		parsed, _ := value.Parse(text)
		row, _ := parsed.(map[string]any)
		if row["id"] != nil {
			ids = append(ids, row["id"])
		}
		if frame := row["frame_id"]; frame != nil && !seenFrames[value.Text(frame)] {
			frames, seenFrames[value.Text(frame)] = append(frames, frame), true
		}
	}
	output := map[string]any{
		"record_count": r.facts.TotalDetections, "unique_labels": labels, "max_confidence": top,
		"detections": cited, "detection_ids": ids, "frames": frames, "config_sha256": r.UseCase.SHA256,
	}
	data := map[string]any{"summary": r.summary(), "detections": cited, "settings": r.UseCase.Config["evidence"]}
	return r.addText(ctx, entry, output, "evidence", prompt{data: data, maxTokens: 600})
}

func (r *run) ticket(ctx context.Context, entry usecase.Entry, upstream map[string]any) map[string]any {
	digest := sha256.Sum256([]byte(r.result.RunID))
	f, violations := r.final, any(r.final.Violations)
	if own, _ := upstream[usecase.PolicyAgent].(map[string]any); own != nil && r.tasks[usecase.PolicyAgent].InPython() {
		f, violations = f.withOwnPolicy(own)
		r.raised.Store(&f)
	}
	output := map[string]any{
		// The same for every attempt at a run, and different for runs that arrive in one second.
		"ticket_id": fmt.Sprintf("TICKET-%s-%X", r.AcceptedAt.UTC().Format("20060102150405"), digest[:6]),
		"priority":  f.Priority, "severity": f.Severity, "summary": f.Summary, "violations": violations, "recommended_action": f.Action,
	}
	// The quoted rows would crowd a small model's context, and the ticket needs none.
	brief := map[string]any{}
	for name, result := range upstream {
		fields := maps.Clone(result.(map[string]any))
		delete(fields, "high_confidence")
		brief[name] = fields
	}
	data := map[string]any{"ticket": maps.Clone(output), "upstream": brief}
	return r.addText(ctx, entry, output, "ticket", prompt{data: data, maxTokens: 300})
}

// withOwnPolicy lets a module that replaces the policy specialist add violations and raise the action.
func (f facts) withOwnPolicy(own map[string]any) (raised facts, violations any) {
	if action, _ := own["recommendation"].(string); actionRank(action) > actionRank(f.Action) {
		f.Action = action
	}
	reported, _ := own["violations"].([]any)
	if len(reported) == 0 {
		return f, f.Violations
	}
	all := slices.Clone(reported)
	for _, found := range f.Violations {
		if !slices.ContainsFunc(reported, func(v any) bool {
			label, _ := value.Path{"label"}.Get(v)
			return detections.Fold(value.Text(label)) == detections.Fold(found.Label)
		}) {
			all = append(all, found)
		}
	}
	if f.Severity != outcome.Critical {
		f = f.at(outcome.High)
	}
	f.Priority = outcome.High
	f.Summary += fmt.Sprintf(" The policy module reports %s.", plural(int64(len(reported)), "violation"))
	return f, all
}

func (r *run) generic(ctx context.Context, entry usecase.Entry, upstream map[string]any) map[string]any {
	output := map[string]any{"agent": entry.Name, "summary": r.summary(), "upstream_used": slices.Sorted(maps.Keys(upstream))}
	r.addText(ctx, entry, output, "output", prompt{
		instructions: cmp.Or(entry.Instructions, stockInstructions+entry.Name), maxTokens: entry.MaxTokens,
		data: map[string]any{"summary": r.summary(), "upstream": upstream},
	})
	text, answered := output["output"].(string)
	if !answered {
		output["note"] = "This specialist only asks the model, and no model answered."
	} else if parsed, err := value.Parse([]byte(text)); err == nil {
		output["output"] = parsed
	}
	return output
}
