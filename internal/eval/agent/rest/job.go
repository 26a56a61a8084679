package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/value"
)

const (
	// A poll that fails is tried for about twelve seconds, which outlasts a restart.
	pollTries, firstPollWait, longestPollWait = 15, 50 * time.Millisecond, time.Second
	// earlyMisses is how often a new job may be "not found", as it is on a replica that lags.
	earlyMisses = 5
	// stalePolls is how often a resumed job may still show the pause that was answered: about two seconds.
	stalePolls = 20
)

// job follows one POST to its outcome.
type job struct {
	*conversation
	posted *url.URL
	first  *message // the reply to the POST
	poll   link
	result link // where the answer is, once the job is done
	resume link
	before *message // the reply that led to the result

	polls    int
	answered *message // the pause that this job's POST answered
	pacer    wire.Pacer
}

func (j *job) follow(ctx context.Context, response *httpclient.Response) (agent.Reply, error) {
	m := readMessage(response, &j.rules, j.lastSent, false)
	j.first, j.pacer = m, wire.NewPacer()
	for {
		if !m.status.overridden {
			if fault := wire.StatusFault(m.Response); fault != nil {
				return j.refusal(m, fmt.Sprintf("HTTP %d", m.Status), fault), nil
			}
			if m.unreadable != nil {
				return j.refusal(m, "an unreadable body", m.unreadable), nil
			}
		}
		j.noteLinks(m)
		next, err := j.advance(ctx, m)
		if err != nil {
			return agent.Reply{}, err
		}
		if next == nil {
			return j.conclude(m)
		}
		m = next
	}
}

// advance fetches the message after m, or returns nil if m is the last.
func (j *job) advance(ctx context.Context, m *message) (*message, error) {
	switch {
	case j.goesOn(m) && j.pollLink().url != nil:
		return j.pollAgain(ctx, m)
	case j.goesOn(m) && m.isUnfinished():
		return j.guess(ctx)
	case j.before == nil && (m.status.meaning.isFinal() || m.status.meaning == absent):
		if result := j.resultLink(m); result.url != nil {
			j.before, j.poll = m, result
			j.rules.statusPath = nil // it described the status, and a result has a shape of its own
			return j.get(ctx, result.url)
		}
	}
	return nil, nil
}

// isUnfinished is true when the reply itself shows that it is no answer.
func (m *message) isUnfinished() bool {
	switch s := m.status; s.meaning {
	case waiting, working, unfinished:
		return true
	case absent:
		return m.accepted() || m.isReceipt()
	case unknown, acknowledged, settled:
		return m.accepted()
	}
	return false
}

// goesOn reports whether the job should be polled, if it can be.
func (j *job) goesOn(m *message) bool {
	switch s := m.status; {
	case s.overridden:
		return s.meaning == working || j.stillShowsPause(m)
	case s.meaning == failed:
		return false
	case j.before != nil && !m.accepted() && s.meaning <= unknown:
		return false // a result is whatever it is
	case j.polls > 0 && s.meaning == absent && !m.accepted() && m.statedResult().url != nil:
		return false
	case m.isUnfinished(), s.meaning == unknown, j.stillShowsPause(m):
		return true
	case m != j.first:
		// With no status, a job that looks just as it did when it was accepted has not moved.
		return s.meaning == absent && j.first.accepted() && value.Equal(m.body, j.first.body)
	}
	// "ok" and a job's id, with no answer, acknowledge the request and say nothing of the work.
	onlyAcknowledges := (m.status.meaning == absent || m.status.meaning == acknowledged) && m.answer.thin()
	return m.accepted() || (onlyAcknowledges && j.pollLink().toJob)
}

func (j *job) stillShowsPause(m *message) bool {
	return j.answered != nil && j.polls > 0 && m.status.meaning == human &&
		j.polls <= stalePolls && value.Equal(m.body, j.answered.body)
}

// noteLinks keeps the addresses that a message gives, since later ones may not repeat them.
func (j *job) noteLinks(m *message) {
	if resume := m.statedResume(); resume.url != nil && resume.text != j.resume.text {
		j.resume = resume
	}
	if j.before != nil {
		return
	}
	// A relative address that is only repeated would resolve differently from the poll's URL.
	if result := m.statedResult(); result.url != nil && result.text != j.result.text {
		j.result = result
	}
	stated := m.statedPoll()
	if stated.url != nil && (m == j.first || (stated.source == j.poll.source && stated.text != j.poll.text)) {
		stated.toJob = stated.toJob || j.answered != nil
		j.poll = stated
	}
}

