package cache

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/nd"
)

type process struct{ dead bool }

func (p *process) Alive() bool { return !p.dead }

// series is a window on a source with two columns, and the most slabs that it ever held.
type series struct {
	*testing.T
	*Window
	source  *fakeSource
	readers Readers
	most    int
}

func newSeries(t *testing.T, slabs, budgetSlabs int) *series {
	s := &series{T: t, source: newSource()}
	s.Window = newCache(t, 2*budgetSlabs).NewWindow(&s.source.Source, WindowOptions{Slabs: slabs, Ahead: 1, Readers: &s.readers})
	return s
}

func (s *series) visit(by Reader, slabs ...int) {
	for _, slab := range slabs {
		s.visitColumn(by, slab, 0)
		s.visitColumn(by, slab, 1)
	}
}

func (s *series) visitColumn(by Reader, slab, column int) {
	key := s.source.key(slab, column)
	s.Touch(Touch{Reader: by, Chunks: []Key{key}, Slabs: nd.Range{Start: slab, Stop: slab + 1}})
	read(s.T, s.cache, key)
	s.cache.Settle()
	s.most = max(s.most, len(s.resident()))
}

func (s *series) resident() []int { return s.cache.ResidentSlabs()[&s.source.Source] }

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
		defer s.readers.Open(rank)()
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
	if !s.cache.Peek(s.source.key(20, 1), func([]byte) {}) {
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

func TestReadAheadIsNoMove(t *testing.T) {
	s := newSeries(t, 40, 100)
	s.visit(nil, 4, 5)
	s.Touch(Touch{Chunks: []Key{s.source.key(6, 0)}, Slabs: nd.Range{Start: 6, Stop: 7}, Doubtful: true})
	s.cache.Settle()
	s.expectResident(4, 5, 6)
}

func TestReadAheadFromTheNextSlabIsNoStride(t *testing.T) {
	for _, step := range []int{1, -1} {
		s := newSeries(t, 40, 100)
		s.visit(nil, 20-2*step, 20-step, 20)
		beyond := 20 + 2*step
		s.Touch(Touch{Chunks: []Key{s.source.key(beyond, 0)}, Slabs: nd.Range{Start: beyond, Stop: beyond + 1}, Doubtful: true})
		for level := 1; level < 10; level++ {
			s.visit(nil, 20+level*step)
		}
		s.expect(1, 3)
	}
}

func TestLateReadAheadLeavesTheWindowAsItWas(t *testing.T) {
	s := newSeries(t, 100, 100)
	for level := 2; level < 90; level++ {
		s.visit(nil, level-1, level)
		s.expectResident(level-1, level, level+1)
		if level%20 == 0 {
			late := Touch{Chunks: []Key{s.source.key(level-2, 0)}, Slabs: nd.Range{Start: level - 2, Stop: level - 1}}
			if s.Touch(late).Moved {
				t.Errorf("a read of slab %d moved the clock at %d", level-2, level)
			}
			s.visit(nil, level-2)
		}
	}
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
			at = s.slab(at + []int{0, 1, 1, 1, -1, -2, 2, 7, random.IntN(s.Slabs)}[random.IntN(9)])
			touch := Touch{Reader: by, Slabs: nd.Range{Start: at, Stop: min(at+1+random.IntN(8)/6, s.Slabs)}, Doubtful: random.IntN(3) == 0}
			for slab := at; slab < touch.Slabs.Stop; slab++ {
				touch.Chunks = append(touch.Chunks, s.source.key(slab, random.IntN(2)))
			}
			closed := s.readers.Open(by)
			for _, slab := range s.Touch(touch).Upcoming {
				if slab < 0 || slab >= s.Slabs {
					t.Fatalf("slab %d of %d is upcoming", slab, s.Slabs)
				}
			}
			read(t, s.cache, touch.Chunks[0])
			closed()
		}
		s.cache.Settle()
		var columns int64
		for _, k := range s.clocks {
			columns += int64(len(k.footprint))
		}
		const charge = chunkSize + entryOverhead
		if c := s.cache; c.footprintBytes != columns*charge || c.charged != int64(c.recent.Len())*charge || c.charged > c.Budget {
			t.Fatalf("%d bytes are counted for %d columns, and %d of %d for %d chunks", c.footprintBytes, columns, c.charged, c.Budget, c.recent.Len())
		}
	}
}

func TestADistantWindowReachesFurtherOnlyAfterAWait(t *testing.T) {
	s := newSeries(t, 40, 100)
	s.cache.Distant = true
	s.visit(nil, 0, 1, 2, 3)
	before := len(s.resident())
	s.visit(nil, 4, 5, 6)
	if got := len(s.resident()); got != before {
		t.Fatalf("holds %d slabs, and held %d, though every prefetch came in time", got, before)
	}

	// The next move prefetches a slab that is needed at once, as by a page that two slabs share.
	slow, arrive := slices.Max(s.resident())+1, make(chan struct{})
	s.source.before = func(slab, _ int) error {
		if slab == slow {
			<-arrive
		}
		return nil
	}
	s.Touch(Touch{Chunks: []Key{s.source.key(7, 0)}, Slabs: nd.Range{Start: 7, Stop: 8}})
	s.Touch(Touch{Chunks: []Key{s.source.key(7, 0), s.source.key(slow, 0)}, Slabs: nd.Range{Start: 7, Stop: 8}})
	close(arrive)
	s.cache.Settle()
	s.visit(nil, 8, 9, 10)
	if got := len(s.resident()); got != before+1 {
		t.Errorf("holds %d slabs after one wait, want %d", got, before+1)
	}
}
