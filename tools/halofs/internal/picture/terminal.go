package picture

import (
	"fmt"
	"image/color"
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

const (
	shades       = ".:-=+*#%@"
	missingShade = "?"
	reset        = "\x1b[0m"
)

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
		level := (float64(i) + 0.5) / float64(length)
		key.WriteString(colours.swatch(s.colourAt(level), shade(level)))
	}
	if p.hasMissing() {
		key.WriteString("  " + strings.Repeat(colours.swatch(missingColour, missingShade), 2) + " missing")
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
	if colours == NoColours {
		switch {
		case p.Outside[upper]:
			return " "
		case p.isMissing(upper):
			return missingShade
		}
		return shade(s.fraction(p.Values[upper]))
	}
	switch top, bottom := p.colourOf(s, upper), p.colourOf(s, upper+p.Width); {
	case top.A == 0 && bottom.A == 0:
		return " "
	case top.A == 0:
		return colours.code(foreground, bottom) + "▄" + reset
	case bottom.A == 0:
		return colours.code(foreground, top) + "▀" + reset
	default:
		return colours.code(foreground, top) + colours.code(background, bottom) + "▀" + reset
	}
}

func shade(level float64) string {
	return string(shades[min(int(level*float64(len(shades))), len(shades)-1)])
}

func (c Colours) swatch(colour color.RGBA, plain string) string {
	if c == NoColours {
		return plain
	}
	return c.code(background, colour) + " " + reset
}

// The parameters of ECMA-48's SGR that start a colour.
const foreground, background = 38, 48

func (c Colours) code(ground int, colour color.RGBA) string {
	if c == TrueColours {
		return fmt.Sprintf("\x1b[%d;2;%d;%d;%dm", ground, colour.R, colour.G, colour.B)
	}
	// xterm's cube has the levels 0, 95, 135, 175, 215 and 255.
	level := func(value uint8) int {
		if value < 48 {
			return 0
		}
		return max(int(math.Round((float64(value)-55)/40)), 1)
	}
	return fmt.Sprintf("\x1b[%d;5;%dm", ground, 16+36*level(colour.R)+6*level(colour.G)+level(colour.B))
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
