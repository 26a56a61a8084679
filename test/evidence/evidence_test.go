package evidence_test

import (
	"bytes"
	"database/sql"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agentv/internal/cli"
	"agentv/internal/record"
	. "agentv/internal/testkit"
)

func TestMain(m *testing.M) { Main(m, cli.Main) }

const publicKey = ".aes/keys/system_id/public_key.pem"

func suite(n int) []M {
	scenarios := make([]M, n)
	for i := range scenarios {
		scenarios[i] = Scenario(fmt.Sprint("s", i), fmt.Sprint("task ", i), Says("yes"))
	}
	return scenarios
}

// failedRun stores the run "r", whose second case of three fails.
func failedRun(t *testing.T) (*Project, Run) {
	agent := NewMock(t).On("POST /", Final("yes"), Final("no"), Final("yes"))
	p := NewProject(t)
	run := p.Run(suite(3), agent.URL, "--run-id", "r", "--concurrency", "1")
	run.Exits(1)
	return p, run
}

func editStore(t *testing.T, p *Project, statements string) {
	t.Helper()
	db, err := sql.Open("sqlite", p.Path(".aes/data/agentv.db"))
	Check(t, err)
	defer db.Close()
	_, err = db.Exec(statements)
	Check(t, err)
}

func TestAFailedRunVerifiesAndDoesNotPass(t *testing.T) {
	t.Parallel()
	p, run := failedRun(t)
	p.CLI("verify", "--run-id", "r").Exits(0).Prints("authentic and whole", "did not pass")
	audit := p.CLI("verify", "--bundle", run.Export(), "--key", publicKey, "--json").Exits(0).JSON()
	Equal(t, "verified, passed", []any{At(audit, "verified"), At(audit, "passed")}, []bool{true, false})
	p.CLI("verify", "--run-id", "other").Exits(2).Prints(`run "other" not found`)
	p.CLI("verify", "--run-id", "").Exits(2).Prints("--run-id is empty")
	p.CLI("show", "--run-id", "r").Exits(0).Prints("case 1", "FAIL s1", `"task_description": "task 1"`, `expected: "yes"`)
	p.CLI("show", "--bundle", run.Export(), "--case", "s2").Exits(0).Prints("PASS s2")
	p.CLI("runs").Exits(0).Prints("complete", "3/3")
}

