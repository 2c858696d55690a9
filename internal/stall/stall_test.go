package stall_test

import (
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/halofs/halofs/internal/stall"
)

func TestProgressPutsOffTheStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var woken atomic.Bool
		timer := stall.Start(3*time.Second, func() { woken.Store(true) })
		defer timer.Stop()
		for _, want := range []bool{false, false, true} {
			time.Sleep(2 * time.Second)
			if woken.Load() != want {
				t.Errorf("woken: %v, want %v", woken.Load(), want)
			}
			if time.Now().Second() == 2 {
				timer.Progress()
			}
		}
	})
}

func TestRunOutlivesWorkThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if err := stall.Run(time.Second, func() error { return io.EOF }); !errors.Is(err, io.EOF) {
			t.Errorf("got %v, want the work's error", err)
		}
		hang := func() error {
			<-t.Context().Done()
			return nil
		}
		if err := stall.Run(time.Second, hang); !errors.Is(err, stall.Err) {
			t.Errorf("got %v, want a stall", err)
		}
	})
}
