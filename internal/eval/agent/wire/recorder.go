package wire

import (
	"bytes"
	"encoding/json/jsontext"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/value"
)

// recorder turns a session's exchanges into events.
type recorder struct {
	session *Session
	trace   *record.Trace // nil if nothing is recorded
	secrets *record.Secrets

	standIn []byte
	omitted []string
	sentAt  time.Time
	stored  *httpclient.Response // the last response, if its event holds its body as JSON
}

// Recorded reports whether the trace's last response event holds this response's body as JSON.
func (s *Session) Recorded(response *httpclient.Response) bool { return s.recorder.stored == response }

func (r *recorder) Sent(request *http.Request, body []byte) {
	if r.trace == nil {
		return
	}
	addQuery(r.secrets, sensitiveQuery(request.URL))
	event := record.Event{Kind: record.HTTPRequest, Method: request.Method, URL: Redact(request.URL), Headers: r.headers(request.Header)}
	if r.standIn != nil && len(body) > 0 {
		body, event.Omitted = r.standIn, r.omitted
	}
	setBody(&event, body)
	r.trace.Add(event)
	r.sentAt = time.Now()
}

func (r *recorder) Received(response *httpclient.Response, err error) {
	if response != nil {
		r.session.sent = true
		r.session.keepCookies(response)
	}
	if response == nil || response.Stream == nil {
		r.record(response, err)
	}
}

func (r *recorder) record(response *httpclient.Response, err error) {
	if r.trace == nil {
		return
	}
	event := record.Event{Kind: record.HTTPResponse, DurationMS: record.Milliseconds(time.Since(r.sentAt))}
	if err != nil {
		event.Error = err.Error()
	}
	if response != nil {
		event.Status, event.Headers = response.Status, r.headers(response.Header)
		setBody(&event, Text(response))
	}
	seq := r.trace.Add(event)
	if r.stored = nil; r.trace.Events()[seq].Body != nil { // the trace drops bodies past its limit
		r.stored = response
	}
}

func (r *recorder) headers(header http.Header) map[string]string {
	shown := make(map[string]string, len(header))
	for name, texts := range header {
		text := strings.Join(texts, ", ")
		_, configured := r.session.endpoint.header[name]
		switch {
		case name == "Accept" || name == "Content-Type" || name == "Content-Length" || name == "Date" || name == "User-Agent":
		case configured && !plainHeader(name), Sensitive(name):
			text = record.Masked
		case strings.HasSuffix(name, "Location") || name == "Azure-Asyncoperation":
			if u, err := url.Parse(text); err == nil {
				text = Redact(u)
			}
		}
		shown[name] = text
	}
	return shown
}

func setBody(event *record.Event, body []byte) {
	if embeddable(body) {
		event.Body = body
	} else {
		event.Text = string(body)
	}
}

// embeddable reports whether body is JSON that leaves the record around it readable.
func embeddable(body []byte) bool {
	const deepest = value.MaxDepth / 2
	decoder := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(decoder)
	defer decoder.Reset(new(bytes.Buffer))
	decoder.Reset(bytes.NewBuffer(body))
	for decoder.StackDepth() <= deepest {
		token, err := decoder.ReadToken()
		if err != nil {
			return false
		}
		if token.Kind() == '0' {
			if _, err := value.ParseNumber(token.String()); err != nil {
				return false
			}
		}
		if decoder.StackDepth() == 0 {
			return len(bytes.Trim(body[decoder.InputOffset():], " \t\r\n")) == 0
		}
	}
	return false
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}
