package rest

import (
	"maps"
	"strings"
	"sync"
	"unicode"

	"agentv/internal/config"
	"agentv/internal/record"
)

// meaning is what a status says. Among the words of one status, the later meaning here outranks the earlier.
type meaning int

const (
	absent       meaning = iota // there is no status
	unknown                     // no rule knows its words
	subject                     // "input": what is waited for; alone it says nothing
	settled                     // "ready": finished, unless another word says more
	waiting                     // "pending": working if there is something to poll, else a pause
	working                     // "running"
	unfinished                  // "not done": working if there is something to poll, else failed
	human                       // "review"
	acknowledged                // "ok": finished, but it may speak only of the request that started a job
	finished                    // "completed"
	decided                     // "rejected": finished, even when negated
	failed                      // "error"
)

func (m meaning) isFinal() bool { return m == settled || (m >= acknowledged && m <= decided) }

// vocabulary gives the meaning of words, and of phrases written without their gaps.
type vocabulary map[string]meaning

const longestPhrase = 3

var builtinWords = sync.OnceValue(func() vocabulary {
	v := vocabulary{}
	for m, words := range map[meaning]string{
		subject: "input inputs action auth authorization user customer feedback reply clarification info information signature",
		settled: "ready final idle",
		waiting: "pending waiting wait waits awaiting await awaits",
		working: `running processing progress inprogress queued queue queuing queueing enqueued starting started notstarted submitted
			working busy scheduled received retry retrying executing initializing preparing generating cancelling canceling
			stopping aborting completing finishing finalizing resuming ongoing gear progressing queues starts
			retries retried submitting scheduling executes`,
		unfinished: "unfinished uncompleted undone unprocessed",
		human: `hitl review reviews reviewing reviewer manual manually human humans intervention pause paused pauses clearance approval
			approvals confirmation escalate escalated escalating escalation interrupt interrupted suspended onhold
			pausing interrupts interrupting interruption interventions escalates escalations suspend suspending suspension
			require requires required requiring need needs needed budgetreached`,
		acknowledged: "ok okay success successful successfully",
		finished:     "complete completed completes done finish finishes finished succeed succeeded succeeds decided resolved processed fulfilled finalized",
		decided:      "approve approved approves reject rejected rejects deny denied denies decline declined declines granted refused rejection denial",
		failed: `error errors errored err fail fails failed failing failure failures exception exceptions crash crashes crashed
			unsuccessful incomplete timeout timeouts timedout cancelled canceled expired revoked abort aborted stopped
			erroring crashing cancel cancels expire expires aborts unsuccessfully timingout
			terminated killed fatal faulted unavailable unauthorized notfound taskstaterejected`,
	} {
		for word := range strings.FieldsSeq(words) {
			v[word] = m
		}
	}
	return v
})

// newVocabulary applies the *_KEYWORDS variables. Each replaces the words of its kind.
func newVocabulary(env config.Env) vocabulary {
	v, given := maps.Clone(builtinWords()), vocabulary{}
	for _, list := range []struct {
		variable string
		means    meaning
	}{{"POLLING_KEYWORDS", working}, {"HITL_KEYWORDS", human}, {"TERMINAL_KEYWORDS", finished}, {"ERROR_KEYWORDS", failed}} {
		if strings.TrimSpace(env[list.variable]) == "" {
			continue
		}
		maps.DeleteFunc(v, func(word string, m meaning) bool { return listOf(word, m) == list.means })
		for keyword := range strings.SplitSeq(env[list.variable], ",") {
			word, means := strings.Join(splitWords(keyword), ""), list.means
			if word == "" {
				continue
			}
			if builtin := builtinWords()[word]; builtin.isFinal() && means == finished {
				means = builtin
			}
			for _, form := range []string{word + "s", strings.TrimSuffix(word, "e") + "ed"} {
				if _, taken := builtinWords()[form]; !taken || listOf(form, builtinWords()[form]) == list.means {
					v[form] = means
				}
			}
			given[word] = means
		}
	}
	maps.Copy(v, given)
	return v
}

// listOf says which variable's list a built-in word is on.
func listOf(word string, m meaning) meaning {
	switch {
	case m.isFinal():
		return finished
	case word == "pending":
		return working
	case m == waiting:
		return human
	}
	return m
}

// splitWords splits at anything but letters and digits, and at the humps of camelCase.
func splitWords(text string) []string {
	var words []string
	runes, start := []rune(text), 0
	cut := func(end, next int) {
		if end > start {
			words = append(words, strings.ToLower(string(runes[start:end])))
		}
		start = next
	}
	for i, r := range runes {
		switch {
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			cut(i, i+1)
		case i > start && unicode.IsUpper(r) && (!unicode.IsUpper(runes[i-1]) || (i+1 < len(runes) && unicode.IsLower(runes[i+1]))):
			cut(i, i)
		}
	}
	cut(len(runes), 0)
	return words
}

// read returns the meaning of a status, by its whole words.
func (v vocabulary) read(status string) meaning {
	if m := v[strings.ToLower(status)]; m > subject {
		return m
	}
	var present [failed + 1]bool
	negated, yet, awaited, noHuman := false, false, false, false
	for words := splitWords(status); len(words) > 0; {
		m, length := v.first(words)
		word := words[0]
		words = words[length:]
		switch {
		case m != unknown:
		case word == "no" || word == "not" || word == "without" || word == "non" || word == "never":
			negated = true
			continue
		case negated && (word == "yet" || word == "any" || word == "fully"):
			yet = word == "yet"
			continue
		}
		switch {
		case negated && yet:
			m = waiting
		case negated:
			noHuman = noHuman || m == human || m == subject
			m = opposite(word, m)
		case awaited && m.isFinal(): // "waiting to complete"
			m = unknown
		}
		present[m] = true
		negated, yet, awaited = false, false, word == "to" || word == "be" || word == "for" || word == "until"
	}
	present[human] = !noHuman && (present[human] || (present[subject] && present[waiting]))
	for m := failed; m > subject; m-- {
		if present[m] {
			return m
		}
	}
	return unknown
}

// first returns the meaning of the longest known phrase that words start with, and its length.
func (v vocabulary) first(words []string) (meaning, int) {
	for length := min(longestPhrase, len(words)); length > 0; length-- {
		if m, known := v[strings.Join(words[:length], "")]; known {
			return m, length
		}
	}
	return unknown, 1
}

func opposite(word string, m meaning) meaning {
	switch {
	case m == decided:
		return decided
	case m == acknowledged, strings.HasPrefix(word, "succeed"):
		return failed
	case m == finished:
		return unfinished
	case m == settled:
		return working
	case m == failed, m == human, m == unfinished:
		return settled
	}
	return unknown
}

// StatusAction reads a status word of a job that can be polled. An unknown word is Processing, and not known.
func StatusAction(status string) (action record.Action, known bool) {
	m := builtinWords().read(status)
	return m.action(), m != unknown
}

func (m meaning) action() record.Action {
	switch {
	case m == failed:
		return record.ActionError
	case m == human:
		return record.Pause
	case m.isFinal():
		return record.FinalAnswer
	}
	return record.Processing
}
