package inspection

import (
	"strings"
	"testing"

	"agentv/internal/inspection/outcome"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

func TestEventsWithARunIDBecomeRuns(t *testing.T) {
	t.Parallel()
	const window = `"status":"completed","start_id":1,"end_id":2`
	for _, c := range []struct{ payload, runID, refusal string }{
		{"\uFEFF" + `{"run_id":" a ",` + window + `}`, "a", ""},
		{`{"run_id":17,"schema_version":1.0,"device":["odd"],"video_filename":"` + strings.Repeat("v", 5000) + `",` + window + `}`, "17", ""},
		{`{"run_id":"a","status":"Completed","start_id":1790000000000000001,"end_id":1790000000000000001}`, "a", ""},
		{`{"run_id":"a","status":"completed","start_id":1790000000000000002,"end_id":1790000000000000001}`, "a", "is above"},
		{`{"run_id":"a","status":"completed","start_id":1,"end_id":null}`, "a", "are 1 and null"},
		{`{"run_id":"a","status":"completed","start_id":-1,"end_id":1.79e18}`, "a", "whole numbers"},
		{`{"run_id":"a","status":"completed","start_id":0,"end_id":9223372036854775808}`, "a", "whole numbers"},
		{`{"run_id":"\"NaN","pipeline_status":{"fps":NaN,"span":[-Infinity,Infinity]},` + window + `}`, `"NaN`, ""},
		{`{"run_id":"a","status":"completed","start_id":1,"end_id":NaN}`, "a", "whole numbers"},
		{`{"run_id":"a","status":"aborted"}`, "a", `"aborted"`},
		{`{"run_id":"a"}`, "a", "status is null"},
		{`{"run_id":"a","schema_version":["1"],` + window + `}`, "a", "schema_version"},
		{`{"run_id":"a","status":"error",` + window + `}`, "a", "given twice"},
		{`{"x":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + `,"run_id":"a"}`, "a", "nested"},
		{`{"run_id":"a",` + window, "", ""},
		{`{"run_id":"a\u0000"}`, "", ""},
		{`{"run_id":"` + strings.Repeat("é", 129) + `"}`, "", ""},
		{`{"run_id":true}`, "", ""},
	} {
		trigger, err := parseEvent([]byte(c.payload), 1<<20, nil)
		if trigger.RunID != c.runID || (err != nil) != (c.runID == "") || (trigger.Refusal != nil) != (c.refusal != "") {
			t.Errorf("%.100s: got %s and %v", c.payload, value.JSON(trigger), err)
		} else if c.refusal != "" {
			testkit.Contains(t, trigger.Refusal.Message, c.refusal)
		}
	}
}

func FuzzParseEvent(f *testing.F) {
	f.Add([]byte(`{"run_id":"a","status":"completed","start_id":1,"end_id":2,"pipeline_status":{"a":[1e308]}}`))
	f.Add([]byte("{\"run_id\":\"\xff\",\"error\":7,\"error\":8}"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		trigger, err := parseEvent(payload, 200, nil)
		if err != nil {
			return
		}
		if trigger.Refusal == nil && *trigger.MinID > *trigger.MaxID {
			t.Errorf("the window is backwards: %s", value.JSON(trigger))
		}
		if stored, err := outcome.Decode(value.JSON(trigger.Begin())); err != nil || stored.RunID != trigger.RunID {
			t.Errorf("%s cannot be stored: %v", payload, err)
		}
	})
}
