package detections

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"maps"
	"math"
	"slices"
	"strings"

	"agentv/internal/record"
)

// MaxClasses bounds the labels of one window.
const MaxClasses = 1000

// maxRowsKept bounds the rows that all classes keep for quoting.
const maxRowsKept = 20_000

// Selection says which rows count, and how many of them may be quoted.
type Selection struct {
	MinConfidence float64
	MaxQuoted     int
}

// Window is what is kept of a range of detections. Its size does not grow with the rows.
type Window struct {
	Selection
	Rows int64 // all that were read, counted or not

	// LastID is the range's upper bound or, if it had none, the highest id that was read.
	LastID *int64

	classes   map[string]*Class // by folded label
	spellings map[string]*Class // by label as JSON, which spares folding it for each row
}

// Class is the rows of one label that count.
type Class struct {
	Label                        string
	Count                        int64
	MaxConfidence, MinConfidence float64
	FirstFrame, LastFrame        *int64 // nil if no row has a frame

	rows int64 // counted or not
	sum  float64
	top  []Detection
	bar  float64 // a row must be above it to be among the top
}

// Detection is a quoted row.
type Detection struct {
	Confidence float64
	JSON       jsontext.Value
}

// AvgConfidence is rounded, since three rows of 0.7 would otherwise average just under a threshold of 0.7.
func (c *Class) AvgConfidence() float64 {
	return min(max(math.Round(c.sum/float64(c.Count)*1e9)/1e9, c.MinConfidence), c.MaxConfidence)
}

func newWindow(selection Selection) *Window {
	return &Window{Selection: selection, classes: map[string]*Class{}, spellings: map[string]*Class{}}
}

func (w *Window) class(label string) (*Class, error) {
	class := w.classes[Fold(label)]
	switch {
	case class != nil:
		return class, nil
	case Fold(label) == "":
		return nil, breachf("the storage sent a detection with an empty label")
	case len(w.classes) == MaxClasses:
		return nil, failf(contractError, record.InfraResourceExhausted, "the window has more than %d labels", MaxClasses)
	}
	class = &Class{Label: strings.TrimSpace(label), MinConfidence: math.Inf(1), bar: -1}
	w.classes[Fold(label)] = class
	return class, nil
}

func (w *Window) add(r *row) (err error) {
	class := w.spellings[string(r.label)]
	if class == nil {
		label := r.label
		if label[0] == '"' {
			label, _ = jsontext.AppendUnquote(nil, label) // invalid UTF-8 is replaced
		}
		if class, err = w.class(string(label)); err != nil {
			return err
		}
		if len(w.spellings) < MaxClasses {
			w.spellings[string(r.label)] = class
		}
	}
	w.Rows++
	class.rows++
	if r.hasID {
		widen(&w.LastID, r.id, 1)
	}
	if r.confidence < w.MinConfidence {
		return nil
	}
	class.Count++
	class.sum += r.confidence
	class.MaxConfidence, class.MinConfidence = max(class.MaxConfidence, r.confidence), min(class.MinConfidence, r.confidence)
	if r.hasFrame {
		class.spanFrame(r.frame)
	}
	if r.confidence > class.bar {
		class.top = append(class.top, Detection{r.confidence, bytes.Clone(r.text)})
		if keep := w.keep(); len(class.top) >= 2*keep {
			class.trim(keep)
		}
	}
	return nil
}

// widen moves a bound to n if n lies beyond it in the given direction.
func widen(bound **int64, n int64, direction int) {
	if *bound == nil {
		*bound = new(n)
	} else if cmp.Compare(n, **bound) == direction {
		**bound = n
	}
}

func (c *Class) spanFrame(frame int64) {
	widen(&c.FirstFrame, frame, -1)
	widen(&c.LastFrame, frame, 1)
}

func (w *Window) keep() int { return max(1, min(w.MaxQuoted, maxRowsKept/max(1, len(w.classes)))) }

func byConfidence(a, b Detection) int { return cmp.Compare(b.Confidence, a.Confidence) }

func (c *Class) trim(keep int) {
	slices.SortStableFunc(c.top, byConfidence)
	if len(c.top) >= keep {
		c.top, c.bar = slices.Delete(c.top, keep, len(c.top)), c.top[keep-1].Confidence
	}
}

func (w *Window) counts() counts {
	found := counts{}
	for label, class := range w.classes {
		found[label] = class.rows
	}
	return found
}

// merge adds a page that has been checked.
func (w *Window) merge(page *Window) error {
	w.Rows += page.Rows
	if page.LastID != nil {
		widen(&w.LastID, *page.LastID, 1)
	}
	for _, more := range page.classes {
		class, err := w.class(more.Label)
		if err != nil {
			return err
		}
		class.rows, class.Count, class.sum = class.rows+more.rows, class.Count+more.Count, class.sum+more.sum
		class.MaxConfidence, class.MinConfidence = max(class.MaxConfidence, more.MaxConfidence), min(class.MinConfidence, more.MinConfidence)
		if more.FirstFrame != nil {
			class.spanFrame(*more.FirstFrame)
			class.spanFrame(*more.LastFrame)
		}
		class.top = append(class.top, more.top...)
	}
	for _, class := range w.classes {
		class.trim(w.keep())
	}
	return nil
}

// Classes returns those with a row that counts, the most frequent first.
func (w *Window) Classes() []*Class {
	classes := slices.DeleteFunc(slices.Collect(maps.Values(w.classes)), func(c *Class) bool { return c.Count == 0 })
	slices.SortFunc(classes, func(a, b *Class) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Label, b.Label)) })
	return classes
}

// Quote returns the most confident rows that reach a confidence, at most perClass of each class.
// The classes take turns until MaxQuoted is reached, and each has at least one turn, so a rare class is never crowded out.
func (w *Window) Quote(atLeast float64, perClass int) []jsontext.Value {
	var chosen []Detection
	classes := w.Classes()
	for turn, before := 0, -1; turn < max(1, perClass) && len(chosen) > before; turn++ {
		before = len(chosen)
		for _, class := range classes {
			if turn < len(class.top) && class.top[turn].Confidence >= atLeast && (turn == 0 || len(chosen) < w.MaxQuoted) {
				chosen = append(chosen, class.top[turn])
			}
		}
	}
	slices.SortStableFunc(chosen, byConfidence)
	rows := make([]jsontext.Value, len(chosen))
	for i, detection := range chosen {
		rows[i] = detection.JSON
	}
	return rows
}