// pollLink returns where to poll. If no reply says, it asks the routing entry, then the document.
func (j *job) pollLink() link {
	m := j.first
	for _, find := range []func() link{
		func() link { return j.templated("poll_url", j.agent.pollURL, m) },
		func() link { return j.contract.jobRoute(m, j.lastSent, statusRoute) },
		m.operationLink,
		m.ownLink,
		func() link { return j.result },
		func() link {
			if m.Redirected {
				return link{url: m.URL, source: "the redirect"}
			}
			return link{}
		},
	} {
		if j.poll.url == nil {
			j.poll = find()
		}
	}
	return j.poll
}

// resultLink returns where a finished job's answer is, unless it is in m.
func (j *job) resultLink(m *message) link {
	polled := m != j.first
	if polled && m.Redirected {
		return link{}
	}
	if found := j.templated("result_url", j.agent.resultURL, m); found.url != nil {
		return found
	}
	switch {
	case j.result.url != nil && j.result.url != j.poll.url && (polled || m.answer.thin()):
		return j.result
	case !polled || !m.answer.thin():
		return link{}
	}
	if j.poll.source == "Operation-Location" || j.poll.source == "Azure-AsyncOperation" {
		return linkTo(j.first.URL, "Location", j.first.Header.Get("Location"), true)
	}
	if found := j.contract.jobRoute(j.first, j.lastSent, resultRoute); found.url != nil && found.url.Path != j.poll.url.Path {
		return found
	}
	return link{}
}

// templated fills in one of the routing entry's URLs from m, the job's earlier replies and the session.
func (j *job) templated(source, template string, m *message) link {
	if template == "" {
		return link{}
	}
	filled, whole := fillURL(template, func(name string) any {
		for _, from := range []*message{m, j.first, j.answered} {
			if from != nil && isScalar(from.lookUp(name)) {
				return from.lookUp(name)
			}
		}
		if name == "session_id" {
			return j.c.SessionID
		}
		return nil
	})
	if !whole {
		return link{}
	}
	return linkTo(j.agent.endpoint.URL, source, filled, true)
}

func (j *job) pollAgain(ctx context.Context, last *message) (*message, error) {
	for misses := 0; ; misses++ {
		if err := j.pacer.Wait(ctx, last.Header); err != nil {
			return nil, stalled(err, last)
		}
		m, err := j.get(ctx, j.poll.url)
		if err != nil {
			return nil, stalled(err, last)
		}
		if m.Status != http.StatusNotFound || j.polls > 0 || misses == earlyMisses {
			j.polls++
			return m, nil
		}
	}
}

func (j *job) get(ctx context.Context, u *url.URL) (*message, error) {
	retry := httpclient.Retry{Tries: pollTries, FirstWait: firstPollWait, LongestWait: longestPollWait}
	response, err := j.session.Do(ctx, wire.Request{URL: u, Retry: retry})
	if err != nil {
		return nil, err
	}
	return readMessage(response, &j.rules, j.lastSent, true), nil
}

// guess tries the usual addresses of a job that gave only its id. It believes only a reply that reports on work.
func (j *job) guess(ctx context.Context) (*message, error) {
	id := j.first.jobID()
	if id.value == nil {
		return nil, nil
	}
	for _, u := range guesses(j.posted, id) {
		response, err := j.session.Do(ctx, wire.Request{URL: u, Retry: httpclient.Retry{Tries: 1}})
		if ctx.Err() != nil {
			return nil, wire.Fault(ctx, u, ctx.Err())
		}
		if err != nil || response.Status/100 != 2 {
			continue
		}
		m := readMessage(response, &j.rules, j.lastSent, true)
		if said := m.status.meaning; said > unknown && (said != acknowledged || !m.answer.thin()) {
			j.poll, j.polls = link{url: u, source: "the job's id"}, 1
			return m, nil
		}
	}
	return nil, nil
}

// stalled adds the job's last status to a time-out.
func stalled(err error, last *message) error {
	fault, ok := errors.AsType[*record.Fault](err)
	if !ok || fault.Code != record.InfraTimeout {
		return err
	}
	said := fmt.Sprintf("the last reply was HTTP %d, %s", last.Status, last.status)
	if last.status.meaning == unknown && last.status.value != nil {
		said += fmt.Sprintf(`, which no rule knows; if that is its end, add "overrides": {%q: "final_answer"} to the routing entry or the scenario's metadata`, last.status.word())
	}
	return record.Faultf(record.Error, record.InfraTimeout, "%s; %s", fault.Reason, said)
}
