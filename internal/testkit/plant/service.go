package plant

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"agentv/internal/testkit"
	"agentv/internal/value"
)

// Service is a running agent service.
type Service struct {
	*testkit.Process
	URL string
	Key string // sent with every request, if set

	t testing.TB
}

// Offline returns the project set up to read from a storage, with no broker and no model,
// so that the service never looks for the hosts that its defaults name.
func Offline(p *testkit.Project, storageURL string) *testkit.Project {
	return p.With("STORAGE_SERVICE_URL="+storageURL, "MQTT_DISABLED=true", "LLM_MODE=fallback", "STORAGE_RETRY_BACKOFF_SECONDS=0.01",
		"STORAGE_CONNECT_TIMEOUT_SECONDS=120", "STORAGE_READ_TIMEOUT_SECONDS=120")
}

// Start starts the service on a free port, and waits until it listens.
func Start(t testing.TB, p *testkit.Project, flags ...string) *Service {
	t.Helper()
	s := &Service{Process: p.Start(append([]string{"agent-service", "--port", "0"}, flags...)...), t: t}
	listening := regexp.MustCompile(`listening" url=(\S+) `)
	testkit.WaitFor(t, "the service to listen", func() bool {
		if s.Ended() {
			t.Fatalf("the service exited:\n%s", s.Output())
		}
		if found := listening.FindStringSubmatch(s.Output()); found != nil {
			s.URL = found[1]
		}
		return s.URL != ""
	})
	return s
}

// Reply is the service's answer.
type Reply struct {
	Status int
	Header http.Header
	Text   string
	JSON   any
}

// At returns a part of the body, such as "ticket.priority".
func (r Reply) At(path string) any { return testkit.At(r.JSON, path) }

// Has fails the test unless each path leads to its value.
func (r Reply) Has(t testing.TB, want testkit.M) Reply {
	t.Helper()
	for path, part := range want {
		testkit.Equal(t, path, r.At(path), part)
	}
	return r
}

// Call sends a request. A body of text goes as it is, and any other but nil as JSON.
func (s *Service) Call(method, path string, body any) Reply {
	s.t.Helper()
	var content io.Reader
	if body != nil {
		content = strings.NewReader(value.Text(body))
	}
	request, err := http.NewRequest(method, s.URL+path, content)
	testkit.Check(s.t, err)
	if s.Key != "" {
		request.Header.Set("X-API-Key", s.Key)
	}
	response, err := (&http.Client{Timeout: testkit.Patience}).Do(request)
	if err != nil {
		s.t.Fatalf("%v\n%s", err, s.Output())
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testkit.Check(s.t, err)
	parsed, _ := value.Parse(text)
	return Reply{response.StatusCode, response.Header, string(text), parsed}
}

// Get sends a GET.
func (s *Service) Get(path string) Reply { s.t.Helper(); return s.Call(http.MethodGet, path, nil) }

// Post sends a POST.
func (s *Service) Post(path string, body any) Reply {
	s.t.Helper()
	return s.Call(http.MethodPost, path, body)
}

// Trigger starts a run and returns its id.
func (s *Service) Trigger(request testkit.M) string {
	s.t.Helper()
	reply := s.Post("/agents/run", request)
	if reply.Status != http.StatusAccepted {
		s.t.Fatalf("the trigger got HTTP %d: %s", reply.Status, reply.Text)
	}
	return value.Text(reply.At("run_id"))
}

// Result waits for a run's result.
func (s *Service) Result(runID string) (reply Reply) {
	s.t.Helper()
	testkit.WaitFor(s.t, "the result of "+runID, func() bool {
		reply = s.Get("/agents/results/" + url.PathEscape(runID))
		return reply.Status == http.StatusOK
	})
	return reply
}

// Reason runs over the window (0, last] and returns the result.
func (s *Service) Reason(last int) Reply {
	s.t.Helper()
	return s.Result(s.Trigger(testkit.M{"min_id": 0, "max_id": last}))
}

// AwaitHealth waits until a field of /health, such as "broker", has a value.
func (s *Service) AwaitHealth(field string, want any) *Service {
	s.t.Helper()
	testkit.WaitFor(s.t, field+" to be "+value.Text(want), func() bool { return value.Text(s.Get("/health").At(field)) == value.Text(want) })
	return s
}
