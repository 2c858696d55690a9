package picture

import (
	"image/color"
	"math"
)

// Both palettes suit colour-blind readers, and neither has a grey, which stands for missing cells.
var (
	// rising is stops of viridis, by Nathaniel Smith and Stéfan van der Walt (CC0).
	rising = []uint32{0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725}
	// aroundZero runs from blue through cream to red.
	aroundZero = []uint32{0x1f2f8a, 0x3570b8, 0x6bb0dc, 0xb5e2ee, 0xfbf6cf, 0xfbd083, 0xf29250, 0xd24a30, 0x8f0f22}

	missingColour = color.RGBA{0x90, 0x90, 0x90, 0xff}
)

// scale gives values their colours.
type scale struct {
	Axis
	palette []uint32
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

func (s scale) colourAt(level float64) color.RGBA {
	at := level * float64(len(s.palette)-1)
	below := min(int(at), len(s.palette)-2)
	mix := func(shift int) uint8 {
		from, to := float64(s.palette[below]>>shift&0xff), float64(s.palette[below+1]>>shift&0xff)
		return uint8(math.Round(from + (to-from)*(at-float64(below))))
	}
	return color.RGBA{mix(16), mix(8), mix(0), 0xff}
}

// colourOf is transparent outside the cells.
func (p *Picture) colourOf(s scale, pixel int) color.RGBA {
	switch {
	case pixel >= len(p.Values) || p.Outside[pixel]:
		return color.RGBA{}
	case p.isMissing(pixel):
		return missingColour
	}
	return s.colourAt(s.fraction(p.Values[pixel]))
}
