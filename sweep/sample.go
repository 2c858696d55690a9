package sweep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

const (
	// The most cells that a sample owns along each side of a raster, and along a cell axis.
	sampleSide, sampleRun = 128, 1 << 14
	// cheapCells is the size of a tile that costs most programs less than starting does.
	cheapCells   = 1 << 19
	smallestFill = 1e19 // of those in use for floats, such as 1e20
	// Up to fewPlaces are looked at for well varied values, and up to manyPlaces for any.
	fewPlaces, manyPlaces = 8, 128
)

// A sampler runs a job on a few of the variable's cells, to learn what it does.
type sampler struct {
	*run
	job    *job
	box    nd.Box // the sample's own cells
	varied bool   // they are not all the same
	rings  int    // the halo that is enough for it
	trials sync.Map

	mu                sync.Mutex // guards the rest, and job.sampled
	smallest, largest timing
}

func (s *Sweep) newSampler(ctx context.Context, j *job) (*sampler, error) {
	if _, _, err := s.divideBudget(j.plan, j.workspace); err != nil {
		return nil, err
	}
	cacheRoom := max(s.oneChunk, s.options.Memory/5)
	reader, err := region.New(s.ds, cacheRoom)
	if err != nil {
		return nil, err
	}
	r := &run{Sweep: s, plan: j.plan, inputs: j.inputs, workspace: j.workspace, reader: reader}
	r.tileRoom = max(2*s.halfBudget()-cacheRoom, j.workspace.typical(j.plan.Spec(), j.plan.Spec().Tiles.Largest()))
	p := &sampler{run: r, job: j, rings: j.plan.Halo()}
	if err := p.choose(ctx); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *sampler) close() { p.reader.Cache().Close() }

// wraps reports whether a dimension is a raster's that meets itself.
func (s *Sweep) wraps(dim int) bool {
	k := slices.Index(s.variable.Space.Dims, dim)
	return k >= 0 && s.variable.Space.IsRaster() && s.variable.Space.Wraps[k].Period > 0
}

// boxAt places a sample at some share of the way along each dimension. It has the levels of one of the plan's
// chunks, since a program may count on those, and is small enough across to leave room for wide halos.
func (p *sampler) boxAt(shares func(dim int) float64) nd.Box {
	spec := p.plan.Spec()
	box := nd.Whole(spec.Tiles.Shape())
	for d, axis := range spec.Tiles {
		if !slices.Contains(spec.Space, d) {
			box[d] = axis.Chunk(int(shares(d) * float64(axis.Count()-1))) // Another chunk follows it, if there are two.
		}
	}
	// A tile that goes all the way round holds some columns twice, and the sample must show what comes of that.
	cropped := slices.DeleteFunc(slices.Clone(spec.Space), func(d int) bool { return spec.Tiles[d].Count() == 1 && p.wraps(d) })
	for _, d := range cropped {
		box[d].Stop = 1
	}
	side := max(cheapCells/4/box.Cells(), 256)
	if len(spec.Space) == 1 {
		side = min(side, sampleRun)
	} else {
		side = min(int(math.Pow(float64(side), 1/float64(len(cropped)))), sampleSide)
	}
	for _, d := range cropped {
		total := spec.Tiles[d].Len()
		length := min(side, max(total/8, 2), total)
		start := int(shares(d) * float64(total-length+1))
		// Each stored chunk that the sample touches is decoded whole, for every level that it takes.
		if home := spec.Stored[d].Chunk(spec.Stored[d].Find(start)); home.Len() >= 2*length && spec.Stored[d].Count() > 1 {
			start = min(max(start, home.Start+length/2), home.Stop-length-length/2)
		}
		box[d] = nd.Range{Start: start, Stop: start + length}
	}
	return box
}

// choose looks for values that vary, as nothing can be learnt from land, sea or sky alone.
func (p *sampler) choose(ctx context.Context) error {
	spec := p.plan.Spec()
	spec.Halo, spec.Along = 0, nil
	bare, err := planner.New(spec)
	if err != nil {
		return err
	}
	best := -1.0
	for n := 0; n < manyPlaces && best < 0.5 && (n < fewPlaces || best == 0); n++ {
		// Multiples of irrational numbers start in the middle, and spread evenly.
		box := p.boxAt(func(dim int) float64 {
			_, fraction := math.Modf(0.5 + float64(n)*math.Pow(2, 1/float64(dim+2)))
			return 0.05 + 0.9*fraction
		})
		chunk, err := bare.Around(box)
		if err != nil {
			return err
		}
		for i, in := range p.inputs {
			if i > 0 && !in.IsData {
				continue // A coordinate varies everywhere.
			}
			block, err := p.read(ctx, in, chunk)
			if err != nil {
				return err
			}
			if share := variety(block); share > best {
				p.box, best = box, share
			}
			buffers.Put(block.Cells)
		}
	}
	p.varied = best > 0
	return nil
}

