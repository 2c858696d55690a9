package cache

import (
	"maps"
	"time"
)

// This file decides what a window keeps behind a clock for other processes that lag.

const (
	// A clock holds up to slackBytes behind it, over all variables, and between minSlack and maxSlack slabs.
	slackBytes = 256 << 20
	minSlack   = 2
	maxSlack   = 256
	// A process is at work for busyFor after it has moved, or has used the processor for
	// busyCPU and a hundredth of the time. Some programs close their files at every level.
	busyFor = time.Second
	busyCPU = 500 * time.Microsecond
)

// Reader is a process that reads. Values for one process are equal; nil is an unknown one.
type Reader interface {
	Alive() bool
	// CPUTime is how long its threads have run.
	CPUTime() time.Duration
}

// A trace is what a window knows of one process.
type trace struct {
	slab, column int // of its last read
	tick         int // the window's at that read, or never

	unseen int // open files through which it may read unseen
	closed time.Time

	cpu       time.Duration
	sampled   time.Time
	busyUntil time.Time
}

// Unseen records that a process has opened a file whose reads may not all reach the window, and returns the
// function to call when it closes the file. Such a process may follow behind a clock with no sign but that it is at work.
func (w *Window) Unseen(reader Reader) (closed func()) {
	if reader == nil {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.traceOf(reader)
	t.unseen++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		t.unseen--
		t.closed = time.Now()
	}
}

func (w *Window) traceOf(reader Reader) *trace {
	t := w.traces[reader]
	if t == nil {
		if len(w.traces) >= 2*w.livingTraces {
			maps.DeleteFunc(w.traces, func(other Reader, t *trace) bool { return t.unseen == 0 && !other.Alive() })
			w.livingTraces = len(w.traces)
		}
		t = &trace{tick: never}
		w.traces[reader] = t
	}
	return t
}

func (w *Window) trace(touch Touch) {
	if touch.Reader == nil {
		return
	}
	t := w.traceOf(touch.Reader)
	if t.tick != never && t.slab != touch.Slabs.Start && len(w.traces) > 1 {
		t.busyUntil = time.Now().Add(busyFor)
	}
	t.slab, t.column, t.tick = touch.Slabs.Start, touch.Chunks[0].Column, w.tick
}

// busy tells a process that lags from one that is idle.
func (t *trace) busy(reader Reader, now time.Time) bool {
	if t.busyUntil.Sub(now) > busyFor/2 {
		return true
	}
	cpu, elapsed := reader.CPUTime(), now.Sub(t.sampled)
	worked := !t.sampled.IsZero() && cpu-t.cpu > max(busyCPU, elapsed/100)
	if worked {
		t.busyUntil = now.Add(busyFor)
	}
	if worked || elapsed > busyFor {
		t.cpu, t.sampled = cpu, now
	}
	return now.Before(t.busyUntil)
}

// allowForLag sets each clock's slack, given the bytes in one slab of all footprints.
func (w *Window) allowForLag(slabBytes int64) {
	affordable := w.cache.Budget*3/4/slabBytes - int64(2+w.Ahead)
	limit := int(max(min(max(slackBytes/slabBytes, minSlack), maxSlack, affordable), 0))
	for _, k := range w.clocks {
		k.slack = 0
	}
	now := time.Now()
	for reader, t := range w.traces {
		if len(w.traces) == 1 || !t.busy(reader, now) {
			continue
		}
		unseen, alive := t.unseen > 0 || now.Sub(t.closed) < busyFor, false
		for _, k := range w.clocks {
			lag := w.lag(k, t, unseen, limit)
			if reader != k.reader && lag > k.slack && (alive || reader.Alive()) {
				k.slack, alive = lag, true
			}
		}
	}
}

// lag is how many slabs to hold behind a clock for another process.
func (w *Window) lag(k *clock, t *trace, unseen bool, limit int) int {
	behind := (w.slab(k.back) - t.slab) * k.forward()
	if k.looped && behind < -maxStep {
		behind += w.source.Time.Count()
	}
	near := t.tick != never && -maxStep <= behind && behind <= limit
	switch {
	case unseen && (near || w.tick-t.tick > 4*len(w.clocks)):
		return limit
	case near && k.has(t.column):
		return min(behind+1, limit) // It may read a bracket too.
	}
	return 0
}
