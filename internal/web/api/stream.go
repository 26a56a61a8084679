package api

import (
	"bufio"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"agentv/internal/app"
	"agentv/internal/httpserver"
	"agentv/internal/record"
	"agentv/internal/value"
)

const (
	heartbeat = 15 * time.Second
	// patience is how long a client may take to read one batch.
	patience = time.Minute
)

type streamQuery struct {
	RunID       string `path:"run_id" minLength:"1"`
	Detail      string `query:"detail" enum:"events,cases,progress" default:"events" doc:"Each level leaves out the lines of the one before."`
	From        int    `query:"from" minimum:"0" doc:"The lowest ordinal."`
	LastEventID string `header:"Last-Event-ID"`
}

func (s *Server) addStreamRoute() {
	op := get("/api/v1/runs/{run_id}/stream", "stream-run", "Follow a run as server-sent events, until it ends")
	streamRoute(s, op, []string{"text/event-stream"}, func(ctx context.Context, in *streamQuery) (func(http.ResponseWriter) error, error) {
		state, err := s.app.RunState(ctx, in.RunID)
		if from, err := strconv.Atoi(in.LastEventID); err == nil {
			in.From = max(in.From, from)
		}
		if in.Detail == "progress" {
			in.From = max(in.From, state.Planned)
		}
		return func(w http.ResponseWriter) error { return s.stream(ctx, w, in, state) }, err
	})
}

func (s *Server) stream(ctx context.Context, w http.ResponseWriter, in *streamQuery, first app.RunState) error {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no")
	out, control := eventWriter{bufio.NewWriterSize(w, 32<<10)}, http.NewResponseController(w)
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // the connection may have gone
	out.line("run_start", value.JSON(first))
	shown, sent := string(value.JSON(first)), time.Now()
	for update, err := range s.app.Follow(ctx, in.RunID, in.From) {
		if err != nil {
			return err
		}
		_ = control.SetWriteDeadline(time.Now().Add(patience)) // not every writer has deadlines
		for _, line := range update.Records {
			if err := out.record(line, in); err != nil {
				out.line("stream_error", value.JSON(map[string]string{"error": err.Error()}))
				return errors.Join(err, out.Flush(), control.Flush())
			}
		}
		switch state := value.JSON(update.State); {
		case update.Last:
			out.line("run_end", state)
		case string(state) != shown || len(update.Records) > 0:
			fmt.Fprintf(out, "id: %d\n", update.Resume)
			out.line("progress", state)
			shown = string(state)
		case time.Since(sent) > heartbeat:
			fmt.Fprint(out, ": still running\n\n")
		}
		if out.Buffered() > 0 {
			if sent = time.Now(); out.Flush() != nil || control.Flush() != nil {
				return nil // the client has gone
			}
		}
		select {
		case <-httpserver.Stopping(ctx):
			return nil
		default:
		}
	}
	return nil
}

// eventWriter keeps its first error for Flush.
type eventWriter struct{ *bufio.Writer }

// line sends a JSON object, which is on one line, with an "event" key put first.
func (w eventWriter) line(event string, object []byte) {
	fmt.Fprintf(w, "data: {\"event\":%q,%s\n\n", event, object[1:])
}

func (w eventWriter) record(line []byte, in *streamQuery) error {
	if in.Detail == "events" {
		var c struct {
			Ordinal int              `json:"ordinal"`
			Events  []jsontext.Value `json:"events"`
		}
		if err := json.Unmarshal(line, &c, value.Decoding); err != nil {
			return fmt.Errorf("%w: %w", record.ErrDamaged, err)
		}
		id := value.JSON(in.RunID)
		for _, event := range c.Events {
			fmt.Fprintf(w, "data: %s,\"run_id\":%s,\"ordinal\":%d}\n\n", event[:len(event)-1], id, c.Ordinal)
		}
	}
	head, err := record.HeadJSON(line)
	if err == nil {
		w.line("case_end", head)
	}
	return err
}
