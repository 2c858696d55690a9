package picture

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/halofs/halofs/internal/quote"
)

// Colours is what a terminal can show.
type Colours int

// With NoColours, characters of growing weight stand for the values.
const (
	NoColours Colours = iota
	Colours256
	TrueColours
)

// Margin is the columns that the text has to the left of the pixels, and TextLines the lines besides those and the notes.
const Margin, TextLines = 10, 6

const reset = "\x1b[0m"

// WriteText draws the picture with one column and half a line to a pixel.
func (p *Picture) WriteText(out io.Writer, colours Colours) error {
	var text strings.Builder
	line := func(margin, rest string) {
		text.WriteString(strings.TrimRight(fmt.Sprintf("%*s %s", Margin-1, margin, rest), " ") + "\n")
	}
	for _, heading := range append([]string{p.Title}, p.Notes...) {
		line("", quote.Printable(heading))
	}
	s, rows := p.scale(), (p.Height+1)/2
	labels := make([]string, rows)
	for _, t := range p.Y.ticks(min(rows/3, 7)) {
		labels[min(int((1-t.at)*float64(p.Height))/2, rows-1)] = t.text
	}
	for row, label := range labels {
		var cells strings.Builder
		for upper := 2 * row * p.Width; upper < (2*row+1)*p.Width; upper++ {
			cells.WriteString(p.character(s, upper, colours))
		}
		if len(label) >= Margin {
			label = ""
		}
		line(label, cells.String())
	}
	line("", ruler(p.X, p.Width))
	line("", quote.Printable(p.X.Label+" →  "+p.Y.Label+" ↑"))

	length := min(max(p.Width, 36), 60)
	var key strings.Builder
	for i := 0; i < length && !s.isEmpty; i++ {
		key.WriteString(colours.swatch(s, (float64(i)+0.5)/float64(length)))
	}
	if p.hasMissing() {
		key.WriteString("  " + strings.Repeat(colours.swatch(s, math.NaN()), 2) + " missing")
	}
	line("", "")
	line("", strings.TrimLeft(key.String(), " "))
	if !s.isEmpty {
		line("", ruler(s.Axis, length))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// character shows a pixel and, in colour, the one below it.
func (p *Picture) character(s scale, upper int, colours Colours) string {
	top, hasTop := p.levelOf(s, upper)
	bottom, hasBottom := p.levelOf(s, upper+p.Width)
	switch {
	case !hasTop && (!hasBottom || colours == NoColours):
		return " "
	case colours == NoColours:
		return colours.swatch(s, top)
	case !hasTop:
		return colours.code(foreground, s, bottom) + "▄" + reset
	case !hasBottom:
		return colours.code(foreground, s, top) + "▀" + reset
	}
	return colours.code(foreground, s, top) + colours.code(background, s, bottom) + "▀" + reset
}

// swatch fills a character with one level.
func (c Colours) swatch(s scale, level float64) string {
	if c == NoColours {
		return string(rune(step([]byte(".:-=+*#%@"), '?', level)))
	}
	return c.code(background, s, level) + " " + reset
}

// The parameters of ECMA-48's SGR that start a colour.
const foreground, background = 38, 48

func (c Colours) code(ground int, s scale, level float64) string {
	if c == Colours256 {
		return fmt.Sprintf("\x1b[%d;5;%dm", ground, step(s.indexed, missingIndexed, level))
	}
	colour := s.colourAt(level)
	return fmt.Sprintf("\x1b[%d;2;%d;%d;%dm", ground, colour.R, colour.G, colour.B)
}

// ruler centres the text of each tick on its column, and leaves out one that would touch the last.
func ruler(axis Axis, columns int) string {
	var text string
	for _, t := range axis.ticks(min(columns/9, 8)) {
		start := max(min(int(t.at*float64(columns))-len(t.text)/2, columns-len(t.text)), 0)
		if start > len(text) || text == "" {
			text += strings.Repeat(" ", start-len(text)) + t.text
		}
	}
	return text
}
