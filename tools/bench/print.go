package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
)

func (r result) print(out io.Writer) {
	fmt.Fprintf(out, "\n%s: %s\n", r.Name, r.About)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  side\trounds\ttime\tCPU (reader + server)\tpeak memory (reader + server)\thalofs's speed")
	for _, s := range r.Sides {
		ratio := ""
		if s.Ratio != nil {
			ratio = round(s.Ratio.Value) + "×" + s.Ratio.verdict()
		}
		fmt.Fprintf(table, "  %s\t%d\t%s\t%s\t%s\t%s\n", s.Name, len(s.Rounds), s.Medians.join(1, "s", seconds),
			s.Medians.join(1, "s", readerCPU, serverCPU), s.Medians.join(1e6, "MB", readerPeak, serverPeak), ratio)
	}
	_ = table.Flush()
	for _, s := range r.Sides {
		m := s.Medians
		if m[share] > 0 {
			fmt.Fprintf(out, "  %s: scaled up from the first %s%% of the job\n", s.Name, round(100*m[share]))
		}
		if m[mountSeconds] > 0 {
			fmt.Fprintf(out, "  %s: mounted in %s s, decoded %.0f chunks, read %s MB, served %s MB, held at most %s MB\n",
				s.Name, round(m[mountSeconds]), m["chunks_decoded"], round(m["source_bytes"]/1e6),
				round(m["served_bytes"]/1e6), round(m["peak_resident_bytes"]/1e6))
		}
	}
	for _, c := range r.Checks {
		fmt.Fprintf(out, "  %s: %s%s\n", c.About, round(c.Value), c.verdict())
	}
}

// join writes those of the named figures that were measured as a sum, in a unit.
func (f figures) join(scale float64, unit string, names ...string) string {
	var parts []string
	for _, name := range names {
		if value, ok := f[name]; ok {
			parts = append(parts, round(value/scale))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, " + ") + " " + unit
}

func (o outcome) verdict() string {
	var bounds []string
	if o.AtLeast > 0 {
		bounds = append(bounds, fmt.Sprintf("at least %g", o.AtLeast))
	}
	if o.AtMost > 0 {
		bounds = append(bounds, fmt.Sprintf("at most %g", o.AtMost))
	}
	if o.Aim > 0 {
		bounds = append(bounds, fmt.Sprintf("aim %g", o.Aim))
	}
	switch {
	case len(bounds) == 0:
		return ""
	case o.missed():
		return " MISSED (" + strings.Join(bounds, ", ") + ")"
	}
	return " met (" + strings.Join(bounds, ", ") + ")"
}

// printSummary counts the targets, and repeats those that were missed.
func (r report) printSummary(out io.Writer) {
	var targets int
	var missed []string
	for _, w := range r.Workloads {
		var outcomes []outcome
		for _, s := range w.Sides {
			if s.Ratio != nil {
				outcomes = append(outcomes, *s.Ratio)
			}
		}
		for _, o := range append(outcomes, w.Checks...) {
			if o.AtLeast > 0 || o.AtMost > 0 {
				targets++
			}
			if o.missed() {
				missed = append(missed, fmt.Sprintf("  %s, %s: %s%s\n", w.Name, o.About, round(o.Value), o.verdict()))
			}
		}
	}
	if targets > 0 {
		fmt.Fprintf(out, "\n%d of %d targets met\n%s", targets-len(missed), targets, strings.Join(missed, ""))
	}
}

// round keeps three digits, and never uses an exponent.
func round(value float64) string {
	if value == 0 {
		return "0"
	}
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(value))))
	return strconv.FormatFloat(value, 'f', max(decimals, 0), 64)
}
