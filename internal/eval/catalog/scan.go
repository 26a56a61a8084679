package catalog

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agentv/internal/eval/scenario"
)

// Item is one scenario in the catalog.
type Item struct {
	ID              string   `json:"id"`
	Title           string   `json:"title"`
	Industry        string   `json:"industry"`
	Difficulty      any      `json:"difficulty"` // as written: a number, a word or null
	ComplianceLevel string   `json:"compliance_level"`
	Tags            []string `json:"tags"`
	Path            string   `json:"path"`  // from the project root, with forward slashes
	Modified        float64  `json:"mtime"` // Unix seconds
	Description     string   `json:"description"`
	LintScore       int      `json:"lint_score"`
	Status          string   `json:"status"`

	origin origin
	text   searchText
}

// problem is a scenario, or a file, that cannot be run.
type problem struct {
	id, cause string
	origin
}

type origin struct {
	file   scenario.File
	source string
}

// file is what one file held when it was last read.
type file struct {
	scenario.File
	stamps   map[string]stamp // of the file and those that it names
	items    []*Item
	problems []problem
}

// stamp changes when a file does. A missing file has the zero stamp.
type stamp struct{ size, modified int64 }

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

// settled returns the stamp, unless the file is so fresh that another write could get the same one.
// Then it returns one that matches nothing, and the next scan reads the file again.
func (s stamp) settled(readAt time.Time) stamp {
	tick := 20 * time.Millisecond
	if s.modified%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	if readAt.Sub(time.Unix(0, s.modified)).Abs() < tick {
		s.size = -1
	}
	return s
}

func (f *file) isCurrent(listed scenario.File) bool {
	if (f.Err == nil) != (listed.Err == nil) {
		return false
	}
	for path, known := range f.stamps {
		if stampOf(path) != known {
			return false
		}
	}
	return true
}

// scan reads the files that changed, and returns how long it took to find them.
func (c *Catalog) scan() time.Duration {
	start := time.Now()
	var all, changed []*file
	for _, name := range Folders() {
		dir := filepath.Join(c.root, name)
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			continue
		}
		for listed := range scenario.Files(dir, c.root) {
			f := c.files[listed.Path]
			if f == nil || !f.isCurrent(listed) {
				f = &file{File: listed}
				changed = append(changed, f)
			}
			all = append(all, f)
		}
	}
	listing := time.Since(start)
	if c.files != nil && len(changed) == 0 && len(all) == len(c.files) {
		return listing
	}
	c.readAll(changed)
	c.files = make(map[string]*file, len(all))
	for _, f := range all {
		c.files[f.Path] = f
	}
	c.current.Store(newIndex(all))
	return listing
}

func (c *Catalog) readAll(files []*file) {
	var next atomic.Int64
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(files)) {
		readers.Go(func() {
			loader := scenario.NewLoader(c.root)
			// The loader reads a shared file once, so it keeps the stamp that it had then.
			shared := map[string]stamp{}
			for i := next.Add(1); int(i) <= len(files); i = next.Add(1) {
				c.read(files[i-1], loader, shared)
			}
		})
	}
	readers.Wait()
}

func (c *Catalog) read(f *file, loader scenario.Loader, shared map[string]stamp) {
	readAt, own := time.Now(), stampOf(f.Path)
	f.stamps = map[string]stamp{f.Path: own.settled(readAt)}
	for entry := range loader.Load(f.File) {
		for _, path := range entry.Uses {
			if _, known := shared[path]; !known {
				shared[path] = stampOf(path).settled(readAt)
			}
			f.stamps[path] = shared[path]
		}
		var grade Grade
		if entry.Scenario != nil {
			grade, entry.Err = c.grade(entry.Scenario)
		}
		from := origin{f.File, c.relative(entry.Source)}
		if entry.Err != nil {
			f.problems = append(f.problems, problem{entry.ID, c.relative(entry.Err.Error()), from})
		} else if !entry.Skipped {
			item := newItem(entry.Scenario, filepath.ToSlash(c.relative(f.Path)), grade)
			item.origin, item.Modified = from, float64(own.modified/1e6)/1e3
			f.items = append(f.items, item)
		}
	}
}

// relative drops the project root from a path, or from a message that starts with one.
func (c *Catalog) relative(text string) string {
	return strings.TrimPrefix(text, c.root+string(filepath.Separator))
}

func newItem(s *scenario.Scenario, path string, grade Grade) *Item {
	item := &Item{
		ID: s.ID, Title: s.Name, Industry: s.Industry, ComplianceLevel: cmp.Or(s.Label("compliance_level"), "Standard"),
		Tags: s.Tags, Path: path, Description: s.Description, LintScore: grade.Score, Status: grade.Status,
	}
	if steps := strings.Split(path, "/"); item.Industry == "" && len(steps) > 2 && steps[0] == "industries" {
		item.Industry = steps[1]
	}
	if item.Tags == nil {
		item.Tags = []string{}
	}
	item.Difficulty = difficulty(cmp.Or(s.Label("difficulty"), s.Label("complexity"), s.Label("complexity_level")))
	item.text = newSearchText(item)
	return item
}

func difficulty(label string) any {
	if label == "" {
		return nil
	}
	if level, err := strconv.ParseInt(label, 10, 64); err == nil {
		return level
	}
	return label
}
