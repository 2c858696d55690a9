package cache

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

type process struct {
	dead, idle bool
	cpu        time.Duration
}

func (p *process) Alive() bool { return !p.dead }

func (p *process) CPUTime() time.Duration {
	if !p.idle {
		p.cpu += time.Second
	}
	return p.cpu
}

// series is a window on a source, of two columns unless a test says otherwise, and the most slabs that it ever held.
type series struct {
	*testing.T
	*Window
	source  *fakeSource
	most    int
	columns int
}

func newSeries(t *testing.T, slabs, budgetSlabs int) *series {
	s := &series{T: t, source: newSource(), columns: 2}
	s.source.Time = nd.Regular(slabs, 1)
	s.Window = newCache(t, 2*budgetSlabs).NewWindow(&s.source.Source, WindowOptions{Ahead: 1})
	return s
}

func (s *series) visit(by Reader, slabs ...int) {
	for _, slab := range slabs {
		for column := range s.columns {
			s.visitColumn(by, slab, column)
		}
	}
}

func (s *series) visitColumn(by Reader, slab, column int) {
	key := s.source.key(slab, column)
	s.Touch(Touch{Reader: by, Chunks: []Key{key}, Slabs: one(slab), Share: 1 / float64(s.columns)}).Apply()
	read(s.T, s.cache, key)
	s.cache.Settle()
	s.most = max(s.most, len(s.resident()))
}

func (s *series) resident() []int { return s.cache.ResidentLevels()[&s.source.Source].Indices() }

func (s *series) expect(mostLoads, mostSlabs int) {
	s.Helper()
	if got := s.source.mostLoads(); got > mostLoads {
		s.Errorf("a chunk was loaded %d times, want at most %d", got, mostLoads)
	}
	if s.most > mostSlabs {
		s.Errorf("held %d slabs, want at most %d", s.most, mostSlabs)
	}
}

func (s *series) expectResident(want ...int) {
	s.Helper()
	if got := s.resident(); !slices.Equal(got, want) {
		s.Errorf("slabs %v are resident, want %v", got, want)
	}
}

func TestForwardClockHoldsItsBracketAndTheNextSlab(t *testing.T) {
	s := newSeries(t, 40, 100)
	for level := range 20 {
		s.visit(nil, level, level+1, level, level+1)
		s.expectResident(level, level+1, level+2)
	}
	s.expect(1, 3)
}

func TestBackwardClock(t *testing.T) {
	for _, start := range []int{38, 25} {
		s := newSeries(t, 40, 100)
		for level := start; level >= 10; level-- {
			s.visit(nil, level, level+1)
		}
		s.expectResident(9, 10, 11)
		s.expect(1, 3)
	}
}

func TestClockThatTurnsRound(t *testing.T) {
	s := newSeries(t, 60, 100)
	for level := range 40 {
		s.visit(nil, level)
	}
	for level := 38; level >= 10; level-- {
		s.visit(nil, level)
	}
	if !slices.Contains(s.resident(), 9) {
		t.Errorf("slabs %v are resident, without the next one backward", s.resident())
	}
	s.expect(2, 6)
}

func TestLoopingClockPrefetchesAcrossTheEnd(t *testing.T) {
	s := newSeries(t, 12, 100)
	for level := range 23 {
		s.visit(nil, level%12, (level+1)%12)
	}
	s.expectResident(0, 10, 11)
	if got := s.cache.Stats().Decoded; got != 2*25 {
		t.Errorf("%d loads in two passes and one prefetch, want 50", got)
	}
	for level := 23; level < 120; level++ {
		s.visit(nil, level%12, (level+1)%12)
	}
	s.expect(3, 12)
}

func TestLoopLargerThanTheBudgetDecodesOncePerPass(t *testing.T) {
	s := newSeries(t, 30, 12)
	const passes = 8
	for level := range passes*30 - 2 {
		s.visit(nil, level%30, (level+1)%30)
	}
	s.expect(passes, 12)
}

