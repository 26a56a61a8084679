package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"time"

	"agentv/internal/inspection/outcome"
	"agentv/internal/record/store"
	"agentv/internal/value"
)

// MaxPage bounds a list.
const MaxPage = 1000

// Entry is a run without its result.
type Entry struct {
	Trigger    outcome.Trigger
	Phase      outcome.Phase
	AcceptedAt time.Time
	FinishedAt time.Time // zero until it has finished
	RecordID   string    // of its sealed run, once it has one
	Ordinal    int       // of its newest case there
	Listing

	arrival int64
}

// Listing is what a list shows of a result.
type Listing struct {
	UseCase    string
	Severity   outcome.Level
	Priority   outcome.Level
	TicketID   string // empty if no ticket stands
	Action     string
	Summary    string // or the error
	Detections int64
}

const selectEntries = `SELECT trigger_json, phase, accepted_at, finished_at, record_id, ordinal, arrival,
	use_case, severity, priority, ticket_id, action, summary, detections FROM inspections`

func scanEntry(rows *sql.Rows) (e Entry, err error) {
	var trigger sql.RawBytes
	var accepted, finished int64
	err = rows.Scan(&trigger, &e.Phase, &accepted, &finished, &e.RecordID, &e.Ordinal, &e.arrival,
		&e.UseCase, &e.Severity, &e.Priority, &e.TicketID, &e.Action, &e.Summary, &e.Detections)
	if err != nil {
		return e, err
	}
	if e.AcceptedAt = time.UnixMicro(accepted).UTC(); finished != 0 {
		e.FinishedAt = time.UnixMicro(finished).UTC()
	}
	err = json.Unmarshal(trigger, &e.Trigger, value.Decoding)
	return e, err
}

// Find returns a run, or store.ErrNotFound.
func Find(ctx context.Context, db store.Reader, runID string) (Entry, error) {
	for entry, err := range store.Query(ctx, db, scanEntry, selectEntries+` WHERE run_id = $1`, store.Text(runID)) {
		return entry, err
	}
	return Entry{}, fmt.Errorf("run %q %w", runID, store.ErrNotFound)
}

// Filter selects runs. Empty fields select all.
type Filter struct {
	Phase    outcome.Phase
	Finished bool
	Tickets  bool // only runs with a ticket
	Priority outcome.Level
	Search   string // part of the run id, the ticket id or the summary, in any case
	Before   string // only runs that arrived before the one with this id; store.ErrNotFound if there is none
	Limit    int    // MaxPage if zero
}

// List returns runs, newest first.
func List(ctx context.Context, db store.Reader, filter Filter) ([]Entry, error) {
	var where store.Conditions
	where.AddIf(`phase = ?`, string(filter.Phase))
	where.AddIf(`priority = ?`, string(filter.Priority))
	where.AddIf(`lower(run_id || ' ' || ticket_id || ' ' || summary) LIKE lower(?) ESCAPE '\'`, store.Containing(filter.Search))
	if filter.Finished {
		where.Add(`finished_at <> ?`, 0)
	}
	if filter.Tickets {
		where.Add(`ticket_id <> ?`, "")
	}
	if filter.Before != "" {
		later, err := Find(ctx, db, filter.Before)
		if err != nil {
			return nil, err
		}
		where.Add(`arrival < ?`, later.arrival)
	}
	order := fmt.Sprintf(` ORDER BY arrival DESC LIMIT %d`, min(cmp.Or(max(filter.Limit, 0), MaxPage), MaxPage))
	return store.Collect(store.Query(ctx, db, scanEntry, selectEntries+where.SQL()+order, where.Args...))
}

// ResultJSON returns a finished run's result as it was sealed.
func ResultJSON(ctx context.Context, db store.Reader, entry Entry) (jsontext.Value, error) {
	line, err := db.Record(ctx, entry.RecordID, entry.Ordinal)
	if err != nil {
		return nil, err
	}
	var stored struct {
		Result jsontext.Value `json:"result"`
	}
	err = json.Unmarshal(line, &stored, value.Decoding)
	return stored.Result, err
}

// Result is ResultJSON, decoded.
func Result(ctx context.Context, db store.Reader, entry Entry) (*outcome.Result, error) {
	text, err := ResultJSON(ctx, db, entry)
	if err != nil {
		return nil, err
	}
	return outcome.Decode(text)
}

// Counts are the kept runs by phase, and the messages that wait in the outbox.
type Counts struct{ Queued, Reasoning, Completed, Errored, Undelivered int64 }

// Runs is the number of kept runs.
func (c Counts) Runs() int64 { return c.Queued + c.Reasoning + c.Completed + c.Errored }

// Count takes no longer for a long history.
func Count(ctx context.Context, db store.Reader) (c Counts, err error) {
	err = db.QueryRowContext(ctx, `
		SELECT completed, errored, (SELECT count(*) FROM outbox),
			(SELECT count(*) FROM inspections WHERE finished_at = 0), (SELECT count(*) FROM inspections WHERE phase = 'reasoning')
		FROM inspection_totals`).Scan(&c.Completed, &c.Errored, &c.Undelivered, &c.Queued, &c.Reasoning)
	c.Queued -= c.Reasoning
	return c, err
}

// ClassCount is the counted detections of one label, in the runs that arrived in one period.
type ClassCount struct {
	Start      time.Time
	Label      string
	Detections int64
}

// CountClasses sums up the runs since a time by period, oldest first. Periods without detections are left out.
func CountClasses(ctx context.Context, db store.Reader, since time.Time, period time.Duration) ([]ClassCount, error) {
	length := max(period.Microseconds(), 1)
	scan := func(rows *sql.Rows) (c ClassCount, err error) {
		var number int64
		err = rows.Scan(&number, &c.Label, &c.Detections)
		c.Start = time.UnixMicro(number * length).UTC()
		return c, err
	}
	return store.Collect(store.Query(ctx, db, scan, `
		SELECT accepted_at / $1, label, CAST(sum(detections) AS BIGINT) FROM inspection_classes
		WHERE accepted_at >= $2 GROUP BY 1, 2 ORDER BY 1, 2`, length, since.UnixMicro()))
}
