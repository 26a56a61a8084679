package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentv/internal/insight/view"
	"agentv/internal/inspection/ledger"
)

// maxClasses is how many classes get a colour. The rest are drawn as one.
const maxClasses = 7

// classPlot is the detections of each class, stacked, period by period.
type classPlot struct {
	Bars         []view.Bar
	Legend       []classTotal
	Tallest      int64
	Since, Until time.Time
	Period       string
}

type classTotal struct {
	Label, Class string
	Count        int64
}

func (c *console) classesPart(r *http.Request) (reply, error) {
	db, err := c.app.Store(r.Context())
	if err != nil {
		return nil, err
	}
	period, periods, name := 30*time.Minute, 48, "half hour"
	switch r.FormValue("range") {
	case "hour":
		period, periods, name = time.Minute, 60, "minute"
	case "week":
		period, periods, name = 3*time.Hour, 56, "3 hours"
	case "month":
		period, periods, name = 24*time.Hour, 30, "day (UTC)"
	}
	until := time.Now().Truncate(period).Add(period)
	plot := classPlot{Since: until.Add(-period * time.Duration(periods)), Until: until, Period: name}
	counts, err := ledger.CountClasses(r.Context(), db.Reader, plot.Since, period)
	plot.draw(slices.DeleteFunc(counts, func(c ledger.ClassCount) bool { return !c.Start.Before(until) }), period, periods)
	return part{"inspections", "classes", plot}, err
}

func (p *classPlot) draw(counts []ledger.ClassCount, period time.Duration, periods int) {
	series := p.rank(counts)
	stacks := make([][maxClasses + 1]int64, periods)
	sums := make([]int64, periods)
	for _, count := range counts {
		i := int(count.Start.Sub(p.Since) / period)
		stacks[i][series[count.Label]] += count.Detections
		sums[i] += count.Detections
	}
	p.Tallest = slices.Max(sums)
	width := 1 / float64(periods)
	for i, stack := range stacks {
		y, start := 1.0, p.Since.Add(period*time.Duration(i)).UTC().Format("2 Jan 15:04 UTC")
		for s, count := range stack {
			if count > 0 {
				height := float64(count) / float64(p.Tallest)
				y -= height
				title := p.Legend[s].Label + ": " + view.Number(count) + ", from " + start
				p.Bars = append(p.Bars, view.Bar{X: (float64(i) + 0.1) * width, Y: y, Width: 0.8 * width, Height: height, Class: p.Legend[s].Class, Title: title})
			}
		}
	}
}

// rank fills the legend, commonest first, and returns each label's place in it.
func (p *classPlot) rank(counts []ledger.ClassCount) map[string]int {
	totals, series := map[string]int64{}, map[string]int{}
	for _, count := range counts {
		totals[count.Label] += count.Detections
	}
	labels := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), strings.Compare(a, b)) })
	for i, label := range labels {
		if i < maxClasses {
			p.Legend = append(p.Legend, classTotal{Label: label, Class: "series-" + strconv.Itoa(i)})
		} else if i == maxClasses {
			p.Legend = append(p.Legend, classTotal{Label: "others", Class: "none"})
		}
		series[label] = min(i, maxClasses)
		p.Legend[series[label]].Count += totals[label]
	}
	return series
}
