package main

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"
	"sort"

	"github.com/halofs/halofs/planner"
)

const (
	svgMargin    = 24
	svgHeader    = 64
	ownedColour  = "#1f4e8c"
	haloColour   = "#e8491d"
	borderColour = "#4a5560"
	emptyColour  = "#f3f4f6"
)

// pieceColours are pale, so that the chunk that is shown stands out. They repeat.
var pieceColours = []string{"#c6dbef", "#fde0b2", "#c7e9c0", "#dadaeb", "#fbd0dd", "#b8e6e1", "#f4f1b0", "#dfcdb8"}

// svg is an SVG document under way.
type svg struct{ bytes.Buffer }

// planSVG draws a map of a plan's chunks, coloured by piece, with one chunk and its halo picked out.
func planSVG(title string, plan *planner.Plan, pieces []*planner.Plan, shown *planner.Chunk, m *chunkMap) []byte {
	var p svg
	width, bottom := mapWidth+2*svgMargin, svgHeader+m.height
	height := bottom + 68
	if len(pieces) > 1 {
		height += 60
	}
	fmt.Fprintf(&p, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="15">`+"\n", width, height)
	p.rectangle(0, 0, float64(width), float64(height), "white")
	p.text(svgMargin, 30, `font-size="19" font-weight="bold"`, title)
	p.text(svgMargin, 52, `fill="`+borderColour+`"`, m.caption)

	number, _ := plan.Find(shown.Key)
	fmt.Fprintf(&p, `<g transform="translate(%d %d)" shape-rendering="crispEdges">`+"\n", svgMargin, svgHeader)
	p.rectangle(0, 0, float64(m.width), float64(m.height), emptyColour)
	p.regions(m, func(pixel int) string {
		switch chunk := m.chunks[pixel]; {
		case m.halo[pixel]:
			return haloColour
		case chunk == number:
			return ownedColour
		case chunk == noChunk:
			return ""
		default:
			piece := sort.Search(len(pieces), func(k int) bool { return pieces[k].Number(0) > chunk }) - 1
			return pieceColours[piece%len(pieceColours)]
		}
	})
	p.borders(m)
	p.WriteString("</g>\n")

	y := float64(bottom + 20)
	p.rectangle(svgMargin, y, 16, 16, ownedColour)
	p.text(svgMargin+24, y+13, "", fmt.Sprintf("chunk %s owns %s", shown.Key, counted(shown.Owned.Cells(), "cell")))
	p.rectangle(svgMargin+400, y, 16, 16, haloColour)
	p.text(svgMargin+424, y+13, "", fmt.Sprintf("its halo has %s, drawn at least %d pixels wide", counted(shown.HaloCells(), "cell"), haloPixels))
	if len(pieces) > 1 {
		p.strip(y+36, plan, pieces)
	}
	p.WriteString("</svg>\n")
	return p.Bytes()
}

func (p *svg) rectangle(x, y, width, height float64, colour string) {
	fmt.Fprintf(p, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", x, y, width, height, colour)
}

func (p *svg) text(x, y float64, attributes, text string) {
	fmt.Fprintf(p, `<text x="%.1f" y="%.1f" %s>`, x, y, attributes)
	_ = xml.EscapeText(p, []byte(text)) // a buffer's writes never fail
	p.WriteString("</text>\n")
}

// regions draws one path for each colour. Equal rows of pixels are drawn as one.
func (p *svg) regions(m *chunkMap, colourOf func(pixel int) string) {
	colours := make([]string, len(m.chunks))
	for pixel := range colours {
		colours[pixel] = colourOf(pixel)
	}
	rows := slices.Collect(slices.Chunk(colours, m.width))
	paths := map[string][]byte{}
	eachRun(m.height, func(a, b int) bool { return slices.Equal(rows[a], rows[b]) }, func(top, height int) {
		row := rows[top]
		eachRun(m.width, func(a, b int) bool { return row[a] == row[b] }, func(left, width int) {
			paths[row[left]] = fmt.Appendf(paths[row[left]], "M%d %dh%dv%dh-%dz", left, top, width, height, width)
		})
	})
	for _, colour := range append([]string{ownedColour, haloColour}, pieceColours...) {
		if paths[colour] != nil {
			fmt.Fprintf(p, `<path fill="%s" d="%s"/>`+"\n", colour, paths[colour])
		}
	}
}

// borders draws lines between chunks, unless those are so small that the lines would hide them.
func (p *svg) borders(m *chunkMap) {
	var path []byte
	length := 0
	trace := func(lines, steps int, pixelAt func(line, step int) int, segment string) {
		for line := 1; line < lines; line++ {
			parted := func(step int) bool {
				a, b := pixelAt(line-1, step), pixelAt(line, step)
				return m.chunks[a] != m.chunks[b] && m.chunks[a] != noChunk && m.chunks[b] != noChunk && !m.halo[a] && !m.halo[b]
			}
			eachRun(steps, func(a, b int) bool { return parted(a) == parted(b) }, func(start, n int) {
				if parted(start) {
					path, length = fmt.Appendf(path, segment, line, start, n), length+n
				}
			})
		}
	}
	trace(m.height, m.width, func(y, x int) int { return y*m.width + x }, "M%[2]d %[1]dh%[3]d")
	trace(m.width, m.height, func(x, y int) int { return y*m.width + x }, "M%d %dv%d")
	if length > 0 && length < len(m.chunks)/3 {
		fmt.Fprintf(p, `<path fill="none" stroke="%s" stroke-linecap="square" shape-rendering="auto" d="%s"/>`+"\n", borderColour, path)
	}
}

// strip draws the whole plan from its first chunk to its last, since a split may cut across time and not space.
func (p *svg) strip(y float64, plan *planner.Plan, pieces []*planner.Plan) {
	scale := mapWidth / float64(plan.Len())
	for k, piece := range pieces {
		x, width := svgMargin+float64(piece.Number(0))*scale, float64(piece.Len())*scale
		p.rectangle(x, y, width, 24, pieceColours[k%len(pieceColours)])
		if label := fmt.Sprint(k); width > 10*float64(len(label)) {
			p.text(x+width/2, y+17, `text-anchor="middle"`, label)
		}
	}
	p.text(svgMargin, y+44, `fill="`+borderColour+`"`, fmt.Sprintf("%d pieces, in plan order from chunk %s to chunk %s", len(pieces), plan.Key(0), plan.Key(plan.Len()-1)))
}

// eachRun cuts the numbers below count into runs whose members are the same.
func eachRun(count int, same func(a, b int) bool, visit func(start, length int)) {
	for start, i := 0, 1; i <= count; i++ {
		if i == count || !same(start, i) {
			visit(start, i-start)
			start = i
		}
	}
}
