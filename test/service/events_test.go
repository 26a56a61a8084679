package service_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"agentv/internal/testkit"
	"agentv/internal/testkit/plant"
)

func TestNoEventStopsTheSubscriber(t *testing.T) {
	t.Parallel()
	broker, storage := plant.NewBroker(t), ruptures().Storage(t)
	s := plant.Start(t, newPlant(t, storage, broker.Env()...)).AwaitHealth("broker", "up")
	huge := plant.Event("huge", 0, 3)
	huge["padding"] = strings.Repeat("x", 3<<20)
	broker.Publish("", "not json", "\xff\xfe", "[]", strings.Repeat("[", 100_000), huge,
		M{"run_id": "broken", "status": "error", "error": "camera lost", "pipeline_status": M{"state": "ABORTED"}},
		plant.Event("clean", 3, 3), plant.Event("line 1/a?b", 0, 3), plant.Event("line 1/a?b", 0, 1), plant.Event("..", 0, 3), plant.Event("last", 0, 3))

	s.Result("last")
	testkit.Equal(t, "runs", runIDs(s.Get("/agents/runs")), []string{"huge", "broken", "clean", "line 1/a?b", "..", "last"})
	testkit.Contains(t, s.Result("huge").At("error").(string), "MQTT_MAX_PAYLOAD_BYTES")
	s.Result("broken").Has(t, M{"error": "camera lost", "errors[0].type": "upstream_batch_error", "batch_metadata.pipeline_status.state": "ABORTED"})
	s.Result("clean").Has(t, M{"status": "completed", "ticket.priority": "LOW", "policy.violations": []any{}})
	s.Result("line 1/a?b").Has(t, M{"analysis.total_detections": 3, "source": "mqtt"})
	s.Get(s.Get("/agents/runs?id=..").At("[0].result_url").(string)).Has(t, M{"run_id": ".."})
	testkit.Equal(t, "windows read", len(storage.Seen(plant.ListRoute)), 3)
	testkit.Equal(t, "retry of a failed batch", s.Post("/agents/runs/broken/retry", nil).Status, 409)
	testkit.Contains(t, s.Get("/metrics").Text, `agentv_events_total{outcome="unusable"} 5`, `agentv_events_total{outcome="repeated"} 1`)
}

func TestAnEventWaitsForTheStorageToCatchUp(t *testing.T) {
	t.Parallel()
	broker := plant.NewBroker(t)
	storage := ruptures().Storage(t).On(plant.WatermarkRoute, M{"max_id": 1})
	p := newPlant(t, storage, broker.Env()...)
	s := plant.Start(t, p.With("STORAGE_CATCH_UP_SECONDS=0.1")).AwaitHealth("broker", "up")
	broker.Publish(plant.Event("early", 0, 3))
	s.Result("early").Has(t, M{"status": "error", "errors[0].type": "StorageBehindError"})
	s.Stop()

	s = plant.Start(t, p.With("STORAGE_CATCH_UP_SECONDS=170"))
	storage.On(plant.WatermarkRoute, M{"max_id": 1}, M{"max_id": 2}, M{"max_id": 3})
	s.Post("/agents/runs/early/retry", nil)
	s.Result("early").Has(t, M{"status": "completed", "analysis.total_detections": 3})
}

func TestTheBrokerMayComeLateAndRestart(t *testing.T) {
	t.Parallel()
	broker := plant.NewBroker(t)
	broker.Stop()
	s := plant.Start(t, newPlant(t, ruptures().Storage(t), broker.Env()...)).AwaitHealth("broker", "down")
	testkit.Equal(t, "/ready", s.Get("/ready").Status, 503)
	broker.Start()
	s.AwaitHealth("broker", "up")
	broker.Publish(plant.Event("before", 0, 3))
	broker.Stop()
	s.AwaitHealth("broker", "down")
	broker.Start()
	broker.Publish(plant.Event("before it is back", 0, 3))
	s.Result("before")
	s.Result("before it is back")
	s.AwaitHealth("ready", true)
}

