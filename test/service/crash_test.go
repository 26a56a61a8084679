//go:build unix

package service_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"agentv/internal/record"
	"agentv/internal/testkit"
	"agentv/internal/testkit/plant"
)

const crashEvents = 1000

// checkEachEventOnce wants one sealed result and one ticket for each event, however often the ticket was sent.
func checkEachEventOnce(t *testing.T, p *testkit.Project, s *plant.Service, receiver *testkit.Mock) {
	t.Helper()
	for i := range crashEvents {
		s.Result(fmt.Sprintf("batch-%d", i)).Has(t, M{"status": "completed", "evidence.detection_ids": []int{i + 1}})
	}
	s.AwaitHealth("run_count", crashEvents)
	sealed, _ := testkit.At(p.CLI("runs", "--json", "--limit", "5000").Exits(0).JSON(), "runs").([]any)
	testkit.Equal(t, "sealed runs", len(sealed), crashEvents)
	for i, run := range sealed {
		testkit.Equal(t, "a run", []any{testkit.At(run, "status"), testkit.At(run, "totals")}, []any{record.Complete, record.Totals{Total: 1, Failed: 1}})
		if i%250 == 0 {
			p.CLI("verify", "--run-id", testkit.At(run, "run_id").(string)).Exits(0)
		}
	}
	awaitDelivery(t, s)
	runs, messages, tickets := map[any]bool{}, map[any]bool{}, map[any]bool{}
	for _, r := range receiver.Seen("POST /hook") {
		runs[testkit.At(r.JSON, "data.run_id")], messages[r.Text], tickets[testkit.At(r.JSON, "data.ticket.ticket_id")] = true, true, true
	}
	testkit.Equal(t, "runs, messages and tickets delivered", []int{len(runs), len(messages), len(tickets)}, []int{crashEvents, crashEvents, crashEvents})
}

func TestTwentyKillsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	broker, receiver := plant.NewBroker(t), testkit.NewMock(t).On("POST /hook", "")
	p := withWebhook(newPlant(t, plant.Detections(crashEvents, "Rupture", 0.9).Storage(t), broker.Env()...), receiver)
	s := plant.Start(t, p).AwaitHealth("broker", "up")
	random := rand.New(rand.NewPCG(4, 20))
	const kills, share = 20, crashEvents / 20
	for i := range kills {
		events := plant.Events(i*share, (i+1)*share, 1)
		broker.Publish(events[:share-10]...)
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		s.Stop()
		broker.Publish(events[share-10:]...)
		s = plant.Start(t, p)
	}
	checkEachEventOnce(t, p, s, receiver)
}

func sharedKey(t *testing.T) string {
	_, key, err := ed25519.GenerateKey(nil)
	testkit.Check(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	testkit.Check(t, err)
	return "AES_PRIVATE_KEY_SYSTEM_ID=" + string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// trap catches one replica in the middle of a run. Each replica sends the storage its name as the key.
type trap struct {
	armed  atomic.Bool
	caught chan string
	open   chan struct{}
}

func (tr *trap) catch(t *testing.T, publish func(), act func(replica string)) {
	t.Helper()
	tr.armed.Store(true)
	publish()
	select {
	case replica := <-tr.caught:
		act(replica)
		tr.open <- struct{}{}
	case <-time.After(testkit.Patience):
		t.Fatal("no replica read a window")
	}
}

func TestTwoReplicasOutliveAKillAFreezeAndADatabaseRestart(t *testing.T) {
	t.Parallel()
	database, broker, receiver := testkit.Postgres(t), plant.NewBroker(t), testkit.NewMock(t).On("POST /hook", "")
	rows, tr := plant.Detections(crashEvents, "Rupture", 0.9), &trap{caught: make(chan string, 1), open: make(chan struct{}, 1)}
	storage := rows.Storage(t).On(plant.ListRoute, func(r testkit.Request) any {
		if tr.armed.CompareAndSwap(true, false) {
			tr.caught <- r.Header.Get("X-API-Key")
			<-tr.open
		}
		return rows.List(r.URL.Query())
	})
	shared := append(broker.Env(), "AGENTV_DATABASE_URL="+database.URL, sharedKey(t))
	projects, replicas := map[string]*testkit.Project{}, map[string]*plant.Service{}
	other := map[string]string{"a": "b", "b": "a"}
	for name := range other {
		projects[name] = withWebhook(newPlant(t, storage, shared...), receiver).With("APM_API_KEY=" + name)
		replicas[name] = plant.Start(t, projects[name]).AwaitHealth("broker", "up")
	}
	testkit.Contains(t, broker.Log(), "as agent-quality-handler-batch ", "as agent-quality-handler-batch-1 ")
	publish := func(first, last int) func() { return func() { broker.Publish(plant.Events(first, last, 1)...) } }

	// The replacement of a killed replica takes up its run at once, without waiting for the lease.
	tr.catch(t, publish(0, 300), func(name string) {
		testkit.Equal(t, "a trigger at the idle replica", replicas[other[name]].Post("/agents/run", M{}).Status, 409)
		replicas[name].Stop()
		replicas[name] = plant.Start(t, projects[name])
	})
	replicas["a"].Result("batch-299")

	var frozen string
	tr.catch(t, publish(300, 600), func(name string) {
		frozen = name
		testkit.Check(t, replicas[name].Signal(syscall.SIGSTOP))
	})
	replicas[other[frozen]].Result("batch-599")
	testkit.Check(t, replicas[frozen].Signal(syscall.SIGCONT))
	testkit.WaitFor(t, "the late replica to be fenced", func() bool { return strings.Contains(replicas[frozen].Output(), "left for another replica") })

	tr.catch(t, publish(600, 800), func(string) { database.Restart() })
	publish(800, crashEvents)()
	checkEachEventOnce(t, projects["a"], replicas["a"], receiver)
	testkit.Equal(t, "a result from either replica", replicas["b"].Result("batch-300").Text, replicas["a"].Result("batch-300").Text)
}
