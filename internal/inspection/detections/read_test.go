package detections

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentv/internal/httpclient"
	"agentv/internal/inspection/outcome"
	"agentv/internal/testkit"
	"agentv/internal/testkit/plant"
	"agentv/internal/value"
)

type M = testkit.M

// capped is a storage in memory that never sends more than so many rows.
type capped struct {
	rows     plant.Rows
	cap      int
	requests int
}

func (c *capped) Watermark(context.Context) (*int64, error) { return nil, nil }

func (c *capped) Summary(_ context.Context, ids Range) ([]byte, error) {
	c.requests++
	return value.JSON(c.rows.Summary(ids.values())), nil
}

func (c *capped) Rows(_ context.Context, query Query, read func(io.Reader) error) error {
	c.requests++
	found := c.rows.List(query.values())
	return read(bytes.NewReader(value.JSON(found[:min(len(found), c.cap)])))
}

func TestEveryRowIsCountedOnceWhateverTheIDsAndTheCap(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var rows plant.Rows
		id := rapid.SampledFrom([]int64{0, 1, 1_790_000_000_000_000_000, math.MaxInt64 - 50}).Draw(t, "first id")
		for range rapid.IntRange(0, 60).Draw(t, "rows") {
			rows = append(rows, plant.Row{
				ID: id, Label: rapid.SampledFrom([]string{"Dent", "dent ", "Rupture"}).Draw(t, "label"), Confidence: float64(rapid.IntRange(0, 10).Draw(t, "tenths")) / 10,
			})
			gap := rapid.SampledFrom([]int64{1, 1, 1, 7, 1e9}).Draw(t, "gap")
			if id > math.MaxInt64-gap {
				break
			}
			id += gap
		}
		bound := rapid.SampledFrom([]*int64{nil, new(int64(0)), new(id - min(id, 5)), new(int64(math.MaxInt64))})
		ids := Range{bound.Draw(t, "min"), bound.Draw(t, "max")}
		want, got := map[string]int64{}, map[string]int64{}
		for _, row := range rows {
			if ids.holds(row.ID) && row.Confidence >= 0.3 {
				want[Fold(row.Label)]++
			}
		}
		source := &capped{rows: rows, cap: rapid.IntRange(1, 70).Draw(t, "cap")}
		window, err := Read(context.Background(), source, ids, Selection{0.3, 4}, Patience{})
		if err != nil {
			t.Fatal(err)
		}
		for _, class := range window.Classes() {
			got[Fold(class.Label)] = class.Count
		}
		if fmt.Sprint(got) != fmt.Sprint(want) || source.requests > 300+120*len(rows) {
			t.Fatalf("got %v in %d requests, want %v", got, source.requests, want)
		}
	})
}

func clientOf(t *testing.T, storage *testkit.Mock) *Client {
	client, err := httpclient.New(httpclient.Options{NoProxy: true})
	testkit.Check(t, err)
	base, err := httpclient.ParseURL(storage.URL)
	testkit.Check(t, err)
	return &Client{HTTP: client, URL: base, Timeout: testkit.Patience, Patience: Patience{Tries: 3, FirstWait: time.Millisecond}}
}

func readFrom(t *testing.T, storage *testkit.Mock, ids Range) (*Window, error) {
	client := clientOf(t, storage)
	return Read(t.Context(), client, ids, Selection{0.3, 6}, client.Patience)
}

func upTo(id int64) Range { return Range{new(int64(0)), &id} }

func TestALargeWindowIsReadInPagesAndKeepsItsRareClass(t *testing.T) {
	t.Parallel()
	storage := plant.Detections(PageRows+10, "Dent", 0.95).Add(2, "Rupture", 0.85).Storage(t)
	window, err := readFrom(t, storage, Range{})
	testkit.Check(t, err)
	quoted := window.Quote(0.8, math.MaxInt)
	testkit.Equal(t, "rows, pages and quotes", []any{window.Rows, len(storage.Seen(plant.ListRoute)), len(quoted)}, []any{PageRows + 12, 2, 6})
	testkit.Equal(t, "ruptures quoted", strings.Count(string(value.JSON(quoted)), "Rupture"), 2)
}

