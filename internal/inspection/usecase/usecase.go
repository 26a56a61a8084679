// Package usecase reads the files that set up the agent service for one plant: agents.yaml, the policy and the prompts.
package usecase

import (
	"cmp"
	"strings"

	"agentv/internal/inspection/detections"
)

// The actions that the rules know by name.
const (
	HaltPipeline        = "HALT_PIPELINE"
	ScheduleMaintenance = "SCHEDULE_MAINTENANCE"
	Monitor             = "MONITOR"
	Continue            = "CONTINUE"
)

const (
	defaultMinConfidence = 0.5
	defaultThreshold     = 0.7
	defaultMaxQuoted     = 500
)

// UseCase is one consistent reading of the files. It does not change.
type UseCase struct {
	ID        string
	SHA256    string // of the three files
	Selection detections.Selection
	Registry  []Entry // each after its dependencies

	// Config and Policy are the files as they were written, for modules and prompts.
	Config, Policy map[string]any
	Files          Files // those that were read
	// Notes name the settings that have no effect, and what was left to a default.
	Notes []string

	DefaultAction string
	critical      map[string]bool // these four by folded label
	nonActionable map[string]bool
	thresholds    map[string]float64
	actions       map[string]string
	sections      map[string]string
}

// Rule is what the policy says about a class.
type Rule struct {
	Threshold  float64
	Action     string
	Critical   bool
	Actionable bool
}

// Rule returns the rule for a label, in any case.
func (u *UseCase) Rule(label string) Rule {
	label = detections.Fold(label)
	rule := Rule{Threshold: defaultThreshold, Action: cmp.Or(u.actions[label], u.DefaultAction), Critical: u.critical[label]}
	if threshold, set := u.thresholds[label]; set {
		rule.Threshold = threshold
		// Whoever gave the class a threshold wants to hear of it, whatever the default is.
		if u.actions[label] == "" && strings.EqualFold(rule.Action, Continue) {
			rule.Action = Monitor
		}
	}
	if rule.Critical {
		rule.Action = cmp.Or(u.actions[label], HaltPipeline)
	}
	rule.Actionable = !u.nonActionable[label] && !strings.EqualFold(rule.Action, Continue)
	return rule
}

// Section returns a section of the prompt file, else the built-in one, else "".
func (u *UseCase) Section(name string) string { return u.sections[name] }
