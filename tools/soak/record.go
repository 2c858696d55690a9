package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/halofs/halofs/internal/memory"
)

const sampleCount = 180

// A sample is the server's use of resources at one moment. Its peak includes what it shares with Python
// clients, and resident does not.
type sample struct{ resident, peak, goroutines, descriptors, shared float64 }

func (s sample) String() string {
	return fmt.Sprintf("%.0f MB, %.0f goroutines, %.0f descriptors", s.resident/1e6, s.goroutines, s.descriptors)
}

type record struct {
	before, after sample // with no readers
	during        []sample
}

// third is the medians over the first, second or last third of the run.
func (r record) third(n int) sample {
	samples := r.during[len(r.during)*n/3 : max(len(r.during)*(n+1)/3, 1)]
	median := func(of func(sample) float64) float64 {
		var values []float64
		for _, s := range samples {
			values = append(values, of(s))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return sample{
		resident:    median(func(s sample) float64 { return s.resident }),
		goroutines:  median(func(s sample) float64 { return s.goroutines }),
		descriptors: median(func(s sample) float64 { return s.descriptors }),
	}
}

func (r record) print() {
	fmt.Printf("before        %v\nfirst third   %v\nsecond third  %v\nlast third    %v\nafter         %v\npeak          %.0f MB\n",
		r.before, r.third(0), r.third(1), r.third(2), r.after, r.peak()/1e6)
}

// peak leaves out the clients' arrays.
func (r record) peak() float64 {
	return r.after.peak - slices.MaxFunc(r.during, func(a, b sample) int { return cmp.Compare(a.shared, b.shared) }).shared
}

// idleGoroutines allows for those that go-fuse keeps waiting for requests.
const idleGoroutines = 20

// check leaves the first third to the cache, to fill. Goroutines and descriptors
// come and go with the reads, so they are judged once the readers have left.
func (r record) check(budget int64) error {
	var failures []error
	atMost := func(what string, value, bound float64) {
		if value > bound {
			failures = append(failures, fmt.Errorf("%s: %.0f is past %.0f", what, value, bound))
		}
	}
	atMost("peak bytes", r.peak(), float64(memory.Bound(budget)))
	atMost("resident bytes in the last third", r.third(2).resident, r.third(1).resident*1.1)
	atMost("goroutines afterwards", r.after.goroutines, r.before.goroutines+idleGoroutines)
	atMost("descriptors afterwards", r.after.descriptors, r.before.descriptors)
	return errors.Join(failures...)
}
