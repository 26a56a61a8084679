//go:build unix

package store_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agentv/internal/config"
	"agentv/internal/record"
	"agentv/internal/record/seal"
	"agentv/internal/record/store"
	. "agentv/internal/testkit"
)

// fixture is one database, opened twice as two processes would.
type fixture struct {
	*testing.T
	ctx       context.Context
	db, other *store.Store
	notary    *seal.Notary
	open      func() (*store.Store, error)
}

func TestBothDatabasesBehaveAlike(t *testing.T) {
	for database, opener := range map[string]func(*testing.T) func() (*store.Store, error){
		"SQLite": func(t *testing.T) func() (*store.Store, error) {
			dir := t.TempDir() + "/odd ?#% name"
			return func() (*store.Store, error) { return store.OpenSQLite(t.Context(), dir) }
		},
		"PostgreSQL": func(t *testing.T) func() (*store.Store, error) {
			url := Postgres(t).URL
			return func() (*store.Store, error) { return store.OpenPostgres(t.Context(), url) }
		},
	} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			f := fixture{T: t, ctx: t.Context(), open: opener(t)}
			var opening sync.WaitGroup
			var errs [2]error
			opening.Go(func() { f.db, errs[0] = f.open() })
			opening.Go(func() { f.other, errs[1] = f.open() })
			opening.Wait()
			Check(t, errors.Join(errs[:]...))
			defer f.db.Close()
			defer f.other.Close()
			var err error
			f.notary, err = seal.NewNotary(config.Project{Root: t.TempDir()})
			Check(t, err)
			for _, behaviour := range []struct {
				name string
				test func(fixture)
			}{
				{"runs are listed and never overwritten", runsAreListed},
				{"racing writers record each case once", racingWriters},
				{"cases are filtered and keep their bytes", casesAreFiltered},
				{"a failed write leaves nothing", failedWrite},
				{"a later seal supersedes", laterSeal},
				{"a claim has one holder", claims},
				{"a newer schema is refused", newerSchema},
			} {
				t.Run(behaviour.name, func(t *testing.T) {
					f := f
					f.T = t
					behaviour.test(f)
				})
			}
		})
	}
}

func (f fixture) create(run record.Run) error {
	return f.db.Write(f.ctx, func(tx store.Tx) error { return tx.CreateRun(f.ctx, run) })
}

func (f fixture) record(db *store.Store, runID string, cases ...store.Case) error {
	return db.Write(f.ctx, func(tx store.Tx) error { return f.notary.Record(f.ctx, tx, runID, cases) })
}

func (f fixture) verified(run record.Run) seal.Audit {
	audit, err := seal.Verify(f.ctx, f.other.Reader, run, seal.Keyring{f.notary.PublicKey()})
	Check(f, err)
	return audit
}

func passing(ordinal int) store.Case {
	return store.Case{Ordinal: ordinal, ScenarioID: fmt.Sprint("s", ordinal), Verdict: record.Pass, Record: []byte("{}")}
}

func runsAreListed(f fixture) {
	for i, name := range []string{"Loans 100%", "loans_2", "nul\x00 \xff"} {
		Check(f, f.create(record.Run{ID: fmt.Sprint("list-", i), Kind: record.InspectionRun, Name: name, CreatedAt: time.Unix(int64(i), 0)}))
	}
	Equal(f, "a taken id is refused", errors.Is(f.create(record.Run{ID: "list-0"}), store.ErrRunExists), true)
	_, err := f.db.Run(f.ctx, "absent\x00")
	Equal(f, "an unknown id is not found", errors.Is(err, store.ErrNotFound), true)
	for want, filter := range map[string]store.RunFilter{
		"[list-2 list-1 list-0]": {Kind: record.InspectionRun},
		"[list-1 list-0]":        {Search: "LOANS"},
		"[list-0]":               {Search: "%"},
		"[list-1]":               {Before: "list-2", Limit: 1},
		"[]":                     {Status: record.Complete},
	} {
		runs, err := f.other.Runs(f.ctx, filter)
		Check(f, err)
		var ids []string
		for _, run := range runs {
			ids = append(ids, run.ID)
		}
		Equal(f, fmt.Sprintf("%+v", filter), fmt.Sprint(ids), want)
	}
}

