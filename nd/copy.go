package nd

// Copy copies the cells that two blocks have in common. Each block holds the
// cells of its box, of cellSize bytes each.
func Copy(dst []byte, dstBox Box, src []byte, srcBox Box, cellSize int) {
	dims, spans := make([]Dim, len(dstBox)), make([]Span, len(dstBox))
	dstStride, srcStride := 1, 1
	for d := len(dims) - 1; d >= 0; d-- {
		common := dstBox[d].Intersect(srcBox[d])
		spans[d] = Span{common.Start - dstBox[d].Start, common.Start - srcBox[d].Start, common.Len()}
		dims[d] = Dim{spans[d : d+1], dstStride, srcStride}
		dstStride, srcStride = dstStride*dstBox[d].Len(), srcStride*srcBox[d].Len()
	}
	CopySpans(dst, src, dims, cellSize)
}

// Gather fills dst, a block of the given shape, with cells that lie the given
// strides apart in src. So it crops and transposes, and a negative stride turns
// its dimension round.
func Gather(dst []byte, shape []int, src []byte, strides []int, cellSize int) {
	dims, spans := make([]Dim, len(shape)), make([]Span, len(shape))
	for d, dstStride := range Strides(shape) {
		spans[d].Len = shape[d]
		if strides[d] < 0 {
			spans[d].From = 1 - shape[d]
		}
		dims[d] = Dim{spans[d : d+1], dstStride, strides[d]}
	}
	CopySpans(dst, src, dims, cellSize)
}

// Pick fills dst with the selected cells of src, which holds those of srcBox.
func Pick(dst []byte, picked Selection, src []byte, srcBox Box, cellSize int) {
	dims, dstStrides := make([]Dim, len(picked)), Strides(picked.Shape())
	for d, srcStride := range Strides(srcBox.Shape()) {
		spans, to := make([]Span, len(picked[d])), 0
		for i, run := range picked[d] {
			spans[i] = Span{to, run.Start - srcBox[d].Start, run.Len()}
			to += run.Len()
		}
		dims[d] = Dim{spans, dstStrides[d], srcStride}
	}
	CopySpans(dst, src, dims, cellSize)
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
