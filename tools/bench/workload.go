package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// ours names the side that every peer is compared with.
const ours = "halofs"

// A workload is one job, done by halofs and by its peers.
type workload struct {
	name   string
	about  string
	data   []fixture // made if need be, and read into the page cache, before the first round
	sides  []side    // one is named ours
	checks []check
}

// A side is one way to do a workload's job.
type side struct {
	name      string
	run       func(*trial) error
	must, aim float64 // targets for this side's time divided by halofs's; 0 for none
	rounds    int     // the most rounds that a slow side runs in; 0 for all
	otherJob  bool    // it has another input, so neither its digest nor its time is compared
}

// A fixture is input that a script makes once. The script gets the path to
// create, then args. Change the name whenever the content changes.
type fixture struct {
	name   string
	script string
	args   []string
}

// A check holds a value other than a ratio of times to a bound, or just reports it.
type check struct {
	about           string
	value           measure
	atLeast, atMost float64 // 0 for no bound
}

// A measure computes a value from the median figures of each side. It is NaN if a side did not run.
type measure func(map[string]figures) float64

// median is one figure of one side.
func median(side, figure string) measure {
	return func(sides map[string]figures) float64 {
		if value, ok := sides[side][figure]; ok {
			return value
		}
		return math.NaN()
	}
}

func (m measure) over(divisor measure) measure {
	return func(sides map[string]figures) float64 { return m(sides) / divisor(sides) }
}

func (m measure) megabytes() measure {
	return func(sides map[string]figures) float64 { return m(sides) / 1e6 }
}

var workloads []workload

// register adds workloads. Each file calls it from init.
func register(w ...workload) { workloads = append(workloads, w...) }

// choose returns the workloads with the given names, or else with names that
// start so, cut down to the given sides. Naming none chooses all.
func choose(names, sides []string) ([]workload, error) {
	var known []string
	for _, w := range workloads {
		known = append(known, w.name)
	}
	wanted := map[string]bool{}
	for _, name := range names {
		found := false
		for _, candidate := range known {
			if candidate == name || !slices.Contains(known, name) && strings.HasPrefix(candidate, name) {
				wanted[candidate], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("no workload %q; there are %s", name, strings.Join(known, ", "))
		}
	}
	var chosen []workload
	for _, w := range workloads {
		w.sides = slices.DeleteFunc(slices.Clone(w.sides), func(s side) bool {
			return len(sides) > 0 && !slices.Contains(sides, s.name)
		})
		if len(w.sides) > 0 && (len(names) == 0 || wanted[w.name]) {
			chosen = append(chosen, w)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no side is named %s; see --list", strings.Join(sides, " or "))
	}
	return chosen, nil
}

func printList(out io.Writer, chosen []workload) {
	for _, w := range chosen {
		fmt.Fprintf(out, "%s: %s\n", w.name, w.about)
		for _, s := range w.sides {
			fmt.Fprintf(out, "    %s\n", s.name)
		}
	}
}
