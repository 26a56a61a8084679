package seal

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentv/internal/config"
	"agentv/internal/record"
	"agentv/internal/record/store"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

// exported returns the two files of a sealed run, and the key that verifies them.
func exported(t testing.TB) (files map[string][]byte, trusted Keyring) {
	ctx, project := t.Context(), config.Project{Root: t.TempDir()}
	notary, err := NewNotary(project)
	testkit.Check(t, err)
	db, err := store.OpenSQLite(ctx, project.DataDir())
	testkit.Check(t, err)
	defer db.Close()
	var cases []store.Case
	for i, verdict := range []record.Verdict{record.Pass, record.Fail} {
		c, err := store.NewCase(&record.Case{RunID: "r", Ordinal: i, Verdict: verdict}, nil)
		testkit.Check(t, err)
		cases = append(cases, c)
	}
	testkit.Check(t, db.Write(ctx, func(tx store.Tx) error {
		testkit.Check(t, tx.CreateRun(ctx, record.Run{ID: "r", Planned: 2, CreatedAt: time.Now()}))
		testkit.Check(t, notary.Record(ctx, tx, "r", cases[1:]))
		return notary.Record(ctx, tx, "r", cases) // one of them again
	}))
	run, err := notary.Seal(ctx, db, "r")
	testkit.Check(t, err)
	testkit.Equal(t, "totals", run.Totals, record.Totals{Total: 2, Passed: 1, Failed: 1})

	files = map[string][]byte{}
	testkit.Check(t, Export(ctx, db.Reader, run, func(name string, write func(io.Writer) error) error {
		path := filepath.Join(project.Root, name)
		testkit.Check(t, config.WriteFile(path, 0o644, write))
		files[name], err = os.ReadFile(path)
		return err
	}))
	return files, Keyring{notary.PublicKey()}
}

// verifiesOnlyIfSame allows one kind of edit: another spelling of the envelope's JSON.
func verifiesOnlyIfSame(t rapid.TB, dir string, trusted Keyring, original map[string][]byte, cases, envelope []byte) {
	for name, content := range map[string][]byte{CasesFile: cases, SealFile: envelope} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	before, _ := value.Parse(original[SealFile])
	after, _ := value.Parse(envelope)
	same := slices.Equal(cases, original[CasesFile]) && value.Equal(before, after)
	if audit, err := VerifyBundle(dir, trusted); err != nil || audit.Verified != same || audit.Passed {
		t.Fatalf("unchanged: %v, but got %+v, %v", same, audit, err)
	}
}

func TestNoEditToABundleVerifies(t *testing.T) {
	original, trusted := exported(t)
	dir := t.TempDir()
	verifiesOnlyIfSame(t, dir, trusted, original, original[CasesFile], original[SealFile])
	rapid.Check(t, func(t *rapid.T) {
		edited := map[string][]byte{CasesFile: original[CasesFile], SealFile: original[SealFile]}
		name := rapid.SampledFrom([]string{CasesFile, SealFile}).Draw(t, "file")
		from := rapid.IntRange(0, len(edited[name])).Draw(t, "from")
		to := rapid.IntRange(from, min(from+4, len(edited[name]))).Draw(t, "to")
		inserted := rapid.StringMatching(`[A-Za-z0-9"\n ]{0,3}`).Draw(t, "inserted")
		edited[name] = slices.Concat(edited[name][:from], []byte(inserted), edited[name][to:])
		verifiesOnlyIfSame(t, dir, trusted, original, edited[CasesFile], edited[SealFile])
	})
}

func FuzzBundle(f *testing.F) {
	original, trusted := exported(f)
	f.Add(original[CasesFile], original[SealFile])
	f.Add(original[CasesFile], []byte(`{"payloadType": "application/vnd.in-toto+json", "payload": "e30=", "signatures": [{}]}`))
	f.Fuzz(func(t *testing.T, cases, envelope []byte) {
		verifiesOnlyIfSame(t, t.TempDir(), trusted, original, cases, envelope)
	})
}
