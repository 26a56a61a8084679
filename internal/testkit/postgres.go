//go:build unix

package testkit

import (
	"database/sql"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
)

// Database is a real PostgreSQL server on loopback, which lives as long as its test.
type Database struct {
	URL string

	t        testing.TB
	dir, bin string
	port     string
	as       *syscall.SysProcAttr
	server   *Process
}

// Postgres starts an empty server.
func Postgres(t testing.TB) *Database {
	t.Helper()
	d := &Database{t: t, bin: postgresPrograms(t), port: FreePort(t)}
	d.URL = "postgres://agentv@127.0.0.1:" + d.port + "/postgres?sslmode=disable"
	var err error
	d.dir, err = os.MkdirTemp("", "agentv-postgres-") // another user cannot enter t.TempDir
	Check(t, err)
	t.Cleanup(func() { os.RemoveAll(d.dir) })
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		nobody, err := user.Lookup("nobody")
		Check(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		Check(t, os.Chown(d.dir, uid, gid))
		d.as = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	}
	d.run("initdb", "--username", "agentv", "--auth", "trust", "--encoding", "UTF8", "--locale", "C", "--no-sync").Wait().Exits(0)
	d.start()
	return d
}

func postgresPrograms(t testing.TB) string {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb)
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(debian) == 0 {
		Lacks(t, "PostgreSQL")
	}
	return filepath.Dir(debian[len(debian)-1])
}

func (d *Database) run(program string, args ...string) *Process {
	command := exec.Command(filepath.Join(d.bin, program), append([]string{"-D", d.dir}, args...)...)
	command.Dir, command.SysProcAttr = d.dir, d.as
	return Start(d.t, command)
}

func (d *Database) start() {
	d.server = d.run("postgres", "-h", "127.0.0.1", "-p", d.port, "-k", "")
	d.t.Cleanup(d.stop)
	db := d.Open()
	defer db.Close()
	WaitFor(d.t, "PostgreSQL", func() bool {
		if d.server.Ended() {
			d.t.Fatalf("PostgreSQL exited:\n%s", d.server.Output())
		}
		return db.Ping() == nil
	})
}

func (d *Database) stop() {
	_ = d.server.Signal(syscall.SIGQUIT) // it may have ended
	d.server.Wait()
}

// Restart stops the server as a crash would, and waits until it has recovered.
func (d *Database) Restart() {
	d.stop()
	d.start()
}

// Open connects to the server. The caller closes the pool.
func (d *Database) Open() *sql.DB {
	db, err := sql.Open("pgx", d.URL)
	Check(d.t, err)
	return db
}

// Pid is the server's main process.
func (d *Database) Pid() int { return d.server.Pid }
