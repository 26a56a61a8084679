package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// floor is memory that is cheaper to use than to collect. At Go's own 4 MiB, a run collects every few dozen cases.
	floor = 40 << 20
	// lean is the memory in use up to which little garbage is allowed. Past it, collecting that often costs too much.
	lean = 64 << 20
)

// paceGC sets the collector's goal after each collection, unless the user has set one.
// Go's default doubles the peak, which long replies to many cases at once would show.
func paceGC() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}, {Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/metadata/other:bytes"}, {Name: "/memory/classes/other:bytes"}, {Name: "/memory/classes/profiling/buckets:bytes"},
	}
	var pace func(struct{})
	pace = func(struct{}) {
		metrics.Read(samples)
		var used int64
		for _, sample := range samples {
			used += int64(sample.Value.Uint64())
		}
		debug.SetMemoryLimit(max(floor, used+used/4+max(used-lean, 0)))
		runtime.AddCleanup(new([32]byte), pace, struct{}{})
	}
	debug.SetGCPercent(600)
	pace(struct{}{})
}