func TestStridedClocks(t *testing.T) {
	for name, test := range map[string]struct {
		leaps   []int
		bracket bool
		wasted  int
	}{
		"every second":   {leaps: []int{2}},
		"every third":    {leaps: []int{3}},
		"daily":          {leaps: []int{24}},
		"daily brackets": {leaps: []int{24}, bracket: true, wasted: 2},
		"short brackets": {leaps: []int{4}, bracket: true, wasted: 1},
		"backward":       {leaps: []int{-24}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSeries(t, 2000, 100)
			level, visited := 1000, 0
			for i := range 30 {
				if i > 5 && !slices.Contains(s.resident(), level) {
					t.Errorf("slab %d was not prefetched", level)
				}
				s.visit(nil, level)
				if visited++; test.bracket {
					s.visit(nil, level+1)
					visited++
				}
				level += test.leaps[i%len(test.leaps)]
			}
			if got, want := int(s.cache.Stats().Decoded)/2, visited+2+test.wasted; got > want {
				t.Errorf("loaded %d slabs to read %d, want at most %d", got, visited, want)
			}
			if got := len(s.resident()); got > 6 {
				t.Errorf("%d slabs are resident at the end", got)
			}
			s.expect(1, 14)
		})
	}
}

func TestSeveralClocksInOneProcess(t *testing.T) {
	s := newSeries(t, 200, 100)
	for step := range 25 {
		s.visit(nil, step, step+1, 40+step, 41+step, 80+step, 81+step, 198-step, 199-step)
	}
	s.expectResident(24, 25, 26, 64, 65, 66, 104, 105, 106, 173, 174, 175)
	s.expect(1, 14)
}

func TestSlowClockOfAnotherProcessStays(t *testing.T) {
	s := newSeries(t, 200, 100)
	slow, fast := &process{}, &process{}
	s.visit(slow, 0, 1)
	for level := 50; level < 150; level++ {
		s.visit(fast, level)
	}
	s.expectResident(0, 1, 2, 148, 149, 150)
	slow.dead = true
	s.visit(fast, 150)
	s.expectResident(149, 150, 151)
}

func TestReaderThatLooksBackWidensItsWindow(t *testing.T) {
	s := newSeries(t, 100, 100)
	for level := range 20 {
		s.visit(nil, level, level+1, level+2, level+3, level+4)
	}
	settled := s.cache.Stats().Decoded
	for level := 20; level < 90; level++ {
		s.visit(nil, level, level+1, level+2, level+3, level+4)
	}
	if got := s.cache.Stats().Decoded - settled; got != 2*70 {
		t.Errorf("%d loads for 70 more slabs, want 140", got)
	}
	s.expect(2, 8)
}

func TestProcessesThatDriftApartShareOneLoad(t *testing.T) {
	s := newSeries(t, 100, 100)
	ranks := []*process{{}, {}, {}, {}}
	for _, rank := range ranks {
		defer s.Unseen(rank)()
	}
	for start := 0; start < 100; start += 10 {
		for _, rank := range ranks {
			for level := start; level < start+10; level++ {
				s.visit(rank, level)
			}
		}
	}
	s.expect(1, 75)
}

func TestPrefetchFollowsTheFootprint(t *testing.T) {
	s := newSeries(t, 40, 100)
	for level := range 20 {
		s.visitColumn(nil, level, level/10)
	}
	for chunk := range s.source.loads {
		if slab, column := chunk[0], chunk[1]; column == 1 && slab < 10 || column == 0 && slab > 12 {
			t.Errorf("loaded column %d of slab %d, far from the reader", column, slab)
		}
	}
	if !s.cache.Peek(s.source.key(20, 1), func(Chunk) {}) {
		t.Error("the reader's column was not prefetched")
	}
}

func TestBudgetOfTwoSlabsGoesWithoutPrefetch(t *testing.T) {
	s := newSeries(t, 40, 2)
	for level := range 30 {
		s.visit(nil, level, level+1, level, level+1)
	}
	s.expect(1, 2)
}

func TestReaderOfThreeLevelsWidensItsWindowAtTheSecondLookBack(t *testing.T) {
	s := newSeries(t, 100, 100)
	s.visit(nil, 0, 1)
	for level := 2; level < 100; level++ {
		s.visit(nil, level, level-1, level-2)
	}
	if got := s.cache.Stats().Decoded; got > 2*(100+2) {
		t.Errorf("%d loads for 100 slabs of 2", got)
	}
	s.expect(2, 4)
}