func TestStoragesThatCanBeRead(t *testing.T) {
	t.Parallel()
	rows := plant.Detections(9, "Dent", 0.7)
	list := func(r testkit.Request) any { return rows.List(r.URL.Query()) }
	brokenOff := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "9999")
		_, _ = io.WriteString(w, `[{"label":"Dent","confidence":0.7},{"la`)
	})
	for name, storage := range map[string]*testkit.Mock{
		"passing faults": rows.Storage(t).On(plant.ListRoute, testkit.Reply{Status: 429}, brokenOff, list),
		"a limit that is refused": rows.Storage(t).On(plant.ListRoute, func(r testkit.Request) any {
			if limit, _ := strconv.Atoi(r.URL.Query().Get("limit")); limit > 3 {
				return testkit.Reply{Status: 422}
			}
			return list(r)
		}),
		"the weld shape": testkit.NewMock(t).On(plant.SummaryRoute, M{"Dent": M{"count": 9, "fusion_mode": "AND"}, "total": 9}).
			On(plant.ListRoute, "["+strings.Repeat(`,{"time":1790000000000000001,"label":"Dent","confidence":"0.7"}`, 9)[1:]+"]"),
		"rows that arrive meanwhile": rows.Storage(t).On(plant.SummaryRoute, rows[:4].Summary(nil), rows.Summary(nil)),
	} {
		window, err := readFrom(t, storage, Range{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		class := window.Classes()[0]
		testkit.Equal(t, name, []any{class.Count, class.AvgConfidence()}, []any{9, 0.7})
	}
}

func TestNoFaultOfTheStorageReadsAsACleanWindow(t *testing.T) {
	t.Parallel()
	rows := plant.Detections(2, "Dent", 0.7)
	for _, c := range []struct {
		route      string
		reply      any
		kind, says string
	}{
		{plant.ListRoute, "[]", contractError, "do not add up"},
		{plant.ListRoute, rows[:1], contractError, ""},
		{plant.ListRoute, plant.Detections(2, "Good", 0.7), contractError, `0 of "dent"`},
		{plant.ListRoute, rows.Add(1, "Dent", 0.7)[1:], contractError, "sent detection 3"},
		{plant.ListRoute, M{"detections": rows}, contractError, "not a JSON array"},
		{plant.ListRoute, "<html>", contractError, "not whole JSON"},
		{plant.ListRoute, `[{"label":"Dent","confidence":0.7},`, contractError, "not whole JSON"},
		{plant.ListRoute, `[{"label":"Dent","confidence":70}]`, contractError, "confidence from 0 to 1"},
		{plant.ListRoute, `[{"label":"Dent","confidence":"NaN"}]`, contractError, "confidence from 0 to 1"},
		{plant.ListRoute, `[{"confidence":0.7}]`, contractError, "needs a label"},
		{plant.ListRoute, `[{"image":"` + strings.Repeat("x", httpclient.MaxBody) + `"}]`, contractError, "larger than"},
		{plant.ListRoute, testkit.Drop(), connectionError, "cannot read"},
		{plant.SummaryRoute, M{"by_class": []M{}}, contractError, "do not add up"},
		{plant.SummaryRoute, M{}, contractError, "do not add up"},
		{plant.SummaryRoute, M{"detail": "maintenance"}, contractError, "neither"},
		{plant.SummaryRoute, []M{}, contractError, "not an object"},
		{plant.SummaryRoute, testkit.Reply{Status: 401}, httpError, "APM_API_KEY"},
	} {
		_, err := readFrom(t, rows.Storage(t).On(c.route, c.reply), upTo(2))
		if failure, _ := errors.AsType[*outcome.Failure](err); failure == nil || failure.Type != c.kind || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s with %.60v: got %v, want a %s that says %q", c.route, c.reply, err, c.kind, c.says)
		}
	}
}

func TestAStorageThatHangsTimesOut(t *testing.T) {
	t.Parallel()
	client := clientOf(t, testkit.NewMock(t).On(plant.SummaryRoute, testkit.Hang()))
	client.Timeout = 20 * time.Millisecond
	_, err := client.Summary(t.Context(), upTo(1))
	testkit.Contains(t, fmt.Sprint(err), "did not answer")
}

func FuzzReadRows(f *testing.F) {
	f.Add(`[{"id":1,"frame_id":2,"label":"Dent","confidence":0.9,"box":{"x":[1]}},{"label":7,"confidence":"1"}]`)
	f.Add(`[{"label":"\ud800","label":" a","confidence":1e-9}, {}]`)
	f.Add(`{"by_class":[{"label":"Dent","count":2}],"Dent":{"count":1e3}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if found, err := parseSummary([]byte(text)); err == nil && found.total() < 0 {
			t.Errorf("the summary counts %d", found.total())
		}
		page, window := newWindow(Selection{0, 3}), newWindow(Selection{0, 3})
		if readRows(strings.NewReader(text), Range{}, 100, page) != nil || window.merge(page) != nil {
			return
		}
		if _, err := outcome.Decode(value.JSON(M{"analysis": window.Quote(0, 3)})); err != nil {
			t.Errorf("the quoted rows are not JSON: %v", err)
		}
	})
}
