package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// memoryFloor is cheaper to use than to collect. At Go's own 4 MiB, a run collects every few dozen cases.
	memoryFloor = 42 << 20
	leastSlack  = 5 << 20
)

// paceGC sets the collector's goal after each collection, unless the user has set one.
//
// Go lets garbage grow to the size of the live heap. But a collection costs only as much as the heap
// has pointers, so long replies, which have none, need not double the peak.
func paceGC() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	samples := []metrics.Sample{
		{Name: "/gc/scan/total:bytes"}, {Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"}, {Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/metadata/other:bytes"}, {Name: "/memory/classes/other:bytes"},
	}
	var pace func(struct{})
	pace = func(struct{}) {
		metrics.Read(samples)
		var used uint64
		for _, sample := range samples[1:] {
			used += sample.Value.Uint64()
		}
		scanned := min(samples[0].Value.Uint64(), samples[1].Value.Uint64())
		debug.SetMemoryLimit(int64(max(memoryFloor, used+max(leastSlack, scanned, used/8))))
		runtime.AddCleanup(new([32]byte), pace, struct{}{})
	}
	debug.SetGCPercent(600)
	pace(struct{}{})
}
