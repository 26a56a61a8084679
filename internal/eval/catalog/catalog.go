// Package catalog searches the scenarios under a project's scenarios/ and industries/ folders,
// and follows the files as they change.
package catalog

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"agentv/internal/eval/scenario"
)

// Folders are where, under the project root, the catalog looks.
func Folders() []string { return []string{"scenarios", "industries"} }

// Grade is what lint makes of a scenario.
type Grade struct {
	Score  int    // from 0 to 100
	Status string // "pass", "warning" or "fail"
}

// Grader returns an error for a scenario that cannot be run. It must be safe for concurrent use.
type Grader func(*scenario.Scenario) (Grade, error)

// Catalog is safe for concurrent use. While it is in use it polls its files in the background,
// which works on network and container mounts too; a search never waits for that.
type Catalog struct {
	root  string
	grade Grader

	current  atomic.Pointer[index]
	lastUsed atomic.Int64 // Unix seconds
	polling  atomic.Bool

	mu    sync.Mutex // held for a scan
	files map[string]*file
}

const (
	shortestPause = 500 * time.Millisecond
	// pauseFactor keeps polling to a twentieth of one core, however large the catalog.
	pauseFactor = 20
	idleAfter   = 10 * time.Minute
)

// New returns the catalog of a project. It reads nothing until it is first used.
func New(projectRoot string, grade Grader) *Catalog { return &Catalog{root: projectRoot, grade: grade} }

func (c *Catalog) index() *index {
	c.lastUsed.Store(time.Now().Unix())
	if !c.polling.Load() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.polling.Load() {
			c.pollAfter(c.scan())
			c.polling.Store(true)
		}
	}
	return c.current.Load()
}

func (c *Catalog) pollAfter(listing time.Duration) {
	time.AfterFunc(max(shortestPause, pauseFactor*listing), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if time.Since(time.Unix(c.lastUsed.Load(), 0)) > idleAfter {
			c.polling.Store(false)
			return
		}
		c.pollAfter(c.scan())
	})
}

// Refresh takes in every change made so far, without waiting for the next poll.
func (c *Catalog) Refresh() {
	if !c.polling.Load() {
		c.index()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scan()
}

// Status sums up the catalog.
type Status struct {
	Count     int       // of scenarios that can be run
	IndexedAt time.Time // when a change was last taken in
	Problems  []string  // why each of the others cannot, as "file:line: cause"
}

// Status returns the catalog's size and what is wrong in it.
func (c *Catalog) Status() Status {
	x := c.index()
	status := Status{Count: len(x.items), IndexedAt: x.builtAt, Problems: make([]string, len(x.problems))}
	for i, p := range x.problems {
		status.Problems[i] = p.cause
	}
	return status
}

// ErrUnknown reports an id that no scenario in the catalog has.
var ErrUnknown = errors.New("no scenario in the catalog has that id")

// Scenario reads the scenario with this id from its file, as it is now.
func (c *Catalog) Scenario(id string) (*scenario.Scenario, error) {
	wasPolling := c.polling.Load()
	s, err := c.load(c.index(), id)
	if err != nil && wasPolling {
		c.Refresh()
		return c.load(c.index(), id)
	}
	return s, err
}

// load takes a scenario that lint refused too, since a run may bring the plugin that it lacked.
func (c *Catalog) load(x *index, id string) (*scenario.Scenario, error) {
	var found []origin
	for _, item := range x.items {
		if item.ID == id {
			found = append(found, item.origin)
		}
	}
	for _, p := range x.problems {
		if p.id == id {
			found = append(found, p.origin)
		}
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("%d scenarios have the id %q, among them %s and %s; name one by its path", len(found), id, found[0].source, found[1].source)
	}
	for _, from := range found {
		for entry := range scenario.NewLoader(c.root).Load(from.file) {
			if entry.ID == id && !entry.Skipped {
				return entry.Scenario, entry.Err
			}
		}
	}
	return nil, ErrUnknown
}
