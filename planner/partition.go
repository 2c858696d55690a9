package planner

import (
	"container/heap"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/nd"
)

// Partition shares p's chunks among workers, and returns a plan for each, which
// may be empty and keeps p's order.
//
// weights gives the work in each chunk; if nil, that is its number of owned
// cells. Each worker gets a share of the work in proportion to its capacity, to
// within the heaviest chunk. Chunks that are read from the same stored chunks
// stay together: the workers never read more of them, in all, than they would
// with contiguous pieces. Unlike Split, it plans every halo.
func (p *Plan) Partition(weights, capacities []float64) ([]*Plan, error) {
	if p.Len() > MaxListedChunks {
		return nil, overLimit(fmt.Sprintf("a plan of %d chunks", p.Len()), MaxListedChunks, "for a partition")
	}
	if weights == nil {
		weights = make([]float64, p.Len())
		for i := range weights {
			weights[i] = float64(p.Owned(i).Cells())
		}
	}
	if len(weights) != p.Len() {
		return nil, fmt.Errorf("%d weights for %d chunks", len(weights), p.Len())
	}
	goals, err := goalsOf(weights, capacities)
	if err != nil {
		return nil, err
	}
	graph, err := p.inputGraph()
	if err != nil {
		return nil, err
	}
	best, grown := graph.deal(weights, goals, false), graph.deal(weights, goals, true)
	if graph.reads(grown) < graph.reads(best) {
		best = grown
	}
	plans := make([]*Plan, len(best))
	for worker, chunks := range best {
		slices.Sort(chunks)
		for k, i := range chunks {
			chunks[k] = p.Number(i)
		}
		plans[worker] = p.listing(chunks)
	}
	return plans, nil
}

// goalsOf returns how much work each worker and those before it should have.
func goalsOf(weights, capacities []float64) ([]float64, error) {
	work, err := sumOf("weight", weights)
	if err != nil {
		return nil, err
	}
	capacity, err := sumOf("capacity", capacities)
	if err != nil {
		return nil, err
	}
	if capacity == 0 {
		return nil, fmt.Errorf("none of the %d workers has any capacity", len(capacities))
	}
	goals, sum := make([]float64, len(capacities)), 0.0
	for worker, c := range capacities {
		switch sum += c; {
		case c == 0:
			goals[worker] = math.Inf(-1)
		case sum == capacity: // the last worker takes all that is left, whatever the rounding
			goals[worker] = math.Inf(1)
		default:
			goals[worker] = work * (sum / capacity)
		}
	}
	return goals, nil
}

func sumOf(what string, values []float64) (sum float64, err error) {
	for i, v := range values {
		if sum += v; v < 0 || math.IsNaN(sum) || math.IsInf(sum, 0) {
			return 0, fmt.Errorf("%s %d is %v: it must be finite and not negative", what, i, v)
		}
	}
	return sum, nil
}

// inputGraph links a plan's chunks to the stored chunks that they read, which it numbers from 0.
type inputGraph struct {
	inputs  [][]int32 // by chunk
	readers [][]int32 // by input
}

func (p *Plan) inputGraph() (*inputGraph, error) {
	g := &inputGraph{}
	counts, numbers := p.spec.Stored.Counts(), map[int]int32{}
	for chunk, err := range p.Chunks() {
		if err != nil {
			return nil, err
		}
		var inputs []int32
		for index := range chunk.Sources().Indices() {
			stored := nd.Ravel(index, counts)
			input, known := numbers[stored]
			if !known {
				input = int32(len(g.readers))
				numbers[stored], g.readers = input, append(g.readers, nil)
			}
			inputs, g.readers[input] = append(inputs, input), append(g.readers[input], int32(len(g.inputs)))
		}
		g.inputs = append(g.inputs, inputs)
	}
	return g, nil
}

// deal gives chunks to one worker after another. The next chunk is the first
// that is free or, if grow is set, the one that adds the fewest inputs to those
// that the worker has already.
func (g *inputGraph) deal(weights, goals []float64, grow bool) [][]int {
	shares := make([][]int, len(goals))
	taken := make([]bool, len(g.inputs))
	firstFree, dealt := 0, 0.0
	for worker, goal := range goals {
		region := region{inputGraph: g, taken: taken, has: map[int32]bool{}, shared: map[int32]int{}}
		for firstFree < len(taken) {
			i, ok := region.cheapest()
			if !ok {
				i = firstFree
			}
			if dealt+weights[i]/2 > goal {
				break
			}
			shares[worker], taken[i] = append(shares[worker], i), true
			dealt += weights[i]
			if grow {
				region.add(i)
			}
			for firstFree < len(taken) && taken[firstFree] {
				firstFree++
			}
		}
	}
	return shares
}

// reads counts each input once for every worker that needs it.
func (g *inputGraph) reads(shares [][]int) int {
	reads, lastReader := 0, make([]int, len(g.readers))
	for worker, chunks := range shares {
		for _, i := range chunks {
			for _, input := range g.inputs[i] {
				if lastReader[input] != worker+1 {
					lastReader[input] = worker + 1
					reads++
				}
			}
		}
	}
	return reads
}

// region is one worker's inputs, and the free chunks that need some of them.
type region struct {
	*inputGraph
	taken      []bool
	has        map[int32]bool
	shared     map[int32]int // by chunk, how many of its inputs the worker has
	candidates candidates
	offers     int
}

func (r *region) add(chunk int) {
	for _, input := range r.inputs[chunk] {
		if r.has[input] {
			continue
		}
		r.has[input] = true
		for _, other := range r.readers[input] {
			if !r.taken[other] {
				r.shared[other]++
				r.offers++
				heap.Push(&r.candidates, candidate{int(other), len(r.inputs[other]) - r.shared[other], r.offers})
			}
		}
	}
}

// cheapest skips outdated offers by itself: a chunk's latest is its best, and then it is taken.
func (r *region) cheapest() (chunk int, ok bool) {
	for len(r.candidates) > 0 {
		if c := heap.Pop(&r.candidates).(candidate); !r.taken[c.chunk] {
			return c.chunk, true
		}
	}
	return 0, false
}

type candidate struct{ chunk, lacking, offer int }

// candidates is a heap. Among equals the oldest offer wins, which keeps a region round.
type candidates []candidate

func (c candidates) Len() int      { return len(c) }
func (c candidates) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c candidates) Less(i, j int) bool {
	return c[i].lacking < c[j].lacking || c[i].lacking == c[j].lacking && c[i].offer < c[j].offer
}
func (c *candidates) Push(x any) { *c = append(*c, x.(candidate)) }
func (c *candidates) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}
