package usecase

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"agentv/internal/inspection/detections"
)

func (u *UseCase) readPolicy(policy node) {
	u.DefaultAction = cmp.Or(policy.field("default_action").text(), Monitor)
	if strings.EqualFold(u.DefaultAction, Continue) {
		u.notef("default_action is %s, so a class that is not critical, and has no threshold or action of its own, raises no alarm", Continue)
	}
	u.thresholds, u.actions = readThresholds(policy.field("thresholds")), map[string]string{}
	others := readThresholds(policy.field("per_class_thresholds"))
	for _, label := range slices.Sorted(maps.Keys(others)) {
		if threshold, set := u.thresholds[label]; !set {
			u.thresholds[label] = others[label]
		} else if threshold != others[label] {
			u.notef("per_class_thresholds has no effect on %q, since thresholds sets it to %v", label, threshold)
		}
	}
	for _, class := range policy.field("actions").fields() {
		setOnce(u.actions, class, class.name())
	}
}

func readThresholds(classes node) map[string]float64 {
	thresholds := map[string]float64{}
	for _, class := range classes.fields() {
		threshold := class
		if _, isMapping := class.value.(map[string]any); isMapping {
			threshold = class.field("alert_above")
		}
		if threshold.written() {
			setOnce(thresholds, class, threshold.confidence(0))
		}
	}
	return thresholds
}

// setOnce refuses two values for one label, since either could be the one that was meant.
func setOnce[T comparable](byLabel map[string]T, class node, setting T) {
	label := detections.Fold(class.key())
	if earlier, set := byLabel[label]; set && earlier != setting {
		class.faultf("is %v here and %v in another entry; labels match in any case, so keep one", setting, earlier)
	}
	byLabel[label] = setting
}

func (u *UseCase) readSelection(analysis, policyFloor node) {
	u.Selection.MaxQuoted = analysis.field("max_detections_per_run").count(defaultMaxQuoted)
	if floor := analysis.field("min_confidence"); floor.written() {
		u.Selection.MinConfidence = floor.confidence(0)
	} else {
		u.Selection.MinConfidence = policyFloor.confidence(defaultMinConfidence)
	}
	for _, label := range slices.Sorted(maps.Keys(u.thresholds)) {
		if u.thresholds[label] < u.Selection.MinConfidence {
			u.notef("the threshold of %q is %v, but detections under min_confidence %v count nowhere", label, u.thresholds[label], u.Selection.MinConfidence)
		}
	}
}

func (u *UseCase) readClasses(policy node) {
	u.critical, u.nonActionable = map[string]bool{}, map[string]bool{}
	for _, item := range policy.field("non_actionable_classes").items() {
		u.nonActionable[detections.Fold(item.label())] = true
	}
	harmless := func(label string) bool {
		return u.nonActionable[label] || strings.EqualFold(u.actions[label], Continue)
	}
	critical := policy.field("critical_classes")
	if !critical.given() {
		for _, label := range []string{"rupture", "disconnect"} {
			u.critical[label] = !harmless(label)
		}
	}
	for _, item := range critical.items() {
		label := item.label()
		if u.critical[detections.Fold(label)] = true; harmless(detections.Fold(label)) {
			item.faultf("is %q, which is also in non_actionable_classes or has the action %s; a class cannot be both critical and non-actionable", label, Continue)
		}
		if strings.Contains(label, ",") {
			u.notef("the critical class %q is taken as one label; to name several, write [%s]", label, label)
		}
	}
}
