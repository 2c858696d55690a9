package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 860
	margin     = 20
	peerLeft   = 170
	plotLeft   = 420
	plotRight  = chartWidth - 70
	plotTop    = 92
	rowHeight  = 20
	barHeight  = 12
	groupGap   = 10
)

const (
	fasterColour = "#2166ac"
	slowerColour = "#d6604d"
	mutedColour  = "#666"
)

// A bar is one peer of one workload.
type bar struct {
	workload string // on the first bar of each only
	peer     string
	ratio    outcome
	y        int // of its middle
}

func (r report) bars() (bars []bar, bottom int) {
	bottom = plotTop
	for _, w := range r.Workloads {
		label := w.Name
		for _, s := range w.Sides {
			if s.Ratio == nil || strings.HasPrefix(s.Name, ours) { // Another way through halofs is no peer.
				continue
			}
			if label != "" {
				bottom += groupGap
			}
			bars = append(bars, bar{label, s.Name, *s.Ratio, bottom + rowHeight/2})
			label, bottom = "", bottom+rowHeight
		}
	}
	return bars, bottom + groupGap
}

// logScale places ratios between two powers of ten.
type logScale struct{ low, high float64 }

func scaleFor(bars []bar) logScale {
	s := logScale{-1, 1}
	for _, b := range bars {
		s.low = min(s.low, math.Floor(math.Log10(b.ratio.Value)))
		s.high = max(s.high, math.Ceil(math.Log10(max(b.ratio.Value, b.ratio.AtLeast))))
	}
	return s
}

func (s logScale) x(ratio float64) float64 {
	return plotLeft + (math.Log10(ratio)-s.low)/(s.high-s.low)*(plotRight-plotLeft)
}

type drawing struct{ strings.Builder }

func (d *drawing) text(x float64, y int, attributes, text string) {
	fmt.Fprintf(d, `<text x="%.1f" y="%d" %s>%s</text>`+"\n", x, y+4, attributes, html.EscapeString(text))
}

func (d *drawing) box(x0, x1 float64, top, height int, colour string) {
	fmt.Fprintf(d, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>`+"\n", min(x0, x1), top, math.Abs(x1-x0), height, colour)
}

// chart draws every ratio as a bar from 1×, on a logarithmic axis, as SVG.
func (r report) chart() string {
	bars, bottom := r.bars()
	scale := scaleFor(bars)
	height := bottom + 2*margin
	muted := `fill="` + mutedColour + `"`

	var d drawing
	fmt.Fprintf(&d, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#222">`+"\n", chartWidth, height)
	d.box(0, chartWidth, 0, height, "#fff")
	d.text(margin, 26, `font-size="16" font-weight="bold"`, "How many times faster halofs is than each peer")
	d.text(margin, 48, muted, "Medians of paired rounds with identical results. Bars to the left are losses. A tick marks the target.")
	d.text(margin, bottom+margin, muted+` font-size="11"`, r.Machine)
	for power := scale.low; power <= scale.high; power++ {
		ratio := math.Pow(10, power)
		colour := "#e4e4e4"
		if power == 0 {
			colour = mutedColour
		}
		d.box(scale.x(ratio)-0.5, scale.x(ratio)+0.5, plotTop, bottom-plotTop, colour)
		d.text(scale.x(ratio), plotTop-12, muted+` text-anchor="middle"`, fmt.Sprintf("%g×", ratio))
	}
	for _, b := range bars {
		d.bar(b, scale)
	}
	d.WriteString("</svg>\n")
	return d.String()
}

func (d *drawing) bar(b bar, scale logScale) {
	if b.workload != "" {
		d.box(margin, chartWidth-margin, b.y-(rowHeight+groupGap)/2, 1, "#eee")
		d.text(margin, b.y, `font-weight="bold"`, b.workload)
	}
	d.text(peerLeft, b.y, "", b.peer)
	colour := fasterColour
	if b.ratio.Value < 1 {
		colour = slowerColour
	}
	d.box(scale.x(1), scale.x(b.ratio.Value), b.y-barHeight/2, barHeight, colour)
	if target := b.ratio.AtLeast; target > 0 {
		d.box(scale.x(target)-1, scale.x(target)+1, b.y-rowHeight/2+1, rowHeight-2, "#000")
	}
	d.text(scale.x(max(1, b.ratio.Value, b.ratio.AtLeast))+6, b.y, "", round(b.ratio.Value)+"×")
}
