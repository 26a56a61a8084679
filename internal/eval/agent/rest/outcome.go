package rest

import (
	"cmp"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/record"
)

// conclude turns a job's last message into the reply.
func (j *job) conclude(m *message) (agent.Reply, error) {
	s := m.status
	switch {
	case s.meaning == failed, s.meaning == unfinished:
		return j.reply(m, record.ActionError, m.finder.complaint(m.body, m.layers))
	case s.meaning == human, s.meaning == waiting:
		j.paused = &pause{message: m, poll: j.pollLink(), result: j.result, resume: j.resume}
		if j.resume.url == nil {
			j.paused.resume = j.templated("resume_url", j.agent.resumeURL, m)
		}
		return j.reply(m, record.Pause, m.finder.question(m.body, m.layers))
	case s.overridden && s.meaning == finished:
	case j.before != nil && s.meaning == absent && !isEmpty(m.body): // a result may be no more than an id
	case m.isUnfinished() && s.meaning == absent:
		return j.refusal(m, "no result and nothing to poll", nothingToPoll(m)), nil
	case m.isUnfinished():
		return agent.Reply{}, nothingToPoll(m)
	case s.meaning.isFinal() && m.answer.key == "" && reportedFailure(m.layers).value != nil && s.meaning != decided:
		m.status = status{field: reportedFailure(m.layers), meaning: failed} // it ended, with an error and no answer
		return j.conclude(m)
	}
	return j.finalAnswer(m)
}

func (j *job) finalAnswer(m *message) (agent.Reply, error) {
	switch elsewhere := m.layers.first(resultKeys()...); {
	case j.before == nil && m.answer.thin() && elsewhere.text() != "" && j.result.url == nil:
		return agent.Reply{}, wire.Malformed("the answer is at %s, which is not an http URL: %s", elsewhere.path(), m.excerpt())
	case j.before == nil && m.answer.thin() && j.agent.resultURL != "" && !m.Redirected:
		return agent.Reply{}, wire.Malformed("the replies lack a field that the routing entry's result_url needs: %s", m.excerpt())
	case m.answer.value == nil:
		return agent.Reply{}, wire.Malformed("the reply has nothing at the answer_path %q: %s", j.rules.answerPath, m.excerpt())
	case m.answer.silent:
		return agent.Reply{}, wire.Malformed("the reply is a conversation with no answer from the agent after our message: %s", m.excerpt())
	}
	reply, err := j.reply(m, record.FinalAnswer, m.answer.value)
	reply.UnknownStatus = m.doubt(j.rules.words, reply.Values)
	if m.status.meaning == unknown && m.status.value != nil {
		reply.Rule += ", which no rule knows"
	}
	return reply, err
}

func (j *job) reply(m *message, action record.Action, said any) (reply agent.Reply, err error) {
	reply = agent.Reply{Action: action, Rule: m.status.String(), Raw: m.body, RawRecorded: j.session.Recorded(m.Response), HTTPStatus: m.Status}
	reply.Text, reply.Values = Present(said, j.sent...)
	l := m.layers
	if j.before != nil {
		l = append(l[:len(l):len(l)], j.before.layers...)
		if m.status.meaning == absent {
			reply.Rule = j.before.status.String()
		}
	}
	reply.Tokens = usage(l)
	j.adoptSession(j.first, m)
	reply.Reported, err = reportedCalls(l, j.callsSeen)
	return reply, err
}

// refusal is the reply for a response that is of no use, whatever it says.
func (j *job) refusal(m *message, rule string, fault error) agent.Reply {
	reply := agent.Reply{Action: record.ActionError, Rule: rule, Raw: m.body, HTTPStatus: m.Status, Fault: record.AsFault(fault)}
	if m.unreadable != nil {
		const longest = 64 << 10 // the exchange holds all of it
		reply.Text = record.Clip(string(wire.Text(m.Response)), longest)
		reply.Raw = reply.Text
	} else {
		reply.RawRecorded = j.session.Recorded(m.Response)
		reply.Text, reply.Values = Present(m.finder.complaint(m.body, m.layers), j.sent...)
	}
	return reply
}

func nothingToPoll(m *message) error {
	const advice = "it should give a Location header or a status_url, or the routing entry a poll_url"
	switch {
	case m.status.meaning != absent:
		return wire.Malformed("the agent has not finished (HTTP %d, %s) and there is nothing to poll; %s", m.Status, m.status, advice)
	case m.accepted() || m.jobID().value != nil:
		return wire.Malformed("the agent answered HTTP %d with no result (%s) and there is nothing to poll; %s", m.Status, m.excerpt(), advice)
	}
	return wire.Malformed("%s answered HTTP %d with no result: %s", wire.Redact(m.URL), m.Status, m.excerpt())
}

func (m *message) excerpt() string {
	return cmp.Or(record.Clip(string(wire.Text(m.Response)), 200), "an empty body")
}
