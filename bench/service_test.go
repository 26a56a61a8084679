package bench

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"agentv/internal/record/store"
	"agentv/internal/testkit"
	"agentv/internal/testkit/plant"
)

func seconds(do func()) float64 {
	start := time.Now()
	do()
	return time.Since(start).Seconds()
}

func download(b *testing.B, url string, read func(io.Reader) error) {
	response, err := http.Get(url)
	testkit.Check(b, err)
	defer response.Body.Close()
	testkit.Check(b, read(response.Body))
	_, _ = io.Copy(io.Discard, response.Body) // lets the connection be used again
}

func decodeAny(body io.Reader) error { return json.UnmarshalRead(body, new(any)) }

// decodeRows is the least that any reader of a window must do.
func decodeRows(body io.Reader) error {
	decoder := jsontext.NewDecoder(body)
	_, err := decoder.ReadToken()
	for row := new(plant.Row); err == nil && decoder.PeekKind() != ']'; {
		err = json.UnmarshalDecode(decoder, row)
	}
	return err
}

// endlessStorage has one detection at every id.
func endlessStorage(b *testing.B) string {
	window := func(r *http.Request) (low, high int) {
		low, _ = strconv.Atoi(r.FormValue("min_id"))
		high, _ = strconv.Atoi(r.FormValue("max_id"))
		return low, high
	}
	routes := http.NewServeMux()
	routes.HandleFunc(plant.SummaryRoute, func(w http.ResponseWriter, r *http.Request) {
		low, high := window(r)
		fmt.Fprintf(w, `{"by_class":[{"label":"Rupture","count":%d}]}`, high-low)
	})
	routes.HandleFunc(plant.ListRoute, func(w http.ResponseWriter, r *http.Request) {
		low, high := window(r)
		out, separator := bufio.NewWriterSize(w, 64<<10), ""
		fmt.Fprint(out, "[")
		for id := low + 1; id <= high; id, separator = id+1, "," {
			fmt.Fprintf(out, `%s{"id":%d,"frame_id":%d,"label":"Rupture","confidence":0.%d,"x":10,"y":10,"width":50,"height":50}`, separator, id, id/4, 500+id*7%499)
		}
		fmt.Fprint(out, "]")
		out.Flush()
	})
	server := httptest.NewServer(routes)
	b.Cleanup(server.Close)
	return server.URL
}

// await polls without the test kit's pause, which is longer than a run.
func await(b *testing.B, s *plant.Service, runID string, pause time.Duration) {
	for deadline := time.Now().Add(30 * time.Minute); s.Get("/agents/status/"+runID).At("status") != "completed"; time.Sleep(pause) {
		if time.Now().After(deadline) || s.Ended() {
			b.Fatalf("%s did not complete", runID)
		}
	}
}

// BenchmarkServiceBurst compares 200 events with their storage reads and their two commits each, done bare.
// The storage is a standalone service.
func BenchmarkServiceBurst(b *testing.B) {
	const events, rows, rounds = 200, 100, 5
	storage := plant.Start(b, newProject(b).With("LLM_MODE=fallback"), "--standalone")
	storage.Post("/detections/batch", testkit.M{"detections": plant.Detections(rounds*events*rows, "Rupture", 0.9)})
	broker := plant.NewBroker(b)
	s := plant.Start(b, plant.Offline(newProject(b), storage.URL).With(broker.Env()...)).AwaitHealth("broker", "up")
	result := []byte(s.Reason(rows).Text)

	db, err := store.OpenSQLite(b.Context(), b.TempDir())
	testkit.Check(b, err)
	defer db.Close()
	commit := func(statement string, args ...any) {
		testkit.Check(b, db.Write(b.Context(), func(tx store.Tx) error {
			_, err := tx.ExecContext(b.Context(), statement, args...)
			return err
		}))
	}
	commit(`CREATE TABLE bare (body BLOB)`)
	round, took := 0, 0.0
	ratio := median(rounds, func() float64 {
		first := round * events
		round++
		bare := seconds(func() {
			for i := first; i < first+events; i++ {
				window := fmt.Sprintf("?min_id=%d&max_id=%d", i*rows, (i+1)*rows)
				commit(`INSERT INTO bare VALUES ($1)`, window)
				download(b, storage.URL+"/detections/max_id", decodeAny)
				download(b, storage.URL+"/detections/summary"+window, decodeAny)
				download(b, storage.URL+"/detections"+window, decodeRows)
				commit(`INSERT INTO bare VALUES ($1)`, result)
			}
		})
		took = seconds(func() {
			broker.Publish(plant.Events(first, first+events, rows)...)
			await(b, s, fmt.Sprintf("batch-%d", first+events-1), 10*time.Millisecond)
		})
		return took / bare
	})
	b.ReportMetric(ratio, "×reads+commits")
	b.ReportMetric(took, "s/burst")
}