func TestAnyReadsLeaveTheAccountsRight(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		s := newSeries(t, 1+random.IntN(1<<random.IntN(8)), 4+random.IntN(40))
		processes, at := []*process{{}, {}, {}}, 0
		for range 300 {
			by := processes[random.IntN(len(processes))]
			by.dead = random.IntN(8) == 0
			at = s.slab(at + []int{0, 1, 1, 1, -1, -2, 2, 7, random.IntN(s.slabs)}[random.IntN(9)])
			touch := Touch{Reader: by, Slabs: nd.Range{Start: at, Stop: min(at+1+random.IntN(8)/6, s.slabs)}, Sampled: random.IntN(3) == 0}
			for slab := at; slab < touch.Slabs.Stop; slab++ {
				touch.Chunks = append(touch.Chunks, s.source.key(slab, random.IntN(2)))
			}
			closed := s.Unseen(by)
			move := s.Touch(touch)
			move.Apply()
			for _, slab := range move.Upcoming {
				if slab < 0 || slab >= s.slabs {
					t.Fatalf("slab %d of %d is upcoming", slab, s.slabs)
				}
			}
			read(t, s.cache, touch.Chunks[0])
			closed()
		}
		s.cache.Settle()
		var columns int64
		for _, k := range s.clocks {
			columns += int64(len(k.columns))
		}
		const charge = chunkSize + entryOverhead
		if c := s.cache; s.source.demand.footprint != columns*charge || c.charged != int64(c.recent.Len()+c.spare.Len())*charge || c.charged > c.Budget {
			t.Fatalf("%d bytes are counted for %d columns, and %d of %d for %d chunks", s.source.demand.footprint, columns, c.charged, c.Budget, c.recent.Len())
		}
	}
}

func TestAReaderOfOneLevelOrOfBoxesHereAndThereCausesNoOtherLoad(t *testing.T) {
	s := newSeries(t, 40, 100)
	s.columns = 6
	s.visit(nil, 30, 30)
	for slab := 5; slab < 11; slab++ {
		s.visitColumn(nil, slab, slab)
		s.visitColumn(nil, slab, slab)
	}
	if got := s.cache.Stats().Decoded; got != 12 {
		t.Errorf("%d loads for 12 chunks", got)
	}
}

func TestStationsOneAfterAnotherLoadExactlyTheirChunks(t *testing.T) {
	for _, slabs := range []int{1, 2, 3, 5, 60} {
		for _, backward := range []bool{false, true} {
			for _, processEach := range []bool{false, true} {
				s, by := newSeries(t, slabs, 400), &process{}
				s.columns = 100
				for _, column := range []int{7, 3, 7, 9, 3, 4, 5, 7} {
					if processEach {
						by.dead = true
						by = &process{}
					}
					for i := range slabs {
						if backward {
							i = slabs - 1 - i
						}
						s.visitColumn(by, i, column)
					}
				}
				if got := int(s.cache.Stats().Decoded); got != 5*slabs {
					t.Errorf("backward %t, a process each %t: %d loads for 5 columns of %d slabs", backward, processEach, got, slabs)
				}
			}
		}
	}
}

func TestProcessesWithColumnsOfTheirOwnAreEachPrefetchedFor(t *testing.T) {
	s, ranks := newSeries(t, 100, 400), []*process{{}, {}, {}}
	s.columns = 1 // So that no rank's chunks stay for a second station.
	for start := 0; start < 100; start += 10 {
		for column, rank := range ranks {
			for slab := start; slab < start+10; slab++ {
				if slab > 2 && !s.cache.Has(s.source.key(slab, column)) {
					t.Fatalf("slab %d was not prefetched for rank %d", slab, column)
				}
				s.visitColumn(rank, slab, column)
			}
		}
	}
	s.expect(1, 100)
}

