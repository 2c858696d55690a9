package series

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset/array"
)

// comparedAtOpening is how much of a large static variable is compared over all
// the files when a series is opened. The other files are compared when they are first read.
var comparedAtOpening = 256 << 20

// varying returns a member in which a static variable has other values than in the lead, or -1.
func (c *joiner) varying(ctx context.Context, lead *array.Array) (int, error) {
	// A small array is hashed whole, whether or not its file calls it a coordinate.
	small := len(lead.Dims) > 0 && bytesOf(lead) <= comparedInEveryFile
	odd, accepted := -1, map[uint64]bool{c.first().fingerprint: true}
	for i, e := range c.entries {
		if e == nil || e.role != alongTime && (!small && e.role != c.first().role || accepted[e.fingerprint]) {
			continue
		}
		own, err := c.members[i].array(ctx, c.name)
		if err == nil && e.places {
			accepted[e.fingerprint], err = sameButForRounding(ctx, lead, own)
		}
		if err != nil {
			return -1, err
		}
		if e.role == alongTime || !accepted[e.fingerprint] {
			odd = i
			break
		}
	}
	if odd < 0 && len(accepted) > 1 {
		c.notes = append(c.notes, roundingNote(c.name, c.members[c.lead]))
	}
	whole := comparedInEveryFile
	if e := c.first(); e.isDimension() && e.role == gridPart {
		whole = comparedAtMost
	}
	if odd >= 0 || bytesOf(lead) <= whole || len(c.members) == 1 {
		return odd, nil
	}
	want, err := wholeFingerprint(ctx, lead)
	if err != nil {
		return -1, err
	}
	expected := expectation{lead, want, c.members[c.lead].path, c.first().places}

	// The files are spread evenly, and include the middle one and the last.
	count := min(max(comparedAtOpening/bytesOf(lead)/2*2, 2), len(c.members))
	compared := map[int]bool{c.lead: true}
	differs, failures := make([]bool, len(c.members)), make([]error, len(c.members))
	var comparisons errgroup.Group // side by side, since each may wait for a server
	comparisons.SetLimit(min(1+comparedAtMost/bytesOf(lead), ActiveFiles/2))
	for n := 1; n <= count; n++ {
		if i := (n*len(c.members) - 1) / count; c.entries[i] != nil && !compared[i] {
			compared[i] = true
			comparisons.Go(func() error {
				same, err := expected.metBy(ctx, c.members[i])
				differs[i], failures[i] = err != nil || !same, err
				return nil
			})
		}
	}
	_ = comparisons.Wait()
	if i := slices.Index(differs, true); i >= 0 {
		return i, failures[i]
	}
	for i, m := range c.members {
		if c.entries[i] != nil && !compared[i] {
			m.statics.unchecked = append(m.statics.unchecked, expected)
		}
	}
	return -1, nil
}

// An expectation is that a file has a static variable as the series shows it.
type expectation struct {
	shown        *array.Array
	fingerprint  uint64
	shownFrom    string
	mayBeRounded bool
}

func (e expectation) metBy(ctx context.Context, m *member) (bool, error) {
	a, err := m.array(ctx, e.shown.Name)
	if err != nil {
		return false, err
	}
	got, err := wholeFingerprint(ctx, a)
	if err == nil && got != e.fingerprint && e.mayBeRounded {
		return sameButForRounding(ctx, e.shown, a)
	}
	return got == e.fingerprint, err
}

func roundingNote(name string, shownFrom *member) string {
	return fmt.Sprintf("%s differs between the files by rounding, and is shown as in %s", name, shownFrom.path)
}

// statics is what remains to be compared of one file.
type statics struct {
	mu        sync.Mutex
	unchecked []expectation
	mismatch  error
}

// checkStatics keeps a file's levels from being shown with another file's grid or mask.
func (m *member) checkStatics(ctx context.Context) error {
	s := m.statics
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(s.unchecked) > 0 && s.mismatch == nil; s.unchecked = s.unchecked[1:] {
		e := s.unchecked[0]
		if same, err := e.metBy(ctx, m); err != nil {
			return err
		} else if !same {
			s.mismatch = fmt.Errorf("%s: %s has other values than in %s: mount these files apart", m.path, e.shown.Name, e.shownFrom)
		}
	}
	return s.mismatch
}
