package seal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"agentv/internal/record"
	"agentv/internal/record/store"
	"agentv/internal/value"
)

// ErrUnsealed reports a run that has not ended.
var ErrUnsealed = errors.New("not sealed: it is still running, or was killed and can be resumed")

// Audit is the outcome of a verification.
type Audit struct {
	// Verified means authentic and whole. It says nothing of how the cases went.
	Verified bool `json:"verified"`
	// Passed means verified, complete and every case passed.
	Passed     bool       `json:"passed"`
	Reason     string     `json:"reason,omitzero"` // why it is not verified
	KeyID      string     `json:"key_id,omitzero"`
	SHA256     string     `json:"sha256,omitzero"` // of cases.jsonl
	VerifiedAt time.Time  `json:"verified_at"`
	Run        record.Run `json:"run"` // only a claim unless Verified
}

// Verify checks a run in the store. An error means that it could not be checked.
func Verify(ctx context.Context, db store.Reader, run record.Run, trusted Keyring) (Audit, error) {
	e, err := checkStored(ctx, db, run, trusted.find)
	return newAudit(run, e, err)
}

func newAudit(run record.Run, e envelope, err error) (Audit, error) {
	audit := Audit{Run: run, VerifiedAt: time.Now().UTC()}
	switch {
	case err == nil:
		audit.Verified, audit.Passed, audit.KeyID, audit.SHA256 = true, run.Passed(), e.keyID, e.casesDigest()
	case IsRefusal(err):
		audit.Reason = err.Error()
	default:
		return audit, err
	}
	return audit, nil
}

// IsRefusal tells evidence that does not hold from a failure to read it.
func IsRefusal(err error) bool {
	return errors.Is(err, ErrTampered) || errors.Is(err, ErrUntrusted) || errors.Is(err, ErrMalformed) || errors.Is(err, ErrUnsealed)
}

func checkStored(ctx context.Context, db store.Reader, run record.Run, trusted trust) (envelope, error) {
	text, err := currentSeal(ctx, db, run)
	if err != nil {
		return envelope{}, err
	}
	e, err := parseEnvelope(text)
	if err == nil {
		err = e.checkSignature(trusted)
	}
	if err != nil {
		return e, err
	}
	if !bytes.Equal(value.JSON(run), value.JSON(e.Predicate.Run)) {
		return e, fmt.Errorf("%w: the run's description is not the sealed one", ErrTampered)
	}
	found, err := readContents(ctx, db, run, trusted)
	if err == nil && found.sha256 != e.casesDigest() {
		err = fmt.Errorf("%w: the cases are not the sealed ones", ErrTampered)
	}
	return e, err
}

func currentSeal(ctx context.Context, db store.Reader, run record.Run) ([]byte, error) {
	if run.Status == record.Running {
		return nil, fmt.Errorf("run %q is %w", run.ID, ErrUnsealed)
	}
	text, err := db.Seal(ctx, run.ID)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w: the seal is gone", ErrTampered)
	}
	return text, err
}