// Threads take chunks in order, and get to them in another.
func TestThreadsThatOvertakeEachOtherLoadEachChunkOnce(t *testing.T) {
	for seed := range uint64(120) {
		const slabs, threads = 60, 10
		random, s := rand.New(rand.NewPCG(seed, 3)), newSeries(t, slabs, 1000)
		s.columns = []int{1, 2, 3, 9}[seed%4]
		var taken []int
		for next := 0; next < slabs*s.columns || len(taken) > 0; {
			for ; len(taken) < threads && next < slabs*s.columns; next++ {
				taken = append(taken, next)
			}
			i := min(random.IntN(len(taken)), random.IntN(len(taken)))
			s.visitColumn(nil, taken[i]/s.columns, taken[i]%s.columns)
			taken = slices.Delete(taken, i, i+1)
		}
		// The first thread to be late may find its slab gone.
		if int(s.cache.Stats().Decoded) > (slabs+1)*s.columns || s.most > maxDisorder+8 {
			t.Errorf("seed %d: %d loads of %d chunks, %d held", seed, s.cache.Stats().Decoded, slabs*s.columns, s.most)
		}
	}
}

func TestOnlyAProcessThatLagsWidensAWindow(t *testing.T) {
	for name, c := range map[string]struct {
		other        process
		unseen, read bool
		least, most  int
	}{
		"idle, with a file mapped":    {other: process{idle: true}, unseen: true, least: 3, most: 3},
		"idle, after one read":        {other: process{idle: true}, read: true, least: 3, most: 3},
		"at work on something else":   {least: 3, most: 3},
		"at work, with a file mapped": {unseen: true, least: 40, most: 40},
		"at work, after one read":     {read: true, least: 40, most: 40},
	} {
		t.Run(name, func(t *testing.T) {
			s, leader := newSeries(t, 40, 100), &process{}
			if c.unseen {
				defer s.Unseen(&c.other)()
			}
			if c.read {
				s.visit(&c.other, 0)
			}
			for slab := range 40 {
				s.visit(leader, slab)
			}
			if s.most < c.least || s.most > c.most {
				t.Errorf("held %d slabs, want %d to %d", s.most, c.least, c.most)
			}
		})
	}
}

func TestALaggardKeepsOnlyTheSlabsUpToItself(t *testing.T) {
	s, leader, laggard := newSeries(t, 100, 100), &process{}, &process{}
	s.visit(laggard, 0)
	s.visit(leader, 0, 1, 2, 3, 4)
	for slab := 5; slab < 100; slab++ {
		s.visit(leader, slab)
		s.visit(laggard, slab-4)
	}
	s.expect(1, 8)
}

// The loads of this test end only when the reader waits, as if they took long.
func TestAReaderThatWaitsGetsEveryCoreOrManyRequests(t *testing.T) {
	for _, distant := range []bool{false, true} {
		const slabs = 300
		s := newSeries(t, slabs, 400)
		s.cache.Distant = distant
		var mu sync.Mutex
		arrived, running, most := make(chan struct{}), 0, 0
		s.source.before = func(int, int) error {
			mu.Lock()
			running++
			most = max(most, running)
			wait := arrived
			mu.Unlock()
			<-wait
			return nil
		}
		arrive := func() {
			testenv.Eventually(t, "the loads have begun", func() bool {
				s.cache.mu.Lock()
				defer s.cache.mu.Unlock()
				mu.Lock()
				defer mu.Unlock()
				return int64(running)*chunkSize == s.source.Source.loads.weight
			})
			mu.Lock()
			defer mu.Unlock()
			close(arrived)
			arrived, running = make(chan struct{}), 0
		}
		waitsFor := func(key Key) (waits bool) {
			testenv.Eventually(t, "the reader has its chunk or waits", func() bool {
				s.cache.mu.Lock()
				defer s.cache.mu.Unlock()
				e := s.cache.find(key)
				waits = e == nil || e.state != ready
				return !waits || s.cache.waiting > 0
			})
			return waits
		}
		for slab := range slabs {
			key := s.source.key(slab, 0)
			s.Touch(Touch{Chunks: []Key{key}, Slabs: one(slab)}).Apply()
			var reader sync.WaitGroup
			reader.Go(func() { _ = s.cache.Use(t.Context(), key, func(Chunk) {}) })
			for waitsFor(key) {
				arrive()
			}
			reader.Wait()
		}
		arrive()
		if want := min(s.cache.maxBackground(), 64); most < want {
			t.Errorf("distant %t: %d loads ran at once, want %d", distant, most, want)
		}
		s.expect(1, slabs)
	}
}

