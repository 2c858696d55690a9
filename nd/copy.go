package nd

// Copy copies the cells that two blocks have in common. Each block holds the
// cells of its box, of cellSize bytes each.
func Copy(dst []byte, dstBox Box, src []byte, srcBox Box, cellSize int) {
	common := dstBox.Intersect(srcBox)
	if common.Cells() == 0 {
		return
	}
	// Trailing dimensions that both blocks hold whole are copied as one run.
	outer, run := len(common), cellSize
	for outer > 0 {
		outer--
		run *= common[outer].Len()
		if common[outer] != dstBox[outer] || common[outer] != srcBox[outer] {
			break
		}
	}
	dstStrides, srcStrides := Strides(dstBox.Shape()), Strides(srcBox.Shape())
	index := common.Start()
	for leading := range common[:outer].Indices() {
		copy(index, leading)
		to, from := 0, 0
		for d, i := range index {
			to += (i - dstBox[d].Start) * dstStrides[d] * cellSize
			from += (i - srcBox[d].Start) * srcStrides[d] * cellSize
		}
		copy(dst[to:to+run], src[from:from+run])
	}
}

// Fill repeats cell over dst. An empty cell gives zeros.
func Fill(dst, cell []byte) {
	if len(cell) == 0 {
		clear(dst)
		return
	}
	for n := copy(dst, cell); n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}
