//go:build unix

package cluster_test

import (
	"strings"
	"syscall"
	"testing"

	. "agentv/internal/testkit"
)

func (s server) await(id, field string, want any) {
	s.t.Helper()
	WaitFor(s.t, "the "+field+" of run "+id, func() bool { return At(s.call("/runs/"+id, nil), field) == want })
}

func TestCancellingARunWhoseProcessDiedStopsItsWorkers(t *testing.T) {
	c := newCluster(t, Hang())
	c.worker(c.node())
	console := c.console(c.Project)
	run := c.start(40, "--concurrency", "1")
	WaitFor(t, "a case", func() bool { return len(c.agent.Seen("")) > 0 })
	run.Stop()
	console.await("r", "status", "STALLED")
	Equal(t, "status", At(console.call("/runs/r/cancel", M{}), "status"), "CANCELLED")
	Equal(t, "batches left", c.count(`SELECT count(*) FROM batches`), 0)
	WaitFor(t, "the worker to let go", func() bool { return c.agent.Seen("")[0].Context().Err() != nil })
}

func TestARunIsLeftToTheServerThatHasItsScenarios(t *testing.T) {
	reply, open := gated(0)
	c := newCluster(t, reply)
	heir := c.node()
	c.trust(heir)
	heir.Write(".aes/trusted/first.pem", c.CLI("key").Stdout)
	worker := c.node()
	heir.Write(".aes/trusted/worker.pem", worker.CLI("key").Stdout)
	c.worker(worker)
	first := c.console(c.Project)
	first.call("/evaluate", M{"path": c.suite(3), "run_id": "r", "agent": c.agent.URL})
	WaitFor(t, "a case", func() bool { return len(c.agent.Seen("")) > 0 })
	Check(t, first.Signal(syscall.SIGTERM))
	first.Wait()
	open()

	stranger := c.console(c.node())
	WaitFor(t, "a try", func() bool { return strings.Contains(stranger.Output(), "could not be resumed") })
	Equal(t, "status", At(stranger.call("/runs/r", nil), "status"), "RUNNING")

	heir.Write("suite.jsonl", c.Read("suite.jsonl"))
	c.Write("suite.jsonl", "") // another machine cannot read this one's files
	c.console(heir).await("r", "status", "COMPLETED")
	c.recordsEachCaseOnce(3)
}

func TestPausesOnWorkersHoldUpNoRunAndKeepToTheServersTimeout(t *testing.T) {
	c := newCluster(t, M{"action": "hitl_pause", "prompt": "May I?"})
	c.worker(c.node())
	patient := c.console(c.Project, "--runs", "1")
	for _, id := range []string{"a", "b"} {
		patient.call("/evaluate", M{"path": c.suite(1), "run_id": id, "agent": c.agent.URL})
	}
	WaitFor(t, "both runs to pause", func() bool { return c.count(`SELECT count(*) FROM pauses`) == 2 })

	hasty := c.console(c.Project, "--pause-timeout", "50ms")
	hasty.call("/evaluate", M{"path": "suite.jsonl", "run_id": "c", "agent": c.agent.URL})
	hasty.await("c", "totals.unscored", int64(1))
}

func TestCredentialsInOptionsAndPluginsStayOutOfTheStore(t *testing.T) {
	c := newCluster(t, Final("yes"))
	c.Write(".aes/config/routing/manifest.json", M{"mappings": M{"default": M{
		"protocol": "openapi", "endpoint": c.agent.URL, "overrides": M{"auth_required": "hitl_pause"},
		"configurable": M{"api_key": "hush-1"}, "poll_url": "/jobs/{id}?token=hush-2",
	}}})
	c.Start("run", "--distributed", "--path", c.suite(1), "--plugin", "scorer --token=hush-3")
	WaitFor(t, "the batch", func() bool {
		var n int
		return c.db.QueryRow(`SELECT count(*) FROM batches`).Scan(&n) == nil && n > 0
	})
	var stored string
	Check(t, c.db.QueryRow(`SELECT convert_from(work, 'UTF8') || request FROM batches, runs`).Scan(&stored))
	Contains(t, stored, "auth_required", `["configurable","poll_url"]`, "--plugin")
	Equal(t, "a secret is stored", strings.Contains(stored, "hush"), false)
}
