package record

import (
	"errors"
	"fmt"
)

// Verdict is the outcome of a check or a case.
type Verdict string

// The verdicts. Doubt is Unscored or Error, never Pass.
const (
	Pass     Verdict = "pass"     // at least one check ran, all held, and no rule was broken
	Unscored Verdict = "unscored" // we could not tell
	Fail     Verdict = "fail"     // a check missed, a rule was broken, or the agent reported failure
	Error    Verdict = "error"    // no usable answer, or an invalid scenario
)

// Outranks reports whether v decides a case over other: error, then fail, then unscored, then pass.
func (v Verdict) Outranks(other Verdict) bool { return v.rank() > other.rank() }

func (v Verdict) rank() int {
	switch v {
	case Pass:
		return 0
	case Unscored:
		return 1
	case Fail:
		return 2
	default:
		return 3
	}
}

// Totals counts cases by verdict.
type Totals struct {
	Total    int `json:"total"`
	Passed   int `json:"passed"`
	Failed   int `json:"failed"`
	Errored  int `json:"errored"`
	Unscored int `json:"unscored"`
}

// Add counts one case.
func (t *Totals) Add(v Verdict) {
	t.Total++
	switch v {
	case Pass:
		t.Passed++
	case Fail:
		t.Failed++
	case Unscored:
		t.Unscored++
	default:
		t.Errored++
	}
}

// AllPassed is false when there are no cases.
func (t Totals) AllPassed() bool { return t.Total > 0 && t.Passed == t.Total }

func (t Totals) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d errored, %d unscored", t.Passed, t.Failed, t.Errored, t.Unscored)
}

// Fault is an error that decides a case: it carries the verdict and the failure code.
type Fault struct {
	Verdict Verdict
	Code    Code
	Reason  string
}

func (f *Fault) Error() string { return f.Reason }

// Faultf returns a Fault with a formatted reason.
func Faultf(verdict Verdict, code Code, format string, args ...any) *Fault {
	return &Fault{verdict, code, fmt.Sprintf(format, args...)}
}

// AsFault returns the Fault in err's chain. Any other error is an Error of unknown cause.
func AsFault(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return &Fault{fault.Verdict, fault.Code, err.Error()}
	}
	return &Fault{Error, UnknownFailure, err.Error()}
}
