package seal

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"agentv/internal/document"
	"agentv/internal/record"
	"agentv/internal/record/store"
)

// The two files of a bundle.
const (
	CasesFile = "cases.jsonl"
	SealFile  = "seal.dsse.json"
)

// maxRecordBytes is the most that either database holds in one value.
const maxRecordBytes = 1 << 30

// Export writes a sealed run's bundle through put, one file after the other.
func Export(ctx context.Context, db store.Reader, run record.Run, put func(name string, write func(io.Writer) error) error) error {
	envelope, err := currentSeal(ctx, db, run)
	if err != nil {
		return err
	}
	err = put(CasesFile, func(w io.Writer) error {
		for c, err := range db.Cases(ctx, run.ID, store.CaseFilter{}) {
			if err == nil {
				_, err = fmt.Fprintf(w, "%s\n", c.Record)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return put(SealFile, func(w io.Writer) error {
		_, err := w.Write(envelope)
		return err
	})
}

// IsBundle reports whether dir holds either file of a bundle.
func IsBundle(dir string) bool {
	_, sealErr := os.Stat(filepath.Join(dir, SealFile))
	_, casesErr := os.Stat(filepath.Join(dir, CasesFile))
	return sealErr == nil || casesErr == nil
}

// OpenBundle reads a bundle without verifying it.
func OpenBundle(dir string) (record.Stored, error) {
	e, err := readEnvelope(dir)
	if err != nil {
		return record.Stored{}, fmt.Errorf("%s: %w", dir, err)
	}
	return record.Stored{Run: e.Predicate.Run, Lines: func(ctx context.Context) iter.Seq2[[]byte, error] {
		return fileLines(ctx, filepath.Join(dir, CasesFile))
	}}, nil
}

// VerifyBundle checks an exported run. An error means that it could not be checked.
func VerifyBundle(dir string, trusted Keyring) (Audit, error) {
	e, err := readEnvelope(dir)
	if err == nil {
		err = e.checkSignature(trusted.find)
	}
	if err == nil {
		err = checkDigest(filepath.Join(dir, CasesFile), e.casesDigest())
	}
	return newAudit(e.Predicate.Run, e, err)
}

func readEnvelope(dir string) (envelope, error) {
	text, err := document.ReadText(filepath.Join(dir, SealFile))
	if _, unreadable := errors.AsType[*document.Error](err); unreadable || errors.Is(err, fs.ErrNotExist) {
		return envelope{}, fmt.Errorf("%w: %w", ErrMalformed, err)
	} else if err != nil {
		return envelope{}, err
	}
	return parseEnvelope(text)
}

func checkDigest(path, sealed string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s is gone", ErrTampered, CasesFile)
	} else if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != sealed {
		return fmt.Errorf("%w: %s is not the file that was sealed", ErrTampered, CasesFile)
	}
	return nil
}

func fileLines(ctx context.Context, path string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		lines.Buffer(make([]byte, 256<<10), maxRecordBytes)
		for ctx.Err() == nil && lines.Scan() {
			if !yield(lines.Bytes(), nil) {
				return
			}
		}
		if err := errors.Join(ctx.Err(), lines.Err()); err != nil {
			yield(nil, fmt.Errorf("read %s: %w", path, err))
		}
	}
}
