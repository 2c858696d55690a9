package tile

import "github.com/halofs/halofs/nd"

const (
	// habitSpan is about how many of the last tiles show whether a pass is scattered.
	habitSpan = 256
	// maxNoted bounds the words that note which tiles have been read, of 64 tiles each.
	maxNoted = 1 << 14
	// maxPasses is how many passes' habits are remembered.
	maxPasses = 64
)

// habits is how a pass has been read so far. It decides whether chunks stay that no tile of this pass needs any more.
type habits struct {
	bytes            float64 // of all the pass's variables, decoded
	begun, scattered int     // tiles; those whose neighbours in the plan had not just begun
	released         map[int]uint64
	repeated         bool // a tile has begun again after its release
}

func newHabits(pass Pass) *habits {
	h := &habits{released: map[int]uint64{}}
	for _, v := range pass.Variables {
		h.bytes += float64(nd.Cells(v.Shape())) * float64(v.DType.Size)
	}
	return h
}

func (h *habits) begin(place int, scattered bool) {
	h.repeated = h.repeated || h.released[place/64]&(1<<(place%64)) != 0
	h.begun++
	if scattered {
		h.scattered++
	}
	if h.begun == habitSpan {
		h.begun, h.scattered = h.begun/2, h.scattered/2
	}
}

func (h *habits) release(place int) {
	if _, noted := h.released[place/64]; noted || len(h.released) < maxNoted {
		h.released[place/64] |= 1 << (place % 64)
	}
}

// mayStay reports whether chunks stay while the budget has room. Tiles in random order, as in training, are read again as a rule.
func (p *Policy) mayStay(h *habits) bool {
	random := h.begun > 2 && 2*h.scattered > h.begun
	return !p.once && (random || (h.repeated || !p.dropFirstPass) && p.reader.Cache().WorthKeeping(h.bytes, h.repeated))
}
