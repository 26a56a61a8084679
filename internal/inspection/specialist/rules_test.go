package specialist

import (
	"bytes"
	"context"
	"io"
	"testing"

	"pgregory.net/rapid"

	"agentv/internal/inspection/detections"
	"agentv/internal/inspection/outcome"
	"agentv/internal/inspection/usecase"
	"agentv/internal/testkit"
	"agentv/internal/testkit/plant"
	"agentv/internal/value"
)

// page is a storage whose rows fit in one page.
type page plant.Rows

func (page) Watermark(context.Context) (*int64, error) { return nil, nil }

func (p page) Summary(context.Context, detections.Range) ([]byte, error) {
	return value.JSON(plant.Rows(p).Summary(nil)), nil
}

func (p page) Rows(_ context.Context, _ detections.Query, read func(io.Reader) error) error {
	return read(bytes.NewReader(value.JSON(p)))
}

func welds(t *testing.T) *usecase.UseCase {
	p := testkit.NewProject(t)
	u, err := new(usecase.Loader).Load(usecase.Files{
		Config: p.Path(p.Write("agents.yaml", "use_case_id: welds\npolicy: {critical_classes: [Crack, Burn], non_actionable_classes: [Good]}")),
		Policy: p.Path(p.Write("policy.json", `{"min_conf_global": 0.3, "per_class_thresholds": {"Gap": 0.5}, "thresholds": {"Dent": {"alert_above": 0.95}},
			"actions": {"burn": "HALT_LINE", "Gap": "CHECK_FIXTURING", "Wear": "SCHEDULE_MAINTENANCE", "Spatter": "CONTINUE"}}`)),
	})
	testkit.Check(t, err)
	return u
}

func factsOf(t *testing.T, u *usecase.UseCase, rows plant.Rows) facts {
	window, err := detections.Read(t.Context(), page(rows), detections.Range{}, u.Selection, detections.Patience{})
	testkit.Check(t, err)
	return assess(u, window)
}

func TestTheRules(t *testing.T) {
	t.Parallel()
	u, of := welds(t), plant.Detections
	for _, c := range []struct {
		name               string
		rows               plant.Rows
		severity, priority outcome.Level
		action             string
	}{
		{"nothing", nil, "LOW", "LOW", "MONITOR"},
		{"noise", of(99, "Crack", 0.29), "LOW", "LOW", "MONITOR"},
		{"harmless classes", of(60, "good", 0.99).Add(60, "Spatter", 0.99), "LOW", "LOW", "MONITOR"},
		{"five", of(5, "Dent", 0.59), "LOW", "LOW", "MONITOR"},
		{"six", of(6, "Dent", 0.3), "MEDIUM", "LOW", "MONITOR"},
		{"one that is notable", of(1, "Dent", 0.6), "MEDIUM", "LOW", "MONITOR"},
		{"eleven", of(11, "Dent", 0.3), "MEDIUM", "MEDIUM", "MONITOR"},
		{"twenty-one", of(21, "Dent", 0.3), "HIGH", "MEDIUM", "MONITOR"},
		{"fifty-one", of(51, "Dent", 0.3), "CRITICAL", "HIGH", "MONITOR"},
		{"a faint critical one", of(1, "Crack", 0.3), "HIGH", "LOW", "MONITOR"},
		{"a critical one among faint ones", of(9, "Crack", 0.3).Add(1, "CRACK", 0.7), "HIGH", "HIGH", "HALT_PIPELINE"},
		{"an average exactly at the threshold", of(3, "Scratch", 0.7), "HIGH", "HIGH", "MONITOR"},
		{"an average under it", of(1, "Scratch", 0.99).Add(1, "Scratch", 0.3), "MEDIUM", "LOW", "MONITOR"},
		{"noise does not lower an average", of(1, "Dent", 0.99).Add(9, "Dent", 0.1), "HIGH", "HIGH", "MONITOR"},
		{"a plant's action outranks watching", of(2, "Scratch", 0.9).Add(1, "Gap", 0.5), "HIGH", "HIGH", "CHECK_FIXTURING"},
		{"a halt outranks all", of(2, "Wear", 0.9).Add(1, "Burn", 0.8), "CRITICAL", "HIGH", "HALT_LINE"},
	} {
		f := factsOf(t, u, c.rows)
		testkit.Equal(t, c.name, []any{f.Severity, f.Priority, f.Action}, []any{c.severity, c.priority, c.action})
	}
}

func TestNothingHidesACriticalDetection(t *testing.T) {
	t.Parallel()
	u := welds(t)
	rapid.Check(t, func(r *rapid.T) {
		rows := plant.Detections(1, "Crack", rapid.Float64Range(0.7, 1).Draw(r, "the crack"))
		for range rapid.IntRange(0, 6).Draw(r, "groups") {
			label := rapid.SampledFrom([]string{"crack", "Good", "Wear", "Spatter", "Gap"}).Draw(r, "label")
			rows = rows.Add(rapid.IntRange(1, 40).Draw(r, "rows"), label, rapid.Float64Range(0, 1).Draw(r, "confidence"))
		}
		if f := factsOf(t, u, rows); f.Priority != outcome.High || f.Action != usecase.HaltPipeline {
			r.Fatalf("got %s and %s", f.Priority, f.Action)
		}
	})
}