// BenchmarkServiceMillion compares a window of a million detections with downloading and decoding them.
func BenchmarkServiceMillion(b *testing.B) {
	const rows = 1_000_000
	storage := endlessStorage(b)
	s := plant.Start(b, plant.Offline(newProject(b), storage))
	var took float64
	b.ReportMetric(median(3, func() float64 {
		bare := seconds(func() { download(b, fmt.Sprintf("%s/detections?max_id=%d", storage, rows), decodeRows) })
		took = seconds(func() { s.Reason(rows).Has(b, testkit.M{"analysis.total_detections": rows}) })
		return took / bare
	}), "×download+decode")
	b.ReportMetric(took, "s/window")
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Pid)); err == nil {
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		kib, _ := strconv.ParseFloat(strings.Fields(peak)[0], 64)
		b.ReportMetric(kib/1024, "peak-MiB")
	}
}

// copyRuns adds so many copies of every run in the project's store, under other ids.
func copyRuns(b *testing.B, p *testkit.Project, runs, copies int) {
	db, err := store.OpenSQLite(b.Context(), p.Path(".aes/data"))
	testkit.Check(b, err)
	defer db.Close()
	renamed, later := `run_id = hex(randomblob(16))`, fmt.Sprintf(`arrival = arrival + %d`, runs)
	script := fmt.Sprintf(`UPDATE inspection_totals SET arrived = %d, completed = %[1]d;`, runs*(copies+1))
	for table, change := range map[string]string{
		"runs": `id = hex(randomblob(16))`, "cases": renamed, "seals": renamed, "inspections": renamed + ", " + later, "inspection_classes": later,
	} {
		once := fmt.Sprintf(`UPDATE copied SET %s; INSERT INTO %s SELECT * FROM copied;`, change, table)
		script += `CREATE TEMP TABLE copied AS SELECT * FROM ` + table + `;` + strings.Repeat(once, copies) + `DROP TABLE copied;`
	}
	testkit.Check(b, db.Write(b.Context(), func(tx store.Tx) error {
		_, err := tx.ExecContext(b.Context(), script)
		return err
	}))
}

// BenchmarkServiceHistory compares a service that keeps 100,000 runs with a new one. Most of them are copies, to save time.
func BenchmarkServiceHistory(b *testing.B) {
	const kept, answered = 100_000, 500
	storage, broker := endlessStorage(b), plant.NewBroker(b)
	p := plant.Offline(newProject(b), storage)
	filling := plant.Start(b, p.With(broker.Env()...)).AwaitHealth("broker", "up")
	broker.Publish(plant.Events(0, answered, 3)...)
	await(b, filling, fmt.Sprintf("batch-%d", answered-1), 100*time.Millisecond)
	filling.Stop()
	copyRuns(b, p, answered, kept/answered-1)
	full, empty := plant.Start(b, p).AwaitHealth("run_count", kept), plant.Start(b, plant.Offline(newProject(b), storage))
	ids := map[*plant.Service]string{}
	compare := func(times int, do func(*plant.Service)) float64 {
		repeat := func(s *plant.Service) float64 {
			return seconds(func() {
				for range times {
					do(s)
				}
			})
		}
		return median(9, func() float64 { return repeat(full) / repeat(empty) })
	}
	b.ReportMetric(compare(30, func(s *plant.Service) {
		ids[s] = s.Trigger(testkit.M{"min_id": 0, "max_id": 3})
		await(b, s, ids[s], 200*time.Microsecond)
	}), "×empty/run")
	b.ReportMetric(compare(300, func(s *plant.Service) { s.Get("/agents/status/" + ids[s]) }), "×empty/status")
	b.ReportMetric(compare(100, func(s *plant.Service) { s.Get("/health") }), "×empty/health")
}

// BenchmarkServiceModel compares a run of five model calls with its longest chain, which is two of them.
func BenchmarkServiceModel(b *testing.B) {
	const call = 500 * time.Millisecond
	model := testkit.NewMock(b).On("POST /chat/completions", func(testkit.Request) any {
		time.Sleep(call)
		return testkit.Chat(`{"severity": "HIGH"}`)
	})
	s := plant.Start(b, plant.Offline(newProject(b), endlessStorage(b)).With("LLM_MODE=llm", "LLM_BASE_URL="+model.URL))
	b.ReportMetric(median(5, func() float64 {
		return seconds(func() { s.Reason(100).Has(b, testkit.M{"ticket.mode": "llm", "evidence.mode": "llm"}) }) / (2 * call).Seconds()
	}), "×longest-chain")
}
