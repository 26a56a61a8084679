package stats

import (
	"cmp"
	"math"
	"slices"
)

// z95 is the normal quantile of a two-sided 95% interval.
const z95 = 1.959963984540054

// Interval is a 95% confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Group is the cases that share an industry, a tag or a mutation.
type Group struct {
	Name string `json:"name"`
	Count
	PassRate float64  `json:"pass_rate"`
	Interval Interval `json:"pass_rate_interval"`
}

// MutationGroup adds what a mutation costs: the unmutated pass rate of the same scenarios, less its own.
type MutationGroup struct {
	Group
	Cost *Estimate `json:"cost,omitzero"` // nil if the run has no unmutated cases to hold it against
}

// Estimate is a difference between two pass rates.
type Estimate struct {
	Value float64 `json:"value"`
	Interval
}

type groups map[string]*rate

func (g groups) add(name string, c Count) {
	if g[name] == nil {
		g[name] = new(rate)
	}
	g[name].add(c)
}

// list puts the lowest pass rate first.
func (g groups) list() []Group {
	list := make([]Group, 0, len(g))
	for name, r := range g {
		list = append(list, Group{name, r.Count, r.Rate(), r.interval()})
	}
	slices.SortFunc(list, func(a, b Group) int {
		return cmp.Or(cmp.Compare(a.PassRate, b.PassRate), cmp.Compare(a.Name, b.Name))
	})
	return list
}

// rate is a pass rate over scenarios, with the sums that give its variance between them.
type rate struct {
	Count
	scenarios, passedSquares, products, totalSquares float64
}

func (r *rate) add(c Count) {
	r.merge(c)
	passed, total := float64(c.Passed), float64(c.Total)
	r.scenarios++
	r.passedSquares += passed * passed
	r.products += passed * total
	r.totalSquares += total * total
}

// interval is Wilson's, on the effective sample size.
func (r *rate) interval() Interval {
	if r.Total == 0 {
		return Interval{0, 1}
	}
	p, n := r.Rate(), r.effectiveSize()
	spread := z95 * z95 / n
	centre := (p + spread/2) / (1 + spread)
	half := math.Sqrt(spread*p*(1-p)+spread*spread/4) / (1 + spread)
	return Interval{min(p, max(0, centre-half)), max(p, min(1, centre+half))}
}

// effectiveSize is how many independent cases these are worth (Korn and Graubard):
// from one a scenario, where attempts always agree, to all of them.
func (r *rate) effectiveSize() float64 {
	p, cases := r.Rate(), float64(r.Total)
	if r.scenarios == 1 {
		return cases
	}
	if r.Passed == 0 || r.Passed == r.Total {
		return r.scenarios
	}
	squares := max(0, r.passedSquares-2*p*r.products+p*p*r.totalSquares)
	variance := r.scenarios / (r.scenarios - 1) * squares / (cases * cases)
	shrink := z95 / student95(r.scenarios-1)
	return min(cases, max(r.scenarios, p*(1-p)/variance*shrink*shrink))
}

// student95 approximates Student's quantile by the first terms of its Cornish-Fisher series.
func student95(freedom float64) float64 {
	return z95 + (2.372271+(2.822499+(2.555850+1.589534/freedom)/freedom)/freedom)/freedom
}

// difference is the mean of paired differences in pass rate, one a scenario.
type difference struct{ pairs, sum, squares float64 }

func (d *difference) add(change float64) {
	d.pairs++
	d.sum += change
	d.squares += change * change
}

// estimate adds two imagined pairs (Agresti and Min), so that a few pairs that agree do not look certain.
func (d *difference) estimate() *Estimate {
	n, mean := d.pairs+2, d.sum/d.pairs
	centre := d.sum / n
	half := z95 * math.Sqrt(((d.squares+1)/n-centre*centre)/n)
	return &Estimate{mean, Interval{min(mean, max(-1, centre-half)), max(mean, min(1, centre+half))}}
}
