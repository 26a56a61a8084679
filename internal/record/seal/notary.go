// Package seal signs cases as they are stored, seals finished runs, and verifies both.
//
// A seal is an in-toto statement in a DSSE envelope, signed with Ed25519,
// whose subject is the SHA-256 of the run's cases.jsonl.
package seal

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"agentv/internal/config"
	"agentv/internal/record"
	"agentv/internal/record/store"
)

// Notary holds the project's signing key. It is safe for concurrent use.
type Notary struct {
	key     ed25519.PrivateKey
	project config.Project
}

// NewNotary loads the project's keys, and makes the pair if there is none.
func NewNotary(p config.Project) (*Notary, error) {
	key, err := signingKey(p)
	if err != nil {
		return nil, fmt.Errorf("load the signing key: %w", err)
	}
	_, err = TrustedKeys(p) // a bad file there should stop a run before it starts, not when it is sealed
	return &Notary{key, p}, err
}

// PublicKey checks what this notary signs.
func (n *Notary) PublicKey() ed25519.PublicKey { return publicHalf(n.key) }

// ErrSealed reports a write to a run that has ended.
var ErrSealed = errors.New("is sealed")

// Record signs and stores cases. Those already stored are left as they are, so it can be repeated.
func (n *Notary) Record(ctx context.Context, tx store.Tx, runID string, cases []store.Case) error {
	if len(cases) == 0 {
		return nil
	}
	run, err := tx.LockRun(ctx, runID)
	if err != nil {
		return err
	}
	if run.Status != record.Running {
		return fmt.Errorf("run %q %w", runID, ErrSealed)
	}
	fresh := slices.SortedFunc(slices.Values(cases), func(a, b store.Case) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	first, last := fresh[0].Ordinal, fresh[len(fresh)-1].Ordinal
	if first < 0 || last >= run.Planned {
		return fmt.Errorf("cases %d to %d lie outside the %d that run %q planned", first, last, run.Planned, runID)
	}
	stored, err := store.Collect(tx.Ordinals(ctx, runID, first, last))
	if err != nil {
		return err
	}
	fresh = slices.DeleteFunc(fresh, func(c store.Case) bool {
		_, found := slices.BinarySearch(stored, c.Ordinal)
		return found
	})
	if len(fresh) == 0 {
		return nil
	}
	fresh[0].Receipt = newReceipt(n.key, run, fresh)
	return tx.InsertCases(ctx, runID, fresh)
}

// Seal checks a run's records and seals it: as complete if all its planned cases are there.
// It holds no lock while it reads.
func (n *Notary) Seal(ctx context.Context, db *store.Store, runID string) (sealed record.Run, err error) {
	found, err := n.read(ctx, db.Reader, runID)
	if err != nil {
		return sealed, err
	}
	err = db.Write(ctx, func(tx store.Tx) error {
		sealed, err = n.seal(ctx, tx, runID, found)
		return err
	})
	return sealed, err
}

// SealTx is Seal inside the caller's transaction, for small runs.
func (n *Notary) SealTx(ctx context.Context, tx store.Tx, runID string) (record.Run, error) {
	found, err := n.read(ctx, tx.Reader, runID)
	if err != nil {
		return record.Run{}, err
	}
	return n.seal(ctx, tx, runID, found)
}

// CheckUnfinished returns an error unless a run's records so far are all there and as they were signed.
func (n *Notary) CheckUnfinished(ctx context.Context, db store.Reader, run record.Run) error {
	trusts := n.trust()
	if run.Status != record.Running {
		_, err := checkStored(ctx, db, run, trusts)
		return err
	}
	found, err := readContents(ctx, db, run, trusts)
	if err != nil {
		return err
	}
	return found.matchTotals(run)
}

// trust reads the trusted folder only on meeting another signer, and afresh, since a worker may join at any time.
func (n *Notary) trust() trust {
	others := sync.OnceValue(func() Keyring {
		keys, _ := TrustedKeys(n.project) // a key that cannot be read is not trusted
		return keys
	})
	return func(id string) ed25519.PublicKey {
		if own := n.PublicKey(); KeyID(own) == id {
			return own
		}
		return others().find(id)
	}
}

func (n *Notary) read(ctx context.Context, db store.Reader, runID string) (contents, error) {
	run, err := db.Run(ctx, runID)
	if err != nil {
		return contents{}, err
	}
	return readContents(ctx, db, run, n.trust())
}

func (c contents) matchTotals(run record.Run) error {
	if c.totals != run.Totals {
		return fmt.Errorf("%w: they hold %v, and the run counts %v", ErrTampered, c.totals, run.Totals)
	}
	return nil
}

func (n *Notary) seal(ctx context.Context, tx store.Tx, runID string, found contents) (record.Run, error) {
	run, err := tx.LockRun(ctx, runID)
	if err == nil {
		err = found.matchTotals(run)
	}
	if err != nil {
		return run, err
	}
	run.Status, run.FinishedAt = record.Incomplete, time.Now().UTC().Truncate(time.Microsecond)
	if run.Totals.Total == run.Planned {
		run.Status = record.Complete
	}
	claim := predicate{Run: run, Complete: run.Status == record.Complete}
	if previous, err := tx.Seal(ctx, runID); err == nil {
		claim.Supersedes = fmt.Sprintf("%x", sha256.Sum256(previous))
	} else if !errors.Is(err, store.ErrNotFound) {
		return run, err
	}
	envelope, err := sign(n.key, claim, found.sha256)
	if err != nil {
		return run, err
	}
	return run, tx.AddSeal(ctx, runID, run.Status, run.FinishedAt, envelope)
}
