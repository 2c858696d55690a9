package bytelru_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/halofs/halofs/internal/bytelru"
	"github.com/halofs/halofs/internal/contain"
)

func newCache() *bytelru.Cache[int, string] {
	return bytelru.New[int](6, func(value string) int { return len(value) })
}

func TestTheOldestGoesAndTheNewestStays(t *testing.T) {
	c := newCache()
	c.Add(1, "aaa")
	c.Add(2, "bbb")
	if kept := c.Add(1, "other"); kept != "aaa" {
		t.Errorf("a second value replaced the first: %q", kept)
	}
	c.Add(3, "c")
	if _, kept := c.Get(2); kept {
		t.Error("the value used longest ago was kept")
	}
	c.Add(4, "past the limit")
	if values, bytes := c.Size(); values != 1 || bytes != 14 {
		t.Errorf("%d values of %d bytes, want only the newest", values, bytes)
	}
	if c.RemoveIf(4, func(string) bool { return false }) || !c.RemoveIf(4, func(string) bool { return true }) {
		t.Error("RemoveIf does not follow its condition")
	}
	if values, bytes := c.Size(); values != 0 || bytes != 0 {
		t.Errorf("%d values of %d bytes are left", values, bytes)
	}
}

func TestALoadIsSharedUnlessItsCallerGivesUp(t *testing.T) {
	failure := errors.New("failure")
	for name, test := range map[string]struct {
		first     func() (string, error)
		want      string
		wantErr   error
		wantValue bool
	}{
		"success":   {func() (string, error) { return "first", nil }, "first", nil, true},
		"failure":   {func() (string, error) { return "", failure }, "", failure, false},
		"cancelled": {func() (string, error) { return "", context.Canceled }, "second", nil, true},
		"panic":     {func() (string, error) { panic("in a load") }, "second", nil, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, joined := newCache(), make(chan struct{})
			go contain.Panics(func() error {
				_, err := c.Load(1, func() (string, error) {
					<-joined
					return test.first()
				})
				return err
			})()
			synctest.Wait()
			go func() {
				synctest.Wait()
				close(joined)
			}()
			got, err := c.Load(1, func() (string, error) { return "second", nil })
			if _, kept := c.Get(1); got != test.want || !errors.Is(err, test.wantErr) || kept != test.wantValue {
				t.Errorf("%s: got %q, %v; kept: %v", name, got, err, kept)
			}
		})
	}
}