func TestABrokerWithTLSAndPasswords(t *testing.T) {
	t.Parallel()
	certificate, port := testkit.NewCertificate(t), testkit.FreePort(t)
	p := newPlant(t, ruptures().Storage(t))
	passwd := testkit.Need(t, "mosquitto_passwd") //nolint:misspell // the broker's name
	testkit.Start(t, exec.Command(passwd, "-c", "-b", p.Path("passwords"), "line1", "a long password")).Wait().Exits(0)
	broker := plant.NewBroker(t, "listener "+port+" 127.0.0.1", "password_file "+p.Path("passwords"), "require_certificate true",
		"cafile "+certificate.CertFile, "certfile "+certificate.CertFile, "keyfile "+certificate.KeyFile)
	p = p.With(broker.Env()...).With("MQTT_PORT="+port, "MQTT_USERNAME=line1", "MQTT_PASSWORD=a long password", "MQTT_BATCH_TOPIC=apm/+",
		"MQTT_CA_CERT="+certificate.CertFile, "MQTT_CLIENT_CERT="+certificate.CertFile, "MQTT_CLIENT_KEY="+certificate.KeyFile)
	for wrong, cause := range map[string]string{"MQTT_PASSWORD=another": "not Authorized", "MQTT_CA_CERT=": "certificate"} {
		s := plant.Start(t, p.With(wrong)).AwaitHealth("broker", "down")
		testkit.WaitFor(t, "the log to say "+cause, func() bool { return strings.Contains(s.Output(), cause) })
		s.Stop()
	}
	s := plant.Start(t, p).AwaitHealth("broker", "up")
	broker.Publish(plant.Event("secure", 0, 3))
	s.Result("secure").Has(t, M{"status": "completed"})
}

func TestSIGTERMLeavesUnfinishedRunsForTheNextStart(t *testing.T) {
	t.Parallel()
	broker, storage := plant.NewBroker(t), ruptures().Storage(t)
	release := hold(t, storage, ruptures())
	p := newPlant(t, storage, broker.Env()...)
	s := plant.Start(t, p).AwaitHealth("broker", "up")
	broker.Publish(plant.Event("stuck", 0, 3), plant.Event("waiting", 0, 3), M{"run_id": "failed upstream", "status": "aborted"})
	s.Result("failed upstream") // it does not wait its turn
	s.Get("/agents/status/waiting").Has(t, M{"status": "running", "phase": "queued"})
	testkit.Check(t, s.Signal(syscall.SIGTERM))
	s.Wait().Exits(0)

	release()
	s = plant.Start(t, p)
	for _, id := range []string{"stuck", "waiting"} {
		s.Result(id).Has(t, M{"status": "completed", "ticket.priority": "HIGH"})
	}
}

func TestAnEventMayShareItsIDWithAnEvaluation(t *testing.T) {
	t.Parallel()
	broker, agent := plant.NewBroker(t), testkit.NewMock(t).On("POST /", testkit.Final("yes"))
	p := newPlant(t, ruptures().Storage(t), broker.Env()...)
	p.Run(testkit.Scenario("s", "Say yes.", testkit.Says("yes")), agent.URL+"/", "--protocol", "http", "--run-id", "shared").Exits(0)
	s := plant.Start(t, p).AwaitHealth("broker", "up")
	broker.Publish(plant.Event("shared", 0, 3))
	p.CLI("verify", "--run-id", s.Result("shared").At("record_id").(string)).Exits(0).Prints("1 failed")
	p.CLI("verify", "--run-id", "shared").Exits(0).Prints("It passed")
}

const webhookKey = "0123456789abcdef0123456789abcdef"

func withWebhook(p *testkit.Project, receiver *testkit.Mock) *testkit.Project {
	return p.With("TICKET_WEBHOOK_URL="+receiver.URL+"/hook", "TICKET_WEBHOOK_SECRET=whsec_"+base64.StdEncoding.EncodeToString([]byte(webhookKey)))
}

