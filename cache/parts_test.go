package cache

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

const levelSize = 16 << 10

// spanning is a window on chunks that span many levels. A level is two runs of bytes, which name their level, column and run.
type spanning struct {
	*testing.T
	*Window
	columns int
}

func newSpanning(t *testing.T, c *Cache, levels, perChunk, columns int) spanning {
	s := &Source{Time: nd.Regular(levels, perChunk), Counted: true, Runs: func(int) int { return 2 }}
	s.Size = func(slab, _ int) int { return s.Time.Chunk(slab).Len() * levelSize }
	s.Load = func(_ context.Context, slab, column int, dst []byte) error {
		levels := s.Time.Chunk(slab)
		for i := range 2 * levels.Len() {
			copy(dst[i*levelSize/2:], []byte{byte(levels.Start + i%levels.Len()), byte(column), byte(i / levels.Len())})
		}
		return nil
	}
	return spanning{t, c.NewWindow(s, WindowOptions{Ahead: 1}), columns}
}

func (s spanning) read(by Reader, level, column int) {
	key := Key{s.source, s.source.Time.Find(level), column, one(level)}
	s.Touch(Touch{Reader: by, Chunks: []Key{key}, Slabs: one(key.Slab), Share: 1 / float64(s.columns)}).Apply()
	err := s.cache.Use(s.Context(), key, func(chunk Chunk) {
		for run := range 2 {
			got := chunk.Data[(run*chunk.Levels.Len()+level-chunk.Levels.Start)*levelSize/2:][:3]
			if got[0] != byte(level) || got[1] != byte(column) || got[2] != byte(run) {
				s.Fatalf("level %d of column %d, run %d, holds %v", level, column, run, got)
			}
		}
	})
	if err != nil {
		s.Fatal(err)
	}
	s.cache.Settle()
}

func (s spanning) visit(by Reader, levels ...int) {
	for _, level := range levels {
		for column := range s.columns {
			s.read(by, level, column)
		}
	}
}

func TestAShortBudgetCostsPasses(t *testing.T) {
	const perChunk, columns = 60, 6
	leader, laggard := &process{}, &process{}
	for name, reader := range map[string]struct {
		step  func(s spanning, i, levels int)
		slack float64 // passes beyond the ratio, rounded up
		needs float64 // times one slab
	}{
		"forward":  {needs: 1, step: func(s spanning, i, _ int) { s.visit(nil, i) }},
		"backward": {needs: 1, step: func(s spanning, i, levels int) { s.visit(nil, levels-1-i) }},
		"brackets": {needs: 1, slack: 1, step: func(s spanning, i, _ int) { s.visit(nil, max(i-1, 0), i, max(i-1, 0), i) }},
		"brackets backward": {needs: 1, slack: 1, step: func(s spanning, i, levels int) {
			s.visit(nil, max(levels-2-i, 0), levels-1-i, max(levels-2-i, 0), levels-1-i)
		}},
		"every fifth": {needs: 1, step: func(s spanning, i, _ int) { s.visit(nil, i/5*5) }},
		"a laggard": {needs: 1, slack: 3, step: func(s spanning, i, _ int) {
			s.visit(leader, i)
			s.visit(laggard, max(i-2, 0))
		}},
		"two times": {needs: 2, slack: 2, step: func(s spanning, i, levels int) {
			if i < levels/2 {
				s.visit(nil, i, levels/2+i)
			}
		}},
	} {
		for _, slabs := range []int{1, 3} {
			for _, ratio := range []float64{0.3, 0.8, 1.2, 1.8, 2.7, 5.5} {
				if slabs < int(reader.needs) {
					continue
				}
				t.Run(fmt.Sprint(name, slabs, "x", ratio), func(t *testing.T) {
					const variables = 2
					budget := int64(variables * columns * perChunk * levelSize * reader.needs / ratio)
					pass := func(budget int64) Stats {
						c := New(Options{Budget: budget})
						defer c.Close()
						u, v := newSpanning(t, c, slabs*perChunk, perChunk, columns), newSpanning(t, c, slabs*perChunk, perChunk, columns)
						for i := range slabs * perChunk {
							reader.step(u, i, slabs*perChunk)
							reader.step(v, i, slabs*perChunk)
						}
						return c.Stats()
					}
					stats, chunks := pass(budget), float64(variables*slabs*columns)
					most := math.Ceil(ratio)
					if ratio > 1 {
						most += reader.slack
					}
					if got := float64(stats.Decoded) / chunks; got > most*reader.needs || stats.PeakResident > budget {
						t.Errorf("each chunk was loaded %.2f times, want at most %g; held %d of %d", got, most, stats.PeakResident, budget)
					}
					if (stats.Needed > 0) != (ratio > 1) {
						t.Fatalf("a budget of %d is said to need %d", budget, stats.Needed)
					}
					if ratio > 1 {
						if enough := pass(stats.Needed); enough.Needed > 0 || float64(enough.Decoded) > chunks*reader.needs || float64(stats.Needed) > 1.2*ratio*float64(budget) {
							t.Errorf("with %d in place of %d: %+v", stats.Needed, budget, enough)
						}
					}
				})
			}
		}
	}
}