// variety is the share of cells that differ from the one before.
func variety(b Block) float64 {
	changes, size := 0, b.DType.Size
	for at := size; at < len(b.Cells); at += size {
		if !bytes.Equal(b.Cells[at-size:at], b.Cells[at:at+size]) {
			changes++
		}
	}
	return float64(changes*size) / float64(len(b.Cells))
}

// A trial is the outcome of one run.
type trial struct {
	err     error
	shape   []int     // the tile's
	results []Result  // only their owned cells
	values  []float64 // the same as numbers
}

var errNoRoom = errors.New("the sample does not fit in memory")

// try runs the job on the tile that owns a box, with the halo of spec, unless it has done so before.
func (p *sampler) try(ctx context.Context, spec planner.Spec, owned nd.Box) trial {
	key := fmt.Sprint(spec.Halo, spec.Along, owned)
	known, ok := p.trials.Load(key)
	if !ok {
		known = p.tryOnce(ctx, spec, owned)
		p.trials.Store(key, known)
	}
	return known.(trial)
}

func (p *sampler) tryOnce(ctx context.Context, spec planner.Spec, owned nd.Box) trial {
	r := *p.run
	var err error
	if r.plan, err = planner.New(spec); err != nil {
		return trial{err: err}
	}
	chunk, err := r.plan.Around(owned)
	if err != nil {
		return trial{err: err}
	}
	if p.workspace.of(chunk.Shape(), owned.Shape()) > p.tileRoom {
		return trial{err: errNoRoom}
	}
	began := time.Now()
	results, err := p.job.run(ctx, &r, chunk)
	took := timing{nd.Cells(chunk.Shape()), time.Since(began)}
	if err != nil {
		return trial{err: fmt.Errorf("on a sample of shape %v in tile %s: %w", chunk.Shape(), chunk.Key, err), shape: chunk.Shape()}
	}
	defer release(results)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.smallest.cells == 0 || took.cells < p.smallest.cells {
		p.smallest = took
	}
	if took.cells > p.largest.cells {
		p.largest = took
	}
	if p.job.sampled == nil {
		p.job.sampled = typesOf(results)
	}
	if err := match(results, p.job.sampled); err != nil {
		return trial{err: fmt.Errorf("on a sample in tile %s: %w", chunk.Key, err), shape: chunk.Shape()}
	}
	t := trial{shape: chunk.Shape(), values: floatsIn(results, owned)}
	for _, result := range results {
		t.results = append(t.results, Result{Block: Block{DType: result.DType, Missing: result.Missing, Cells: result.cut(owned)}, box: owned})
	}
	return t
}

type timing struct {
	cells int
	time.Duration
}

// start is the number of cells that take as long as starting does, or 0 unless the job is plainly slow.
// Tiles that suit a quick program would leave a slow one with nothing to show for hours.
func (p *sampler) start() int {
	extra := p.largest.Duration - p.smallest.Duration
	if extra < max(p.smallest.Duration, time.Second/2) {
		return 0
	}
	return min(1+int(float64(p.largest.cells-p.smallest.cells)*p.smallest.Seconds()/extra.Seconds()), p.job.cost.Start)
}

// together runs trials at once where the job may be, since they mostly wait for a program to start.
func (p *sampler) together(trials ...func()) {
	var running sync.WaitGroup
	slots := make(chan struct{}, min(p.options.Workers, len(trials)))
	for _, try := range trials {
		slots <- struct{}{}
		running.Go(func() {
			try()
			<-slots
		})
	}
	running.Wait()
}

// span returns the least and the greatest value, or an empty range. It leaves out fill
// values that a program has taken for data, beside which every difference would pass for rounding.
func span(values []float64) (least, most float64) {
	least, most = math.Inf(1), math.Inf(-1)
	for _, value := range values {
		if math.Abs(value) < smallestFill {
			least, most = min(least, value), max(most, value)
		}
	}
	return least, most
}

func isFlat(values []float64) bool {
	least, most := span(values)
	return least >= most
}

// rounding is how far values of a type may move with the order of their sums, as in a running mean or a Fourier transform.
func rounding(dtype array.DType, values []float64) float64 {
	least, most := span(values)
	if dtype.Kind != array.Float || least > most {
		return 0
	}
	return max(-least, most) * map[int]float64{2: 2e-3, 4: 2e-6, 8: 1e-11}[dtype.Size]
}

func differ(a, b, tolerance float64) bool {
	return a != b && !(math.Abs(a-b) <= tolerance) && !(math.IsNaN(a) && math.IsNaN(b))
}

// changes calls note with the place in its box of each cell that differs from a reference's, exactly or by more than rounding.
func changes(values []float64, reference trial, exactly bool, note func(place int)) {
	cells := len(values) / len(reference.results)
	for i, result := range reference.results {
		want, tolerance := reference.values[i*cells:(i+1)*cells], 0.0
		if !exactly {
			tolerance = rounding(result.DType, want)
		}
		for place, value := range values[i*cells : (i+1)*cells] {
			if differ(value, want[place], tolerance) {
				note(place)
			}
		}
	}
}
