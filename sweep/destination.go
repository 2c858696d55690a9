package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/nd"
)

// Destination is where results go: a *Memory, an *Output or a *Zarr.
type Destination interface {
	open(ctx context.Context, s *Sweep, j *job) (store, error)
}

// A store is one call's access to a destination. Its methods are safe for concurrent use.
type store interface {
	layout() layout
	wantsChunks() bool
	// has reports whether all results have a chunk of the layout's grid.
	has(index []int) (bool, error)
	// accept comes before a tile's results are put, and sorts them in the order that put counts in.
	accept(results []Result) error
	put(result int, index []int, cells []byte) error
	// condemn says that chunks which were put are wrong.
	condemn(reason error)
	// close is given the call's outcome so far, and returns its final one.
	close(ctx context.Context, outcome error) error
}

// Memory holds results whole, outside the sweep's budget. The zero Memory is
// ready for use. Cells of chunks that no sweep has computed are missing, or 0
// if the type has no missing value.
type Memory struct {
	// Block is the first result.
	Block
	// Named is every result, by name.
	Named map[string]Block

	mu    sync.Mutex
	types []resultType
}

type memoryStore struct {
	*Memory
	sweep *Sweep
	laid  layout
}

func (m *Memory) open(ctx context.Context, s *Sweep, j *job) (store, error) {
	if m == nil {
		return nil, errors.New("the sweep has no destination")
	}
	l, err := s.lay(ctx, j)
	// Any chunks will do here, so exactly the plan's cells are computed.
	l.grid = j.plan.Spec().Tiles
	return memoryStore{m, s, l}, err
}

func (m memoryStore) layout() layout                               { return m.laid }
func (m memoryStore) wantsChunks() bool                            { return true }
func (m memoryStore) has([]int) (bool, error)                      { return false, nil }
func (m memoryStore) condemn(error)                                {}
func (m memoryStore) close(_ context.Context, outcome error) error { return outcome }

func (m memoryStore) accept(results []Result) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Cells == nil {
		if err := m.allocate(typesOf(results)); err != nil {
			return err
		}
	}
	if shape := m.sweep.variable.Shape(); !slices.Equal(m.Shape, shape) {
		return fmt.Errorf("the destination holds shape %v, not %v", m.Shape, shape)
	}
	if m.types == nil { // The caller has brought the cells.
		m.types = []resultType{{name: results[0].Name, cellType: cellType{m.DType, m.Missing}}}
		m.Named = map[string]Block{m.nameOf(0): m.Block}
	}
	return match(results, m.types)
}

func (m memoryStore) allocate(types []resultType) error {
	v, size := m.sweep.variable, 0
	for _, t := range types {
		size += t.DType.Size
	}
	if int64(nd.Cells(v.Shape())) > memory.Available()/int64(size) {
		return fmt.Errorf("a result of shape %v does not fit in memory: write it to Zarr", v.Shape())
	}
	m.types, m.Named = types, map[string]Block{}
	for i, t := range types {
		block := Block{v.Dims, v.Shape(), t.DType, make([]byte, nd.Cells(v.Shape())*t.DType.Size), t.Missing}
		nd.Fill(block.Cells, t.Missing)
		m.Named[m.nameOf(i)] = block
	}
	m.Block = m.Named[m.nameOf(0)]
	return nil
}

func (m memoryStore) nameOf(result int) string {
	return cmp.Or(m.types[result].name, m.sweep.variable.Name)
}

func (m memoryStore) put(result int, index []int, cells []byte) error {
	block := m.Named[m.nameOf(result)]
	nd.Copy(block.Cells, nd.Whole(block.Shape), cells, m.laid.grid.Chunk(index), block.DType.Size)
	return nil
}
