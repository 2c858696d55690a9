package picture

import (
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/halofs/halofs/internal/quote"
)

// Lengths in pixels.
const (
	textSize, titleSize = 14, 18
	lineHeight          = 20
	padding, tickLength = 14, 5
	barWidth, leastBar  = 18, 120
	leastWidth          = 640 // leaves room for a title
)

var ink = color.RGBA{0x22, 0x22, 0x22, 0xff}

// canvas is a PNG being drawn.
type canvas struct {
	*image.RGBA
	face font.Face
}

// WritePNG draws the picture with one pixel to a pixel, and the scale to its right.
func (p *Picture) WritePNG(out io.Writer) error {
	typeface, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return err
	}
	faceOf := func(size float64) font.Face {
		face, _ := opentype.NewFace(typeface, &opentype.FaceOptions{Size: size, DPI: 72, Hinting: font.HintingFull}) // It cannot fail.
		return face
	}
	c, s := &canvas{face: faceOf(textSize)}, p.scale()
	barHeight := max(p.Height-2*lineHeight, leastBar)
	yTicks, scaleTicks := p.Y.ticks(min(p.Height/50, 8)), s.ticks(min(barHeight/40, 8))

	plane := image.Rect(0, 0, p.Width, p.Height).Add(image.Pt(padding+c.widest(yTicks)+2*tickLength, padding+(len(p.Notes)+3)*lineHeight-tickLength))
	bar := image.Rect(0, 0, barWidth, barHeight).Add(image.Pt(plane.Max.X+2*padding, plane.Min.Y))
	key := image.Rect(0, 0, barWidth, barWidth).Add(image.Pt(bar.Min.X, bar.Max.Y+2*lineHeight-barWidth))
	right := bar.Max.X + 2*tickLength + max(c.widest(scaleTicks), c.measure("missing")) + padding
	c.RGBA = image.NewRGBA(image.Rect(0, 0, max(right, leastWidth), max(plane.Max.Y+2*lineHeight+tickLength, key.Max.Y)+padding))
	c.fill(c.Rect, color.White)

	title := canvas{c.RGBA, faceOf(titleSize)}
	title.write(plane.Min.X, padding+titleSize, p.Title)
	for i, note := range p.Notes {
		c.write(plane.Min.X, padding+(i+2)*lineHeight, note)
	}

	c.frame(plane)
	for pixel := range p.Values {
		if level, covered := p.levelOf(s, pixel); covered {
			c.SetRGBA(plane.Min.X+pixel%p.Width, plane.Min.Y+pixel/p.Width, s.colourAt(level))
		}
	}
	c.write(padding, plane.Min.Y-2*tickLength, p.Y.Label)
	c.sideTicks(plane, yTicks, false)
	c.bottomTicks(plane, p.X.ticks(min(p.Width/90, 10)))
	c.write(max((plane.Min.X+plane.Max.X-c.measure(p.X.Label))/2, padding), plane.Max.Y+2*lineHeight+tickLength, p.X.Label)

	if !s.isEmpty {
		c.frame(bar)
		for y := range barHeight {
			c.fill(image.Rect(bar.Min.X, bar.Max.Y-y-1, bar.Max.X, bar.Max.Y-y), s.colourAt(float64(y)/float64(barHeight-1)))
		}
		c.sideTicks(bar, scaleTicks, true)
	}
	if p.hasMissing() {
		c.frame(key)
		c.fill(key, missingColour)
		c.write(key.Max.X+2*tickLength, key.Max.Y-tickLength+1, "missing")
	}
	return png.Encode(out, c.RGBA)
}

func (c *canvas) fill(area image.Rectangle, colour color.Color) {
	draw.Draw(c.RGBA, area, image.NewUniform(colour), image.Point{}, draw.Src)
}

// frame draws a line just outside an area, and clears it.
func (c *canvas) frame(area image.Rectangle) {
	c.fill(area.Inset(-1), ink)
	c.fill(area, color.White)
}

func (c *canvas) measure(text string) int { return font.MeasureString(c.face, text).Ceil() }

func (c *canvas) widest(ticks []tick) (width int) {
	for _, t := range ticks {
		width = max(width, c.measure(t.text))
	}
	return width
}

// write draws one line of text from x, on a baseline, and cuts it short at the edge.
func (c *canvas) write(x, baseline int, text string) {
	const mostLetters = 1000
	letters := []rune(quote.Printable(text))
	letters = letters[:min(len(letters), mostLetters)]
	for len(letters) > 1 && x+c.measure(string(letters)) > c.Rect.Max.X-tickLength {
		letters = append(letters[:len(letters)-2], '…')
	}
	drawer := font.Drawer{Dst: c.RGBA, Src: image.NewUniform(ink), Face: c.face, Dot: fixed.P(x, baseline)}
	drawer.DrawString(string(letters))
}

func (c *canvas) sideTicks(area image.Rectangle, ticks []tick, onTheRight bool) {
	for _, t := range ticks {
		y := area.Max.Y - 1 - int(t.at*float64(area.Dy()-1)+0.5)
		mark, text := area.Min.X-tickLength, area.Min.X-2*tickLength-c.measure(t.text)
		if onTheRight {
			mark, text = area.Max.X, area.Max.X+2*tickLength
		}
		c.fill(image.Rect(mark, y, mark+tickLength, y+1), ink)
		c.write(text, y+textSize/3+1, t.text)
	}
}

func (c *canvas) bottomTicks(area image.Rectangle, ticks []tick) {
	for _, t := range ticks {
		x := area.Min.X + int(t.at*float64(area.Dx()-1)+0.5)
		c.fill(image.Rect(x, area.Max.Y, x+1, area.Max.Y+tickLength), ink)
		c.write(x-c.measure(t.text)/2, area.Max.Y+lineHeight, t.text)
	}
}
