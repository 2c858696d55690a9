package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
)

// A report is what --json keeps.
type report struct {
	Machine   string   `json:"machine"`
	Workloads []result `json:"workloads"`
}

type result struct {
	Name   string       `json:"name"`
	About  string       `json:"about"`
	Sides  []sideResult `json:"sides"`
	Checks []outcome    `json:"checks,omitempty"`
}

type sideResult struct {
	Name    string   `json:"name"`
	Medians figures  `json:"medians"`
	Ratio   *outcome `json:"ratio,omitempty"` // the median over rounds of this side's time divided by halofs's
	Rounds  []sample `json:"rounds"`
}

// An outcome is a value with its bounds, which are 0 where there is none.
type outcome struct {
	About   string  `json:"about"`
	Value   float64 `json:"value"`
	AtLeast float64 `json:"at_least,omitempty"`
	AtMost  float64 `json:"at_most,omitempty"`
	Aim     float64 `json:"aim,omitempty"`
}

func (o outcome) missed() bool { return o.Value < o.AtLeast || o.AtMost > 0 && o.Value > o.AtMost }

func summarise(w workload, samples map[string][]sample) result {
	r := result{Name: w.name, About: w.about}
	medians := map[string]figures{}
	for _, s := range w.sides {
		rounds := samples[s.name]
		medians[s.name] = medianFigures(rounds)
		entry := sideResult{Name: s.name, Medians: medians[s.name], Rounds: rounds}
		var ratios []float64
		for i := range min(len(rounds), len(samples[ours])) {
			ratios = append(ratios, rounds[i].Figures[seconds]/samples[ours][i].Figures[seconds])
		}
		if len(ratios) > 0 && s.name != ours && !s.otherJob {
			entry.Ratio = &outcome{About: "against " + s.name, Value: middle(ratios), AtLeast: s.must, Aim: s.aim}
		}
		r.Sides = append(r.Sides, entry)
	}
	for _, c := range w.checks {
		if value := c.value(medians); !math.IsNaN(value) && !math.IsInf(value, 0) {
			r.Checks = append(r.Checks, outcome{About: c.about, Value: value, AtLeast: c.atLeast, AtMost: c.atMost})
		}
	}
	return r
}

func medianFigures(rounds []sample) figures {
	series := map[string][]float64{}
	for _, round := range rounds {
		for name, value := range round.Figures {
			series[name] = append(series[name], value)
		}
	}
	medians := figures{}
	for name, values := range series {
		medians[name] = middle(values)
	}
	return medians
}

func middle(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func describeMachine() string {
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo")
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	model := runtime.GOARCH
	for line := range strings.Lines(string(cpuinfo)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == "model name" {
			model = strings.TrimSpace(value)
		}
	}
	return fmt.Sprintf("%d cores of %s, Linux %s, %s", runtime.NumCPU(), model, strings.TrimSpace(string(kernel)), runtime.Version())
}

func (r report) save(path string) error {
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

func loadReport(path string) (r report, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return r, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}
