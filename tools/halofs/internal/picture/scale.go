package picture

import (
	"image/color"
	"math"
)

// A palette suits colour-blind readers, and has no grey, which stands for missing cells.
type palette struct {
	stops []uint32
	// indexed is the same in xterm's 256 colours. The nearest of those to some stops would pass for grey.
	indexed []uint8
}

var (
	// rising has stops of viridis, by Nathaniel Smith and Stéfan van der Walt (CC0).
	rising = palette{
		[]uint32{0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725},
		[]uint8{53, 54, 55, 25, 31, 36, 35, 41, 77, 112, 148, 184, 226},
	}
	// aroundZero runs from blue through cream to red.
	aroundZero = palette{
		[]uint32{0x1f2f8a, 0x3570b8, 0x6bb0dc, 0xb5e2ee, 0xfbf6cf, 0xfbd083, 0xf29250, 0xd24a30, 0x8f0f22},
		[]uint8{18, 19, 26, 32, 74, 117, 159, 230, 222, 215, 208, 202, 160, 124, 88},
	}

	missingColour = color.RGBA{0x90, 0x90, 0x90, 0xff}
)

const missingIndexed = 245

// scale gives values their colours.
type scale struct {
	Axis
	palette
	isEmpty bool // there is no value to show
}

// scale is centred on zero if the values reach about as far to either side of it, as those of a current or an anomaly do.
func (p *Picture) scale() scale {
	low, high := p.Range[0], p.Range[1]
	if low == high {
		low, high = math.Inf(1), math.Inf(-1)
		for pixel, value := range p.Values {
			if !p.Outside[pixel] && !math.IsNaN(value) && !math.IsInf(value, 0) {
				low, high = min(low, value), max(high, value)
			}
		}
		if low > high {
			return scale{palette: rising, isEmpty: true}
		}
		if reach := max(-low, high); min(-low, high) > reach/3 {
			low, high = -reach, reach
		}
	}
	if low < 0 && low == -high {
		return scale{Axis: Axis{From: low, To: high}, palette: aroundZero}
	}
	return scale{Axis: Axis{From: low, To: high}, palette: rising}
}

// levelOf is how far up the scale a pixel lies, from 0 to 1, or NaN if it is missing. covered is false outside the cells.
func (p *Picture) levelOf(s scale, pixel int) (level float64, covered bool) {
	switch {
	case pixel >= len(p.Values) || p.Outside[pixel]:
		return 0, false
	case p.isMissing(pixel):
		return math.NaN(), true
	}
	return s.fraction(p.Values[pixel]), true
}

func (p palette) colourAt(level float64) color.RGBA {
	if math.IsNaN(level) {
		return missingColour
	}
	at := level * float64(len(p.stops)-1)
	below := min(int(at), len(p.stops)-2)
	mix := func(shift int) uint8 {
		from, to := float64(p.stops[below]>>shift&0xff), float64(p.stops[below+1]>>shift&0xff)
		return uint8(math.Round(from + (to-from)*(at-float64(below))))
	}
	return color.RGBA{mix(16), mix(8), mix(0), 0xff}
}

// step picks one of some equal steps of the scale.
func step(steps []uint8, missing uint8, level float64) uint8 {
	if math.IsNaN(level) {
		return missing
	}
	return steps[min(int(level*float64(len(steps))), len(steps)-1)]
}
