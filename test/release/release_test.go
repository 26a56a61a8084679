package release_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"agentv/internal/testkit"
)

// warmGo stands in for go. It logs each build, and drops the two settings that would compile every library again.
const warmGo = `#!/bin/sh
[ "$1" != build ] || echo "CGO_ENABLED=$CGO_ENABLED $*" >>"$BUILDS"
for word; do
  shift
  [ "$word" = -trimpath ] || set -- "$@" "$word"
done
CGO_ENABLED=$USUAL_CGO exec "$REAL_GO" "$@"
`

func release(t *testing.T, p *testkit.Project, args ...string) *exec.Cmd {
	command := exec.Command(testkit.Need(t, "bash"), append([]string{testkit.Source(t, "scripts/release")}, args...)...)
	command.Dir, command.Env = p.Root, append(os.Environ(), "DIST=my dist")
	return command
}

func succeed(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command.Args, err, output)
	}
}

func TestTheArchiveWorksOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	p, realGo := testkit.NewProject(t), testkit.Need(t, "go")
	testkit.Check(t, os.Chmod(p.Path(p.Write("tools/go", warmGo)), 0o755))
	command := release(t, p, "v1.2.3", runtime.GOOS+"/"+runtime.GOARCH)
	command.Env = append(command.Env, "PATH="+p.Path("tools")+":"+os.Getenv("PATH"), "BUILDS="+p.Path("builds"),
		"REAL_GO="+realGo, "USUAL_CGO="+os.Getenv("CGO_ENABLED"))
	succeed(t, command)
	testkit.Contains(t, p.Read("builds"), "CGO_ENABLED=0 build -trimpath")

	name := "agentv_1.2.3_" + runtime.GOOS + "_" + runtime.GOARCH
	archive := "my dist/" + name + ".tar.gz"
	testkit.Equal(t, "the checksums", p.Read("my dist/agentv_1.2.3_checksums.txt"),
		fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(p.Read(archive))), name))
	succeed(t, exec.Command(testkit.Need(t, "tar"), "-xzf", p.Path(archive), "-C", p.Root))
	for file, part := range map[string]string{
		"LICENSE": "Apache License", "THIRD_PARTY_LICENSES": "modernc.org/sqlite@", "docs/install.md": "agentv quickstart",
		"completions/agentv.bash": "__start_agentv", "completions/_agentv": "#compdef agentv",
		"completions/agentv.fish": "complete -c agentv", "completions/agentv.ps1": "Register-ArgumentCompleter",
	} {
		testkit.Contains(t, p.Read(name+"/"+file), part)
	}

	empty := testkit.NewProject(t)
	empty.Binary = p.Path(name + "/agentv")
	testkit.Equal(t, "the version", empty.CLI("--version").Exits(0).Stdout, "agentv version 1.2.3\n")
	empty.CLI("quickstart").Exits(0).Prints("Verified")
}

func TestBadArgumentsBuildNothing(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	for _, args := range [][]string{{}, {"linux/amd64"}, {"1.0 beta"}, {"1.0.0", "linux"}} {
		testkit.Start(t, release(t, p, args...)).Wait().Exits(2).Prints("usage:")
	}
	if _, err := os.Stat(p.Path("my dist")); err == nil {
		t.Error("the folder was made")
	}
}
