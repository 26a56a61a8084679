package rest

import (
	"fmt"
	"strings"

	"agentv/internal/record"
	"agentv/internal/value"
)

// status is what a reply says about the work.
type status struct {
	field
	meaning    meaning
	overridden bool
	prose      bool // a phrase, which may be the answer as well
}

func (s status) word() string { return record.Clip(value.Text(s.value), 80) }

func (s status) String() string {
	switch {
	case s.meaning == absent:
		return "no status field"
	case s.value == nil:
		return "nothing at " + s.path()
	case s.overridden:
		return fmt.Sprintf("the override for %s %q", s.path(), s.word())
	}
	return fmt.Sprintf("%s is %q", s.path(), s.word())
}

// candidate is a field that may be the status. A loose one, such as "result", more often holds something else.
type candidate struct {
	field
	loose bool
}

func candidates(l layers) []candidate {
	var all []candidate
	for _, layer := range l {
		all = appendCandidates(all, layer)
	}
	return all
}

func appendCandidates(all []candidate, layer fields) []candidate {
	add := func(f field, loose bool) {
		if inner := f.object(); inner != nil && !loose {
			names := []string{"state", "status", "phase", "code"}
			if foldKey(f.key) == "status" { // an enum written as an object; under "state" these would be the agent's data
				names = append(names, "name", "value")
			}
			f = inner.first(names...)
		}
		if isScalar(f.value) && f.value != "" {
			all = append(all, candidate{f, loose})
		}
	}
	for _, name := range [...]string{"status", "state", "phase"} {
		add(layer[name], false)
	}
	others := layer.matching(func(name string) bool {
		return name != "status" && name != "state" && (strings.HasSuffix(name, "status") || strings.HasSuffix(name, "state"))
	})
	ofJob := func(name string) bool {
		owner := strings.TrimSuffix(strings.TrimSuffix(name, "status"), "state")
		return isJobWord(owner) || among(owner, "runtime provisioning processing request agent")
	}
	for _, name := range others {
		if ofJob(name) {
			add(layer[name], false)
		}
	}
	for _, name := range [...]string{"outcome", "decision", "result", "completionreason", "statuscode"} {
		add(layer[name], true)
	}
	for _, name := range others {
		if !ofJob(name) {
			add(layer[name], strings.HasSuffix(name, "state"))
		}
	}
	return all
}

// status reads a reply's body. With inJob set, the reply is to a poll, or has the status 202.
func (r *rules) status(body any, l layers, inJob bool) status {
	all := candidates(l)
	if text, ok := body.(string); ok && inJob {
		all = []candidate{{field{key: "the body", value: text}, true}}
	}
	pathMissed := false
	if r.statusPath != nil {
		v, _ := r.statusPath.Get(body)
		if pathMissed = !isScalar(v); !pathMissed {
			all = []candidate{{key: r.statusPath.String(), value: v}}
		}
	}
	for _, table := range r.overrides {
		for _, c := range all {
			if m, found := table[overrideKey(c.value)]; found {
				return status{field: c.field, meaning: m, overridden: true}
			}
		}
	}
	s := r.byWords(all, inJob)
	if s.meaning <= unknown || s.meaning == acknowledged {
		if flag := flagged(l, inJob, s.meaning); flag.meaning != absent {
			s = flag
		}
	}
	if s.meaning == absent && inJob {
		s = r.words.progressNote(l)
	}
	if pathMissed && (s.meaning == absent || s.meaning.isFinal()) {
		return status{key: r.statusPath.String(), meaning: unknown}
	}
	return s
}

// byWords takes the first candidate that is a status. An envelope's "ok" yields to the status of the work inside it.
func (r *rules) byWords(all []candidate, inJob bool) status {
	var found status
	for _, c := range all {
		s := r.words.status(c)
		switch {
		case s.meaning == absent:
		case found.meaning == absent, found.meaning == unknown && found.prose:
			found = s
		case found.meaning != acknowledged || c.loose || s.meaning == unknown:
		case ofTheWork(c.field), found.text() == "" && c.within == "", inJob && (s.meaning == working || s.meaning == waiting):
			return s
		}
	}
	return found
}