func TestReadsOfSeveralLevelsCostNoFurtherPass(t *testing.T) {
	const levels, columns = 128, 8
	for _, thickness := range []int{2, 4, 8} {
		for _, ratio := range []float64{1.3, 2.1, 2.5, 4.2} {
			c := New(Options{Budget: int64(columns * levels * levelSize / ratio)})
			s := newSpanning(t, c, levels, levels, columns)
			for level := 0; level < levels; level += thickness {
				for column := range columns {
					key := Key{s.source, 0, column, nd.Range{Start: level, Stop: level + thickness}}
					s.Touch(Touch{Chunks: []Key{key}, Slabs: one(0)}).Apply()
					testenv.Check(t, c.Use(t.Context(), key, func(Chunk) {}))
					c.Settle()
				}
			}
			most := math.Ceil(levels / float64(thickness) / math.Floor(levels/float64(thickness)/ratio*0.96))
			if got := float64(c.Stats().Decoded) / columns; got > most {
				t.Errorf("%d levels at once, %g times the budget: each chunk was loaded %g times, want %g", thickness, ratio, got, most)
			}
			c.Close()
		}
	}
}

func TestStationsInLongChunksAreNotCut(t *testing.T) {
	const levels, stations = 50, 30
	c := New(Options{Budget: 3 * levels * levelSize})
	defer c.Close()
	s := newSpanning(t, c, levels, levels, 100)
	for station := range stations {
		for level := range levels {
			s.read(nil, level, station)
		}
	}
	if stats := c.Stats(); stats.Decoded != stations || stats.Needed != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestOneVariableAfterAnotherHasTheWholeBudget(t *testing.T) {
	const levels, columns = 40, 4
	c := New(Options{Budget: columns * levels * levelSize * 5 / 4})
	defer c.Close()
	for range 5 {
		s := newSpanning(t, c, levels, levels, columns)
		for level := range levels {
			s.visit(nil, level)
		}
	}
	if stats := c.Stats(); stats.Decoded != 5*columns || stats.Needed != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestABracketThatDoesNotFitIsReportedOnce(t *testing.T) {
	s, warnings := newSeries(t, 20, 3), make(chan int64, 100)
	s.columns, s.cache.Warn = 4, func(needed int64) { warnings <- needed }
	for slab := range 10 {
		s.visit(nil, slab)
	}
	if got := s.cache.Stats().Needed; got != 0 {
		t.Errorf("a reader of one level at a time is said to need %d bytes", got)
	}
	for slab := 10; slab < 19; slab++ {
		s.visit(nil, slab, slab+1, slab, slab+1)
	}
	const bracket = 8 * (chunkSize + entryOverhead)
	if got := <-warnings; got < bracket || got > bracket*11/10 || len(warnings) > 0 {
		t.Errorf("%d warnings, the first of %d bytes for a bracket of %d", 1+len(warnings), got, bracket)
	}
}