func TestASecondPassOverADistantSeriesLoadsNothingWhileThereIsRoom(t *testing.T) {
	for _, c := range []struct{ slabs, read, mostLoads, mostHeld int }{{60, 60, 1, 60}, {1000, 10, 1, 12}, {1000, 1000, 2, 80}} {
		s := newSeries(t, c.slabs, 100)
		s.cache.Distant = true
		for pass := range 2 {
			for slab := range c.read {
				s.visit(nil, slab)
			}
			if pass == 0 && c.slabs > 100 && s.most > 100/8+3 {
				t.Errorf("%+v: the first pass held %d slabs", c, s.most)
			}
		}
		s.expect(c.mostLoads+c.read/1000, c.mostHeld)
	}
}

func TestADistantReaderOfManyLevelsAtOnceIsPrefetchedForAsFarAsItHasCome(t *testing.T) {
	s := newSeries(t, 40, 100)
	s.cache.Distant = true
	for _, slabs := range []nd.Range{{Stop: 4}, {Start: 4, Stop: 8}} {
		var keys []Key
		for slab := slabs.Start; slab < slabs.Stop; slab++ {
			keys = append(keys, s.source.key(slab, 0))
		}
		s.Touch(Touch{Chunks: keys, Slabs: slabs}).Apply()
		for _, key := range keys {
			read(t, s.cache, key)
		}
		s.cache.Settle()
	}
	if got := s.cache.Stats().Decoded; got != 8+7 {
		t.Errorf("%d loads, want the 8 that were read and 7 more", got)
	}
}

func TestADistantSeriesIsPrefetchedAsFarAsItsReaderWentInTheOneBefore(t *testing.T) {
	for _, same := range []bool{true, false} {
		s := newSeries(t, 60, 400)
		s.cache.Distant, s.columns = true, 1
		reader := &process{idle: true}
		s.visit(reader, nd.Runs{{Stop: 21}}.Indices()...)
		next := &series{T: t, source: newSource(), columns: 1}
		next.source.Time = s.source.Time
		next.Window = s.cache.NewWindow(&next.source.Source, s.WindowOptions)
		want := 2 + 20
		if !same {
			reader, want = &process{idle: true}, 2+1
		}
		next.visit(reader, 0, 1)
		if got := len(next.resident()); got != want {
			t.Errorf("with the same reader %v: %d slabs are resident, want %d", same, got, want)
		}
	}
}

func TestThreadsThatReadAPointInAnyOrderCauseNoSecondLoad(t *testing.T) {
	for seed := range uint64(400) {
		order := rand.New(rand.NewPCG(seed, 0)).Perm(4 + int(seed%6))
		s := newSeries(t, len(order), 100)
		for _, slab := range order {
			key := s.source.key(slab, 0)
			s.Touch(Touch{Chunks: []Key{key}, Slabs: one(slab), Share: 0.05}).Apply()
			read(t, s.cache, key)
			s.cache.Settle()
		}
		if got := s.source.mostLoads(); got > 1 {
			t.Errorf("in the order %v, a chunk was loaded %d times", order, got)
		}
	}
}

func TestReadAheadThatWaitsForADistantPrefetchDeepensIt(t *testing.T) {
	s := newSeries(t, 60, 400)
	s.cache.Distant, s.columns = true, 1
	arrives := make(chan struct{})
	s.source.before = func(slab, _ int) error {
		if slab == 6 {
			<-arrives
		}
		return nil
	}
	s.visit(nil, 0, 1, 2, 3, 4)
	s.Touch(Touch{Chunks: []Key{s.source.key(5, 0)}, Slabs: one(5)}).Apply()
	s.Hold([]Key{s.source.key(6, 0)})
	close(arrives)
	s.cache.Settle()
	s.visit(nil, 6)
	if !slices.Contains(s.resident(), 8) {
		t.Errorf("slabs %v are resident, without the second one ahead", s.resident())
	}
}
