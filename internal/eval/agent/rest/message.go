package rest

import (
	"net/http"
	"slices"
	"strings"

	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/value"
)

// message is one response, read.
type message struct {
	*httpclient.Response
	body       any
	unreadable error // why there is no body
	layers     layers
	status     status
	finder     finder
	answer     answer
	polled     bool
}

func readMessage(response *httpclient.Response, r *rules, sent map[string]any, polled bool) *message {
	m := &message{Response: response, polled: polled}
	m.body, m.unreadable = wire.Decode(response)
	if m.unreadable == nil {
		m.unreadable = notAnAnswer(response)
	}
	m.layers = layersOf(m.body)
	m.status = r.status(m.body, m.layers, polled || m.accepted())
	if !m.status.overridden && (m.status.meaning == absent || m.status.meaning.isFinal()) {
		if wants := wantsCaller(m.layers); wants.value != nil {
			m.status = status{field: wants, meaning: human}
		}
	}
	m.finder = finder{sent: sent}
	if !m.status.prose {
		m.finder.status = m.status.path()
	}
	if r.answerPath == nil {
		m.answer = m.finder.find(m.body, m.layers)
	} else if v, _ := r.answerPath.Get(m.body); v != nil {
		m.answer = answer{value: v, key: "answer_path"}
	}
	return m
}

func notAnAnswer(response *httpclient.Response) error {
	if wire.MediaType(response) == "text/event-stream" {
		return wire.Malformed("%s answered with a stream of events; for such an agent, use sse:// in place of openapi://", wire.Redact(response.URL))
	}
	isLogin := func(segment string) bool { return among(foldKey(segment), "login signin logon sso authorize") }
	if response.Redirected && slices.ContainsFunc(strings.Split(response.URL.Path, "/"), isLogin) {
		return record.Faultf(record.Error, record.SecurityUnauthorizedAccess,
			"the agent redirected to a login at %s; check the credentials (OPENAPI_TOKEN, --header or auth)", wire.Redact(response.URL))
	}
	return nil
}

func (m *message) accepted() bool { return m.Status == http.StatusAccepted }

// announcesWork is true of an answer such as "Job queued".
func (m *message) announcesWork() bool {
	return mentions(record.Clip(textOf(m.answer.value), 200), "queued started accepted submitted scheduled processing")
}

// isReceipt is true of a body that holds nothing but ids, addresses, times, progress and our own input.
func (m *message) isReceipt() bool {
	if _, isObject := m.body.(map[string]any); !isObject {
		return m.body == nil
	}
	if !m.answer.thin() {
		return false
	}
	return m.operationName() != "" || m.onlyReceipt(m.layers[0])
}

func (m *message) onlyReceipt(object fields) bool {
	for name, f := range object {
		switch {
		case value.Equal(m.finder.sent[f.key], f.value):
			// A job's record repeats its input. With no job, the echo is the agent's answer.
			if !m.polled && m.jobID().value == nil && m.statedPoll().url == nil {
				return false
			}
		case isID(f.key), slices.Contains(pollKeys(), name):
		case among(name, "links urls resulturl responseurl cancelurl progress percent eta position queueposition retryafter"):
		case among(name, "created createdat updatedat submittedat startedat timestamp"), name == "status" && f.value == "":
		case m.polled && among(name, "name metadata") && object["metadata"].value != nil: // Google leaves out "done": false
		case (name == "data" || isJobWord(name)) && f.object() != nil && m.onlyReceipt(f.object()):
		default:
			return false
		}
	}
	return true
}
