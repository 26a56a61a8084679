// Package stream reads an agent's server-sent events.
package stream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/tmaxmax/go-sse"

	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/record"
)

// Event is one event that has data. Type is empty if the agent gave none.
type Event struct{ Type, Data string }

// Handler takes each event in turn, and may end the reading.
type Handler func(Event) (done bool, err error)

// endMark is the data with which many streams say that they are over.
const endMark = "[DONE]"

// Read reads, records and closes the Stream of a 2xx response, until it ends, says [DONE], or handle is done.
// It leaves the bytes read in response.Body, where an agent that answered with no events can be decoded.
// A stream that ends between events is whole; one that ends inside an event is cut. An error is a *record.Fault.
func Read(ctx context.Context, session *wire.Session, response *httpclient.Response, handle Handler) error {
	defer response.Stream.Close()
	var read bytes.Buffer
	ended, err := readEvents(io.TeeReader(io.LimitReader(response.Stream, httpclient.MaxBody+1), &read), handle)
	response.Body = read.Bytes()
	switch {
	case read.Len() > httpclient.MaxBody:
		response.Body, err = nil, httpclient.ErrTooLarge
	case ended && endsInsideEvent(response.Body):
		err = record.Faultf(record.Error, record.InfraConnectionFailed,
			"%s: the stream was cut inside an event; each event must end with an empty line", wire.Redact(response.URL))
	}
	if _, explained := errors.AsType[*record.Fault](err); err != nil && !explained {
		err = wire.Fault(ctx, response.URL, err)
	}
	session.RecordStream(response, response.Body, err)
	return err
}

// readEvents reports whether it came to the end of the bytes.
func readEvents(r io.Reader, handle Handler) (ended bool, err error) {
	for event, err := range sse.Read(r, &sse.ReadConfig{MaxEventSize: httpclient.MaxBody + 2}) {
		if err != nil || strings.TrimSpace(event.Data) == endMark {
			return false, err
		}
		if event.Data == "" && event.Type != "error" {
			continue
		}
		if done, err := handle(Event{event.Type, event.Data}); done || err != nil {
			return false, err
		}
	}
	return true, nil
}

// endsInsideEvent looks for a field, or the start of one, after the last empty line.
func endsInsideEvent(stream []byte) bool {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(stream), "\ufeff"))
	if _, last, found := strings.CutLast(text, "\n\n"); found {
		text = last
	}
	for line := range strings.Lines(text) {
		name, data, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		if name == "data" && strings.TrimSpace(data) == endMark {
			continue
		}
		for _, field := range []string{"data", "event", "id"} {
			if name != "" && strings.HasPrefix(field, name) {
				return true
			}
		}
	}
	return false
}