func TestAnyChangeInTheStoreFailsVerification(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"a record":     `UPDATE cases SET record = CAST(replace(CAST(record AS TEXT), '"fail"', '"pass"') AS BLOB)`,
		"a verdict":    `UPDATE cases SET verdict = 'pass'`,
		"a lost case":  `DELETE FROM cases WHERE ordinal = 1`,
		"an order":     `UPDATE cases SET ordinal = 7 WHERE ordinal = 1`,
		"a signature":  `UPDATE cases SET receipt = NULL`,
		"the totals":   `UPDATE runs SET passed = 3, failed = 0`,
		"the agent":    `UPDATE runs SET agent = 'another'`,
		"the plan":     `UPDATE runs SET planned = 2`,
		"the seal":     `DELETE FROM seals`,
		"the run's id": `UPDATE runs SET id = 'x'; UPDATE cases SET run_id = 'x'; UPDATE seals SET run_id = 'x'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, _ := failedRun(t)
			editStore(t, p, statement)
			p.CLI("verify").Exits(1).Prints("NOT VERIFIED")
		})
	}
}

func TestOnlyKeysThatTheVerifierHoldsAreTrusted(t *testing.T) {
	t.Parallel()
	signer, run := failedRun(t)
	bundle := signer.Path(run.Export())
	auditor := NewProject(t)
	auditor.CLI("verify", "--bundle", bundle).Exits(1).Prints("not trusted")
	auditor.Write(".aes/trusted/ci.pem", signer.CLI("key").Exits(0).Stdout)
	auditor.CLI("verify", "--bundle", bundle).Exits(0)
	auditor.CLI("verify", "--bundle", bundle, "--key", auditor.Write("own.pem", auditor.CLI("key").Stdout)).Exits(1)
	auditor.CLI("verify", "--bundle", bundle, "--key", auditor.Write("junk.pem", "junk")).Exits(2).Prints("not an Ed25519 public key")
}

func TestTheKeyMayComeFromTheEnvironment(t *testing.T) {
	t.Parallel()
	owner, _ := failedRun(t)
	private := strings.ReplaceAll(owner.Read(".aes/keys/system_id/private_key.pem"), "\n", `\n`)
	ci := NewProject(t).With("AES_PRIVATE_KEY_SYSTEM_ID=" + private)
	run := ci.Run(suite(1), NewMock(t).On("POST /", Final("yes")).URL)
	owner.CLI("verify", "--bundle", ci.Path(run.Export())).Exits(0)
	if _, err := os.Stat(ci.Path(".aes/keys")); err == nil {
		t.Error("a key from the environment was written to disk")
	}
}

func TestRunsOfALostKeyStillVerify(t *testing.T) {
	t.Parallel()
	p, _ := failedRun(t)
	Check(t, os.Remove(p.Path(".aes/keys/system_id/private_key.pem")))
	p.Run(suite(1), NewMock(t).On("POST /", Final("yes")).URL, "--run-id", "later").Exits(0)
	p.CLI("verify", "--run-id", "r").Exits(0)
	p.CLI("verify", "--run-id", "later", "--key", publicKey).Exits(0)
}

func TestGeneratedFoldersArePrivateAndIgnoredByGit(t *testing.T) {
	t.Parallel()
	git := Need(t, "git")
	p, _ := failedRun(t)
	info, err := os.Stat(p.Path(".aes/keys/system_id/private_key.pem"))
	Check(t, err)
	Equal(t, "the key's mode", info.Mode().Perm(), 0o600)
	Check(t, exec.Command(git, "init", "--quiet", p.Root).Run())
	untracked, err := exec.Command(git, "-C", p.Root, "status", "--porcelain", "--untracked-files=all", ".aes").Output()
	Check(t, err)
	Equal(t, "untracked", string(untracked), "")
}

func TestTheDocumentedRecipeChecksABundleWithoutAgentv(t *testing.T) {
	t.Parallel()
	Need(t, "openssl")
	Need(t, "sha256sum")
	page, err := os.ReadFile(Source(t, "docs/evidence.md"))
	Check(t, err)
	recipe := regexp.MustCompile("(?s)## Check a bundle without agentv.*?```sh\n(.*?)```").FindSubmatch(page)[1]
	p, run := failedRun(t)
	bundle := run.Export()
	p.Write(bundle+"/public_key.pem", p.Read(publicKey))
	follow := func() Result {
		shell := exec.Command(Need(t, "sh"), "-ec", string(recipe))
		shell.Dir = p.Path(bundle)
		return Start(t, shell).Wait()
	}
	follow().Exits(0).Prints("Signature Verified Successfully", "cases.jsonl: OK")
	p.Write(bundle+"/cases.jsonl", strings.ReplaceAll(p.Read(bundle+"/cases.jsonl"), `"fail"`, `"pass"`))
	follow().Exits(1)
}

func TestEchoedSecretsAreStoredNowhere(t *testing.T) {
	t.Parallel()
	const token, header, own, cookie = "tok/5f2b+9c81=d7", "hdr-77c1e0b9a2", "own-1d09a6c3f4", "cookie-b83f5a10e7"
	echo := func(r Request) any {
		secrets := r.Header.Get("Authorization") + " " + r.Header.Get("X-Team")
		answer := fmt.Sprint(secrets, " ", url.QueryEscape(secrets), " ", base64.StdEncoding.EncodeToString([]byte(secrets)), " ", cookie)
		return Reply{Header: map[string]string{"Set-Cookie": "session=" + cookie}, Body: M{"answer": strings.Repeat("x", 280) + answer, secrets: 1}}
	}
	agent := NewMock(t).On("POST /", echo)
	p := NewProject(t).With("OPENAPI_TOKEN=" + token)
	withOwn := Scenario("own", "a", Says("absent"))
	withOwn["metadata"] = M{"auth": M{"token": own, "password": "pw1x"}}
	run := p.Run([]M{Scenario("sees", "a", Says("hdr-77c1")), Scenario("fails", "a", Says("absent")), withOwn},
		"openapi://"+agent.URL, "--header", "X-Team: "+header, "--output", "r.xml", "--output", "r.md")
	Equal(t, "the verdict of a check that sees the reply unmasked", run.Exits(1).At("cases[0].verdict"), "pass")
	Contains(t, run.Cases()[1].Answer, record.Masked)
	p.Write("suite.jsonl", run.Stdout+run.Stderr+p.CLI("show").Stdout)
	Check(t, filepath.WalkDir(p.Root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, secret := range []string{token[:10], url.QueryEscape(token), header, own, cookie, `"pw1x"`} {
			if bytes.Contains(content, []byte(secret)) {
				t.Errorf("%s holds %s", path, secret)
			}
		}
		return err
	}))
}
