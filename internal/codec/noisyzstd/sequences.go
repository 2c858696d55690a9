package noisyzstd

import "slices"

// alphabet describes the codes of literal lengths, offsets or match lengths.
type alphabet struct {
	extraBits    []int // follow each code
	bases        []int
	mostAccuracy int
	standard     fseTable
}

// newAlphabet takes the value of the first code, the number of codes with no
// extra bits, the extra bits of the rest, and the predefined distribution.
func newAlphabet(first, plain int, extraBits []int, mostAccuracy, accuracy int, counts ...[]int16) *alphabet {
	a := &alphabet{extraBits: append(make([]int, plain), extraBits...), mostAccuracy: mostAccuracy}
	for _, extra := range a.extraBits {
		a.bases = append(a.bases, first)
		first += 1 << extra
	}
	a.standard.build(slices.Concat(counts...), accuracy)
	return a
}

func run(count int16, symbols int) []int16 { return slices.Repeat([]int16{count}, symbols) }

// The alphabets, in the order of their tables in a block.
const (
	literalLengths = iota
	offsets
	matchLengths
)

var alphabets = [...]*alphabet{
	literalLengths: newAlphabet(0, 16, []int{1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, 9, 6,
		[]int16{4, 3}, run(2, 11), run(1, 3), run(2, 9), []int16{3, 2}, run(1, 5), run(-1, 4)),
	offsets: newAlphabet(1, 1, []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30}, 8, 5,
		run(1, 6), run(2, 3), run(1, 15), run(-1, 5)),
	matchLengths: newAlphabet(3, 32, []int{1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, 9, 6,
		[]int16{1, 4, 3}, run(2, 6), run(1, 37), run(-1, 7)),
}

func (a *alphabet) value(s fseState, in *backward) int {
	return a.bases[s.symbol] + in.take(a.extraBits[s.symbol])
}

// sequence is some literals, then a copy of earlier output.
type sequence struct{ literals, length, offset int }

// sequencer holds what a block may reuse from those before it.
type sequencer struct {
	tables [len(alphabets)]fseTable
	recent [3]int // offsets
}

func (s *sequencer) reset() {
	s.recent = [...]int{1, 4, 8}
	for i := range s.tables {
		s.tables[i].valid = false
	}
}

// readTables returns the bit stream that follows them, or nil.
func (s *sequencer) readTables(src []byte) []byte {
	const predefined, oneSymbol, described = 0, 1, 2
	modes := src[0]
	if src = src[1:]; modes&3 != 0 {
		return nil
	}
	for i, a := range alphabets {
		table := &s.tables[i]
		switch modes >> (6 - 2*i) & 3 {
		case predefined:
			*table = a.standard
		case oneSymbol:
			if table.valid = len(src) > 0 && int(src[0]) < len(a.bases); table.valid {
				table.accuracy, table.states[0], src = 0, fseState{symbol: src[0]}, src[1:]
			}
		case described:
			src = table.read(src, len(a.bases), a.mostAccuracy)
		}
		if !table.valid {
			return nil
		}
	}
	return src
}

// read appends a block's sequences to dst, and counts the bytes that their matches add.
func (s *sequencer) read(dst []sequence, b block) (_ []sequence, matched int, ok bool) {
	if b.count == 0 {
		return dst, 0, true
	}
	in, ok := openBackward(s.readTables(b.sequences))
	if !ok {
		return dst, 0, false
	}
	literals := b.literals
	var states [len(alphabets)]fseState
	for i := range states {
		states[i] = s.tables[i].start(&in)
	}
	for n := range b.count {
		if n > 0 {
			for _, i := range [...]int{literalLengths, matchLengths, offsets} {
				states[i] = s.tables[i].next(states[i], &in)
			}
		}
		code := alphabets[offsets].value(states[offsets], &in)
		length := alphabets[matchLengths].value(states[matchLengths], &in)
		before := alphabets[literalLengths].value(states[literalLengths], &in)
		dst = append(dst, sequence{before, length, s.offset(code, before)})
		matched, literals = matched+length, literals-before
	}
	return dst, matched, in.left == 0 && literals >= 0
}

// offset resolves the codes 1 to 3, which stand for recent offsets.
func (s *sequencer) offset(code, literals int) int {
	offset, age := code-3, len(s.recent)
	if code <= 3 {
		if age = code - 1; literals == 0 {
			age++
		}
		if offset = s.recent[0] - 1; age < len(s.recent) {
			offset = s.recent[age]
		}
	}
	copy(s.recent[1:], s.recent[:min(age, 2)])
	s.recent[0] = offset
	return offset
}

// execute builds the block at dst[out:], whose literals lie at dst[literals:].
func execute(sequences []sequence, dst []byte, out, literals int) bool {
	for _, q := range sequences {
		out += copy(dst[out:], dst[literals:literals+q.literals])
		literals += q.literals
		if q.offset < 1 || q.offset > out {
			return false
		}
		for from, end := out-q.offset, out+q.length; out < end; {
			out += copy(dst[out:end], dst[from:out])
		}
	}
	return true
}
