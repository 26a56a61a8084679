package rest

import (
	"fmt"
	"slices"
)

// doubt says why a reply that is taken for final may be no whole answer, or is empty.
// values are those of a structured answer.
func (m *message) doubt(words vocabulary, values []string) string {
	switch s := m.status; {
	case s.meaning == unknown && s.value == nil:
		return s.String()
	case s.meaning == unknown:
		return s.word()
	case m.answer.key == "" && values != nil && len(values) == 0:
		return "a reply with no content of its own"
	case s.overridden || s.meaning == decided:
		return ""
	case s.meaning != finished && m.answer.thin() && namesAJob(m.jobID()) && m.announcesWork():
		return "a job that was only acknowledged"
	case s.meaning != finished:
		if inner := words.innerFailure(m.layers); inner.meaning == failed {
			return fmt.Sprintf("%s: %s", inner.path(), inner.word())
		}
	}
	return misgiving(m.layers)
}

// innerFailure finds a failed status that did not decide the reply. It may be the work's, or only that of a thing in the answer.
func (v vocabulary) innerFailure(l layers) status {
	inner := layers{l[0].first("output", "outputs", "payload").object(), l[0]["data"].object()["attributes"].object()}
	for _, c := range candidates(append(inner, l...)) {
		if s := v.status(c); s.meaning == failed && !c.loose {
			return s
		}
	}
	if f := reportedFailure(inner); f.value != nil {
		return status{field: f, meaning: failed}
	}
	return status{}
}

// misgiving returns a sign that the agent met an error or was cut off.
func misgiving(l layers) string {
	if f := reportedFailure(l); f.value != nil {
		return "finished, with " + f.path()
	}
	if l[0]["ok"].value == false {
		return "ok: false"
	}
	reason := l[0].first("finishreason", "stopreason", "donereason")
	if choices, ok := l[0].first("choices", "candidates").value.([]any); ok && len(choices) > 0 {
		reason = fieldsOf("", choices[0])["finishreason"]
	}
	if slices.Contains([]string{"length", "maxtokens", "contentfilter"}, foldKey(reason.text())) {
		return reason.key + ": " + reason.text()
	}
	return ""
}