func ofTheWork(f field) bool {
	name, wrapper := foldKey(f.key), foldKey(strings.TrimSuffix(f.within, "."))
	return isJobWord(strings.TrimSuffix(name, "status")) || (among(name, "status state") && (wrapper == "data" || isJobWord(wrapper)))
}

const (
	longestStatus = 80
	// A status of more words than these is prose.
	mostWords, mostLooseWords = 4, 3
)

func (v vocabulary) status(c candidate) status {
	s := status{field: c.field}
	text, isText := c.value.(string)
	if !isText {
		if !c.loose || foldKey(c.key) == "statuscode" {
			s.meaning = codeMeaning(c.value)
		}
		return s
	}
	if len(text) > longestStatus {
		if s.prose = true; !c.loose {
			s.meaning = unknown
		}
		return s
	}
	text = strings.TrimSpace(text)
	gaps := strings.Count(text, " ")
	switch s.prose = gaps > 0; {
	case !c.loose && gaps >= mostWords:
		s.meaning = unknown
	case !c.loose:
		if s.meaning = v.read(text); s.meaning == unknown && len(text) == 3 {
			code, _ := value.ParseNumber(text)
			s.meaning = codeMeaning(code)
		}
	case gaps >= mostLooseWords, strings.ContainsAny(strings.TrimRight(text, ".!"), `.,:;/@"{[?`):
	case gaps > 0:
		// "payment failed" and "waiting for documents" are statuses; "running shoes" is not.
		if words := splitWords(text); len(words) > 1 && (v[words[len(words)-1]] > subject || v[words[0]] == waiting || v[words[0]] == failed) {
			s.meaning = v.read(text)
		}
	default:
		// "Paris" is an answer; "LOAN_FROZEN" is a status that no rule knows.
		if s.meaning = v.read(text); s.meaning == unknown {
			if s.prose = true; !strings.Contains(text, "_") {
				s.meaning = absent
			}
		}
	}
	return s
}

// progressNote reads what some jobs give in place of a status: a few words such as "Still processing", or a percentage.
func (v vocabulary) progressNote(l layers) status {
	progress, note := l.first("progress", "percentcomplete"), l[0].first("message", "detail")
	answered := l.first(answerKeys()...)
	if share, ok := value.Float(progress.value); ok && share < 100 && share != 1 && (answered.value == nil || answered.path() == note.path()) {
		return status{field: progress, meaning: working}
	}
	if text := note.text(); len(text) <= longestStatus && strings.Count(text, " ") < mostWords && v.read(text) == working {
		return status{field: note, meaning: working, prose: true}
	}
	return status{}
}

// codeMeaning reads a status that is true, false or a number, as in HTTP.
func codeMeaning(v any) meaning {
	code, _ := v.(int64)
	switch {
	case v == false, code >= 400 && code < 600:
		return failed
	case code == 202:
		return working
	case v == true, code == 200, code == 201:
		return acknowledged
	}
	return unknown
}

// flagged reads the fields that stand in for a status word. said is the meaning of the status, if there is one.
func flagged(l layers, inJob bool, said meaning) status {
	if interrupt := l.first("interrupt"); interrupt.key == "__interrupt__" && !isEmpty(interrupt.value) {
		return status{field: interrupt, meaning: human}
	}
	if said != acknowledged {
		if failure := reportedFailure(l); failure.value != nil {
			return status{field: failure, meaning: failed}
		}
	}
	done := l[0]["done"]
	if inJob {
		done = layers{l[0], l[0]["data"].object()}.first("done", "ready", "finished", "completed", "complete")
	}
	switch {
	case done.value == false:
		return status{field: done, meaning: working}
	case done.value == true && said != acknowledged:
		return status{field: done, meaning: finished}
	}
	return status{}
}

// reportedFailure returns the field, if any, in which the agent says that it failed.
func reportedFailure(l layers) field {
	for _, layer := range l {
		if f := layer.first("error", "iserror", "errormessage"); !isEmpty(f.value) {
			return f
		}
		if f := layer.first("success", "successful"); f.value == false || strings.EqualFold(f.text(), "false") {
			return f
		}
	}
	// GraphQL and JSON:API fail with nothing but a list of errors.
	if f := l[0]["errors"]; !isEmpty(f.value) && len(l[0].matching(func(name string) bool { return !among(name, "extensions meta") })) == 1 {
		return f
	}
	return field{}
}
