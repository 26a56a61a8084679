package console

import (
	"fmt"
	"slices"

	"agentv/internal/record"
)

// A graph's measures in pixels, and the most nodes that are drawn.
const (
	boxWidth, boxHeight = 144, 46
	gapX, gapY          = 40, 14
	margin              = 16
	maxBoxes            = 60
)

// graph is a directed graph laid out from left to right.
type graph struct {
	Width, Height int
	Boxes         []box
	Arrows        []arrow
}

type box struct {
	X, Y                int
	Name, Detail, Class string
}

// Short is the name as it fits in the box.
func (b box) Short() string { return record.Clip(b.Name, 18) }

type arrow struct {
	from, to  int // indexes of boxes
	Condition string
	Path      string
}

// layOut puts each box one column after the last that leads to it. It returns nil for a graph too large to read.
func layOut(boxes []box, arrows []arrow) *graph {
	if len(boxes) == 0 || len(boxes) > maxBoxes {
		return nil
	}
	arrows = slices.DeleteFunc(arrows, func(a arrow) bool { return a.from < 0 || a.to < 0 })
	columns := make([]int, len(boxes))
	for range boxes {
		for _, a := range arrows {
			columns[a.to] = min(max(columns[a.to], columns[a.from]+1), len(boxes)-1)
		}
	}
	skips := func(a arrow) bool { return columns[a.to]-columns[a.from] > 1 }
	top := margin
	if slices.ContainsFunc(arrows, skips) {
		top += margin // for the arrows that go over the columns between
	}
	heights, placed := make([]int, len(boxes)), make([]int, len(boxes))
	for _, column := range columns {
		heights[column]++
	}
	const stepX, stepY = boxWidth + gapX, boxHeight + gapY
	tallest := slices.Max(heights)
	for i, column := range columns {
		boxes[i].X, boxes[i].Y = margin+column*stepX, top+placed[column]*stepY+(tallest-heights[column])*stepY/2
		placed[column]++
	}
	for i, a := range arrows {
		x1, y1, x2, y2 := boxes[a.from].X+boxWidth, boxes[a.from].Y+boxHeight/2, boxes[a.to].X-2, boxes[a.to].Y+boxHeight/2
		if arrows[i].Path = fmt.Sprintf("M%d %d", x1, y1); skips(a) {
			arrows[i].Path += curve(x1, y1, x1+gapX, margin) + fmt.Sprintf("H%d", x2-gapX) + curve(x2-gapX, margin, x2, y2)
		} else {
			arrows[i].Path += curve(x1, y1, x2, y2)
		}
	}
	return &graph{2*margin + slices.Max(columns)*stepX + boxWidth, top + tallest*stepY - gapY + margin, boxes, arrows}
}

func curve(x1, y1, x2, y2 int) string {
	return fmt.Sprintf("C%[1]d %[2]d %[1]d %[3]d %[4]d %[3]d", (x1+x2)/2, y1, y2, x2)
}

func boxNamed(boxes []box, name string) int {
	return slices.IndexFunc(boxes, func(b box) bool { return b.Name == name })
}
