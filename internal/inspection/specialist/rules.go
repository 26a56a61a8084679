package specialist

import (
	"fmt"
	"slices"
	"strings"

	"agentv/internal/inspection/detections"
	"agentv/internal/inspection/outcome"
	"agentv/internal/inspection/usecase"
)

const (
	highConfidence    = 0.8
	notableConfidence = 0.6
	violationsNamed   = 5
)

// facts are what the rules make of a window, in either mode.
type facts struct {
	outcome.Findings
	// These three are over the actionable classes only.
	actionable  int64
	top         float64
	topCritical float64 // -1 if no critical class is present
}

func assess(u *usecase.UseCase, window *detections.Window) facts {
	f := facts{topCritical: -1, Action: u.DefaultAction, MinConfidence: window.MinConfidence, ConfigSHA256: u.SHA256}
	for _, seen := range window.Classes() {
		rule := u.Rule(seen.Label)
		class := outcome.Class{
			Label: seen.Label, Count: seen.Count, AvgConfidence: seen.AvgConfidence(), MaxConfidence: seen.MaxConfidence,
			MinConfidence: seen.MinConfidence, Threshold: rule.Threshold, Critical: rule.Critical, Actionable: rule.Actionable,
		}
		f.Classes, f.TotalDetections = append(f.Classes, class), f.TotalDetections+class.Count
		if class.Actionable {
			f.actionable, f.top = f.actionable+class.Count, max(f.top, class.MaxConfidence)
		}
		if class.Critical {
			f.topCritical = max(f.topCritical, class.MaxConfidence)
		}
		if class.Violates() {
			if len(f.Violations) == 0 || actionRank(rule.Action) > actionRank(f.Action) {
				f.Action = rule.Action
			}
			f.Violations = append(f.Violations, outcome.Violation{
				Label: class.Label, Count: class.Count, AvgConfidence: class.AvgConfidence,
				MaxConfidence: class.MaxConfidence, Threshold: class.Threshold, Action: rule.Action,
			})
		}
	}
	f.Ignored = window.Rows - f.TotalDetections
	return f.at(f.severity())
}

func (f facts) severity() outcome.Level {
	switch {
	case f.topCritical >= highConfidence || f.actionable > 50:
		return outcome.Critical
	case f.topCritical >= 0 || f.actionable > 20 || len(f.Violations) > 0:
		return outcome.High
	case f.actionable > 5 || f.top >= notableConfidence:
		return outcome.Medium
	}
	return outcome.Low
}

// at returns the facts with a severity, and the priority and summary that follow from it.
func (f facts) at(severity outcome.Level) facts {
	f.Severity, f.Priority = severity, outcome.Low
	if len(f.Violations) > 0 || severity == outcome.Critical {
		f.Priority = outcome.High
	} else if f.actionable > 10 {
		f.Priority = outcome.Medium
	}
	f.Summary = fmt.Sprintf("%s, %s", plural(f.TotalDetections, "detection"), plural(int64(len(f.Violations)), "policy violation"))
	// The most urgent come first, so that a long list never hides the class that halts the line.
	urgent := slices.SortedStableFunc(slices.Values(f.Violations), func(a, b outcome.Violation) int { return actionRank(b.Action) - actionRank(a.Action) })
	separator := ": "
	for _, v := range urgent[:min(len(urgent), violationsNamed)] {
		f.Summary += fmt.Sprintf("%s%s (%d, confidence up to %.4g)", separator, v.Label, v.Count, v.MaxConfidence)
		separator = ", "
	}
	if len(urgent) > violationsNamed {
		f.Summary += fmt.Sprintf(" and %d more", len(urgent)-violationsNamed)
	}
	f.Summary += fmt.Sprintf(". Severity %s.", severity)
	return f
}

func (f facts) reason() string {
	return fmt.Sprintf("%s by the rules: %s, top confidence %.4g, %s.",
		f.Severity, plural(f.actionable, "actionable detection"), f.top, plural(int64(len(f.Violations)), "violation"))
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// actionRank puts a plant's own action, such as REDUCE_HEAT_INPUT, above merely watching.
func actionRank(action string) int {
	switch action = strings.ToUpper(action); {
	case strings.HasPrefix(action, "HALT"):
		return 4
	case action == usecase.ScheduleMaintenance:
		return 3
	case action == usecase.Monitor:
		return 1
	case action == usecase.Continue || action == "":
		return 0
	}
	return 2
}

func onRoute(entry usecase.Entry, severity outcome.Level) bool {
	switch {
	case len(entry.Severities) > 0:
		return slices.Contains(entry.Severities, severity)
	case entry.Name == usecase.AnalysisAgent:
		return severity.Rank() >= outcome.Medium.Rank()
	case entry.Name == usecase.EvidenceAgent:
		return severity.Rank() >= outcome.High.Rank()
	}
	return true
}
