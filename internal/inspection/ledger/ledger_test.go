package ledger

import (
	"errors"
	"testing"
	"time"

	"agentv/internal/config"
	"agentv/internal/inspection/outcome"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
	"agentv/internal/testkit"
)

// replicas opens two ledgers on one store, with a run of each id queued.
func replicas(t *testing.T, runIDs ...string) (a, b *Ledger) {
	project := config.Project{Root: t.TempDir()}
	db, err := store.OpenSQLite(t.Context(), project.DataDir())
	testkit.Check(t, err)
	t.Cleanup(func() { db.Close() })
	notary, err := seal.NewNotary(project)
	testkit.Check(t, err)
	open := func() *Ledger {
		l, err := Open(t.Context(), db, notary, Options{Concurrency: 1, Channels: []string{"webhook"}, MinPriority: outcome.High})
		testkit.Check(t, err)
		t.Cleanup(l.seats.release)
		return l
	}
	a, b = open(), open()
	for _, id := range runIDs {
		_, err := a.Accept(t.Context(), []outcome.Trigger{{RunID: id, Source: outcome.FromMQTT}})
		testkit.Check(t, err)
	}
	return a, b
}

func claim(t *testing.T, l *Ledger) *Job {
	job, err := l.Claim(t.Context())
	testkit.Check(t, err)
	return job
}

func ticketed(job *Job, priority outcome.Level) *outcome.Result {
	result := job.Begin()
	result.Findings = &outcome.Findings{Priority: priority, Classes: []outcome.Class{{Label: "Dent", Count: 2}}}
	result.Ticket = []byte(`{"ticket_id":"T-` + job.RunID + `"}`)
	result.Close()
	return result
}

func TestALateReplicaIsFenced(t *testing.T) {
	t.Parallel()
	a, b := replicas(t, "first", "second")
	late := claim(t, a)
	testkit.Check(t, a.write(t.Context(), `UPDATE inspections SET lease_until = $1`, time.Now().Add(time.Hour).UnixMicro()))
	if job := claim(t, b); job != nil {
		t.Fatalf("%s started beside %s", job.RunID, late.RunID)
	}
	testkit.Check(t, a.write(t.Context(), `UPDATE inspections SET lease_until = 1`))
	taken := claim(t, b)
	testkit.Equal(t, "the run taken up", taken.RunID, "first")
	for _, when := range []string{"before", "after"} {
		if _, err := a.Finish(t.Context(), late, ticketed(late, outcome.High)); !errors.Is(err, ErrClaimLost) || !errors.Is(a.Renew(t.Context(), late), ErrClaimLost) {
			t.Errorf("a late write %s the result: got %v", when, err)
		}
		if when == "before" {
			next, err := b.Finish(t.Context(), taken, ticketed(taken, outcome.High))
			testkit.Check(t, err)
			testkit.Equal(t, "the next run", next.RunID, "second")
		}
	}
	counts, err := Count(t.Context(), a.db.Reader)
	testkit.Check(t, err)
	testkit.Equal(t, "counts", counts, Counts{Reasoning: 1, Completed: 1, Undelivered: 1})
	sealed, err := a.db.Runs(t.Context(), store.RunFilter{})
	testkit.Check(t, err)
	testkit.Equal(t, "sealed runs", len(sealed), 1)
}

func TestListsAndClassCounts(t *testing.T) {
	t.Parallel()
	l, _ := replicas(t, "low", "high", "waiting")
	job := claim(t, l)
	for _, priority := range []outcome.Level{outcome.Low, outcome.High} {
		var err error
		job, err = l.Finish(t.Context(), job, ticketed(job, priority))
		testkit.Check(t, err)
	}
	for filter, want := range map[Filter][]string{
		{}: {"waiting", "high", "low"}, {Tickets: true}: {"high", "low"}, {Priority: outcome.Low}: {"low"}, {Search: "t-HIGH"}: {"high"},
		{Phase: outcome.Reasoning}: {"waiting"}, {Before: "waiting", Limit: 1}: {"high"},
	} {
		entries, err := List(t.Context(), l.db.Reader, filter)
		testkit.Check(t, err)
		var got []string
		for _, entry := range entries {
			got = append(got, entry.Trigger.RunID)
		}
		testkit.Equal(t, "a list", got, want)
	}
	const century = 100 * 365 * 24 * time.Hour
	classes, err := CountClasses(t.Context(), l.db.Reader, time.Time{}, century)
	testkit.Check(t, err)
	testkit.Equal(t, "classes", classes, []ClassCount{{time.Unix(0, 0).UTC(), "Dent", 4}})
}
