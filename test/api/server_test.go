package api_test

import (
	"bufio"
	"bytes"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"agentv/internal/cli"
	. "agentv/internal/testkit"
	"agentv/internal/value"
)

func TestMain(m *testing.M) { Main(m, cli.Main) }

const key = "service-key-0123456789"

type server struct {
	*Process
	t      *testing.T
	url    string
	header []string // names and values, in turn
}

func serve(t *testing.T, p *Project, flags ...string) server {
	t.Helper()
	return serveAsIs(t, p.With("SERVICE_API_KEY="+key), flags...).with("X-Api-Key", key)
}

func serveAsIs(t *testing.T, p *Project, flags ...string) server {
	t.Helper()
	s := server{Process: p.Start(append([]string{"console", "--port", "0"}, flags...)...), t: t}
	WaitFor(t, "the server to listen", func() bool {
		s.url = strings.TrimSpace(regexp.MustCompile(`http://\S+\n`).FindString(s.Output()))
		return s.url != "" || s.Ended()
	})
	if s.Ended() {
		t.Fatal(s.Output())
	}
	return s
}

func (s server) with(header ...string) server {
	s.header = header
	return s
}

// open sends a request such as "GET /api/ping". A body of text goes as it is, and any other as JSON.
func (s server) open(route string, body any) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	var text string
	if body != nil {
		text = value.Text(body)
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(text))
	Check(s.t, err)
	for i := 0; i < len(s.header); i += 2 {
		request.Header.Set(s.header[i], s.header[i+1])
	}
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	Check(s.t, err)
	return response
}

type reply struct {
	status int
	header http.Header
	text   string
}

func (s server) call(route string, body any) reply {
	s.t.Helper()
	response := s.open(route, body)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Check(s.t, err)
	return reply{response.StatusCode, response.Header, string(text)}
}

func (s server) ok(route string, body any) any {
	s.t.Helper()
	got := s.call(route, body)
	if got.status != http.StatusOK {
		s.t.Fatalf("%s: %d %s\n%s", route, got.status, got.text, s.Output())
	}
	return Parse(s.t, got.text)
}

func (s server) get(path string) any {
	s.t.Helper()
	return s.ok("GET "+path, nil)
}

func (s server) refuses(status int, route string, body any, saying ...string) {
	s.t.Helper()
	got := s.call(route, body)
	if message, _ := At(Parse(s.t, got.text), "error").(string); got.status != status || message == "" {
		s.t.Errorf("%s %.200s: got %d %.300s, want an error with status %d", route, value.Text(body), got.status, got.text, status)
	} else {
		Contains(s.t, message, saying...)
	}
}

// start starts a run of the folder "suite" under the given id.
func (s server) start(id, agent string, more M) {
	s.t.Helper()
	body := M{"path": "suite", "run_id": id, "metadata": M{"agent": agent}}
	maps.Copy(body, more)
	Equal(s.t, "reply", At(s.ok("POST /api/v1/evaluate", body), "status"), "started")
}

// await waits until a part of a run's state has this value, and returns the state.
func (s server) await(id, path string, want any) (state any) {
	s.t.Helper()
	WaitFor(s.t, "run "+id+" to have "+path+" "+value.Text(want), func() bool {
		state = s.get("/api/v1/runs/" + id)
		return value.Text(At(state, path)) == value.Text(want)
	})
	return state
}

// events reads a stream to its end, and hands each line to seen as it comes.
func (s server) events(path string, seen func(event any)) {
	s.t.Helper()
	response := s.open("GET "+path, nil)
	defer response.Body.Close()
	Equal(s.t, "type", response.Header.Get("Content-Type"), "text/event-stream")
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok {
			seen(Parse(s.t, string(data)))
		}
	}
	Check(s.t, lines.Err())
}

// suite makes a project whose folder "suite" has a scenario for each task, which wants "ok".
func suite(t *testing.T, tasks ...string) *Project {
	p := NewProject(t)
	for _, task := range tasks {
		p.Write("suite/"+task+".json", Scenario(task, task, Says("ok")))
	}
	return p
}
