//nolint:misspell // the broker's name
package plant

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"agentv/internal/testkit"
	"agentv/internal/value"
)

// Topic is where the service listens by default.
const Topic = "apm/batch-complete"

// Broker is a real Mosquitto on loopback, which keeps its sessions over a restart.
type Broker struct {
	Port string

	t       testing.TB
	config  string
	process *testkit.Process
}

// NewBroker starts one that lets anyone in on Port. More lines of configuration may add a listener.
func NewBroker(t testing.TB, more ...string) *Broker {
	t.Helper()
	dir := t.TempDir()
	self, err := user.Current()
	testkit.Check(t, err)
	b := &Broker{Port: testkit.FreePort(t), t: t, config: filepath.Join(dir, "mosquitto.conf")}
	lines := append([]string{
		"user " + self.Username, "per_listener_settings true", "persistence true", "persistence_location " + dir + "/",
		"max_queued_messages 0", "set_tcp_nodelay true", "log_dest stderr", "log_type error", "log_type notice", "log_type subscribe",
		"listener " + b.Port + " 127.0.0.1", "allow_anonymous true",
	}, more...)
	testkit.Check(t, os.WriteFile(b.config, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	b.Start()
	return b
}

// Start starts a broker that has been stopped.
func (b *Broker) Start() {
	b.t.Helper()
	program := "/usr/sbin/mosquitto" // where Debian has it, off most users' PATH
	if _, err := os.Stat(program); err != nil {
		program = testkit.Need(b.t, "mosquitto")
	}
	b.process = testkit.Start(b.t, exec.Command(program, "-c", b.config))
	b.process.WaitForPort(b.Port)
}

// Stop lets the broker save its sessions and exit.
func (b *Broker) Stop() {
	testkit.Check(b.t, b.process.Signal(syscall.SIGTERM))
	b.process.Wait()
}

// Log is what the broker has logged since it last started.
func (b *Broker) Log() string { return b.process.Output() }

// Env points the service at the broker.
func (b *Broker) Env() []string {
	return []string{"MQTT_DISABLED=false", "MQTT_HOST=127.0.0.1", "MQTT_PORT=" + b.Port}
}

func (b *Broker) wait(token mqtt.Token) {
	b.t.Helper()
	if !token.WaitTimeout(testkit.Patience) {
		b.t.Fatalf("the broker did not answer:\n%s", b.Log())
	}
	testkit.Check(b.t, token.Error())
}

func (b *Broker) connect() mqtt.Client {
	b.t.Helper()
	client := mqtt.NewClient(mqtt.NewClientOptions().AddBroker("tcp://127.0.0.1:" + b.Port).SetClientID(rand.Text()).SetAutoReconnect(false))
	b.wait(client.Connect())
	return client
}

// Publish sends events at QoS 1, text as it is and anything else as JSON, and waits until the broker has them.
func (b *Broker) Publish(events ...any) {
	b.t.Helper()
	client := b.connect()
	defer client.Disconnect(0)
	for _, event := range events {
		b.wait(client.Publish(Topic, 1, false, value.Text(event)))
	}
}

// Subscribe returns the payloads that arrive on a topic.
func (b *Broker) Subscribe(topic string) <-chan string {
	b.t.Helper()
	client, payloads := b.connect(), make(chan string, 10_000)
	b.t.Cleanup(func() { client.Disconnect(0) })
	b.wait(client.Subscribe(topic, 1, func(_ mqtt.Client, m mqtt.Message) { payloads <- string(m.Payload()) }))
	return payloads
}

// Event says that the window (start, end] is complete.
func Event(runID string, start, end int) testkit.M {
	return testkit.M{"run_id": runID, "status": "completed", "start_id": start, "end_id": end}
}

// Events returns those numbered from first up to, but without, last. Each has a window of its own with so many rows.
func Events(first, last, rows int) (events []any) {
	for i := first; i < last; i++ {
		events = append(events, Event(fmt.Sprintf("batch-%d", i), i*rows, (i+1)*rows))
	}
	return events
}