func racingWriters(f fixture) {
	const planned = 120
	Check(f, f.create(record.Run{ID: "race", Planned: planned}))
	var writers sync.WaitGroup
	for size, db := range map[int]*store.Store{3: f.db, 8: f.db, 5: f.other, 40: f.other} {
		writers.Go(func() {
			for first := 0; first < planned; first += size {
				var cases []store.Case
				for i := range size {
					cases = append(cases, passing(first+i))
				}
				if err := f.record(db, "race", cases...); err != nil {
					f.Error(err)
				}
			}
		})
	}
	writers.Wait()
	run, err := f.notary.Seal(f.ctx, f.db, "race")
	Check(f, err)
	Equal(f, "totals", run.Totals, record.Totals{Total: planned, Passed: planned})
	Equal(f, "passed", f.verified(run).Passed, true)
	Equal(f, "a late write is refused", errors.Is(f.record(f.other, "race", passing(0)), seal.ErrSealed), true)
}

func casesAreFiltered(f fixture) {
	Check(f, f.create(record.Run{ID: "filter", Planned: 3}))
	odd := store.Case{Ordinal: 1, ScenarioID: "Odd", Verdict: record.Fail, FailureCode: record.LogicStall, Record: []byte("\x00\xff{ }")}
	Check(f, f.record(f.db, "filter", passing(2), odd, passing(0)))
	for _, tt := range []struct {
		filter store.CaseFilter
		want   []int
	}{
		{store.CaseFilter{}, []int{0, 1, 2}},
		{store.CaseFilter{From: 1, Limit: 1}, []int{1}},
		{store.CaseFilter{NotPassed: true}, []int{1}},
		{store.CaseFilter{Verdict: record.Pass}, []int{0, 2}},
		{store.CaseFilter{FailureCode: record.LogicStall, Search: "od"}, []int{1}},
		{store.CaseFilter{ScenarioID: "s2"}, []int{2}},
	} {
		var got []int
		for c, err := range f.other.Cases(f.ctx, "filter", tt.filter) {
			Check(f, err)
			got = append(got, c.Ordinal)
		}
		Equal(f, fmt.Sprintf("%+v", tt.filter), got, tt.want)
	}
	line, err := f.other.Record(f.ctx, "filter", 1)
	Check(f, err)
	Equal(f, "bytes", line, odd.Record)
	Equal(f, "a case outside the plan is refused", f.record(f.db, "filter", passing(3)) != nil, true)
}

func failedWrite(f fixture) {
	failure := errors.New("stopped")
	err := f.db.Write(f.ctx, func(tx store.Tx) error {
		return errors.Join(tx.CreateRun(f.ctx, record.Run{ID: "undone"}), failure)
	})
	_, readErr := f.db.Run(f.ctx, "undone")
	Equal(f, "failed, and gone", []bool{errors.Is(err, failure), errors.Is(readErr, store.ErrNotFound)}, []bool{true, true})
}

func laterSeal(f fixture) {
	Check(f, f.create(record.Run{ID: "twice", Planned: 2}))
	Check(f, f.record(f.db, "twice", passing(1)))
	first, err := f.notary.Seal(f.ctx, f.db, "twice")
	Check(f, err)
	audit := f.verified(first)
	Equal(f, "status, verified, passed", []any{first.Status, audit.Verified, audit.Passed}, []any{record.Incomplete, true, false})
	Check(f, f.db.Write(f.ctx, func(tx store.Tx) error { return tx.ReopenRun(f.ctx, "twice", 2) }))
	Check(f, f.record(f.other, "twice", passing(0)))
	second, err := f.notary.Seal(f.ctx, f.other, "twice")
	Check(f, err)
	Equal(f, "the first verifies, the second passes", []bool{f.verified(first).Verified, f.verified(second).Passed}, []bool{false, true})
}

func claims(f fixture) {
	claim := func(db *store.Store, name string) (func(), bool) {
		release, held, err := db.Claim(f.ctx, name)
		Check(f, err)
		return release, held
	}
	release, first := claim(f.db, "a")
	_, again := claim(f.db, "a")
	_, rival := claim(f.other, "a")
	releaseOther, other := claim(f.other, "b")
	release()
	release, after := claim(f.other, "a")
	Equal(f, "held", []bool{first, again, rival, other, after}, []bool{true, false, false, true, true})
	release()
	releaseOther()

	var holders atomic.Int64
	var rivals sync.WaitGroup
	for range 4 {
		rivals.Go(func() {
			for range 50 {
				if release, held, _ := f.db.Claim(f.ctx, "contested"); held {
					Equal(f, "holders", holders.Add(1), 1)
					runtime.Gosched()
					holders.Add(-1)
					release()
				}
			}
		})
	}
	rivals.Wait()
}

func newerSchema(f fixture) {
	Check(f, f.db.Write(f.ctx, func(tx store.Tx) error {
		_, err := tx.ExecContext(f.ctx, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
		return err
	}))
	_, err := f.open()
	Contains(f, fmt.Sprint(err), "a newer agentv")
}