func awaitDelivery(t *testing.T, s *plant.Service) {
	t.Helper()
	testkit.WaitFor(t, "the outbox to empty", func() bool { return strings.Contains(s.Get("/metrics").Text, "agentv_tickets_undelivered 0\n") })
}

func TestTicketsAreSignedAndSentUntilTaken(t *testing.T) {
	t.Parallel()
	signIn := testkit.Reply{Status: 302, Header: map[string]string{"Location": "/login"}}
	receiver := testkit.NewMock(t).On("POST /hook", signIn, testkit.Reply{Status: 500}).On("GET /login", "please sign in")
	broker := plant.NewBroker(t)
	published := broker.Subscribe("tickets")
	rows := plant.Detections(1, "Good", 0.9).Add(1, "<!channel>", 0.9)
	p := withWebhook(newPlant(t, rows.Storage(t), broker.Env()...), receiver).With("TICKET_MQTT_TOPIC=tickets")
	s := plant.Start(t, p)
	s.Reason(1).Has(t, M{"ticket.priority": "LOW"})
	result := s.Reason(2)
	var onTopic string
	select {
	case onTopic = <-published:
	case <-time.After(testkit.Patience):
		t.Fatal("no ticket was published")
	}
	testkit.WaitFor(t, "a second try", func() bool { return len(receiver.Seen("POST /hook")) >= 2 })
	s.Stop()
	receiver.On("POST /hook", testkit.Reply{Status: 204})
	awaitDelivery(t, plant.Start(t, p))

	sent := receiver.Seen("POST /hook")
	for _, r := range sent {
		mac := hmac.New(sha256.New, []byte(webhookKey))
		mac.Write([]byte(r.Header.Get("Webhook-Id") + "." + r.Header.Get("Webhook-Timestamp") + "." + r.Text))
		testkit.Equal(t, "signature", r.Header.Get("Webhook-Signature"), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		testkit.Equal(t, "id and body", []any{r.Header.Get("Webhook-Id"), r.Text}, []any{testkit.At(sent[0].JSON, "id"), onTopic})
	}
	testkit.Equal(t, "ticket", testkit.At(sent[0].JSON, "data.ticket"), result.At("ticket"))
	testkit.Contains(t, testkit.At(sent[0].JSON, "text").(string), "HIGH TICKET-", "&lt;!channel&gt;")
}

func TestAFailedRunIsDeliveredToo(t *testing.T) {
	t.Parallel()
	receiver := testkit.NewMock(t).On("POST /hook", "")
	storage := ruptures().Storage(t).On(plant.ListRoute, testkit.Reply{Status: 503})
	s := plant.Start(t, withWebhook(newPlant(t, storage), receiver))
	failed := s.Reason(3)
	awaitDelivery(t, s)
	sent := plant.Reply{JSON: receiver.Seen("POST /hook")[0].JSON}.
		Has(t, M{"type": "run.failed", "data.run_id": failed.At("run_id"), "data.error": failed.At("error"), "data.ticket": nil})
	testkit.Contains(t, sent.At("text").(string), "failed", "HTTP 503")
}

func TestAReplicaWhoseClientIDWasTakenMovesToAnother(t *testing.T) {
	t.Parallel()
	broker := plant.NewBroker(t)
	p := newPlant(t, ruptures().Storage(t), broker.Env()...)
	plant.Start(t, p).AwaitHealth("broker", "up")
	// As after a restart of the database, the first one's locks are gone.
	locks, _ := filepath.Glob(p.Path(".aes/data/claim-*.lock"))
	for _, lock := range locks {
		testkit.Check(t, os.Remove(lock))
	}
	plant.Start(t, p)
	testkit.WaitFor(t, "a second client id", func() bool { return strings.Contains(broker.Log(), "as agent-quality-handler-batch-1 ") })
}
