// Package progress shows how far a sweep has come: as a bar on a terminal, and as plain lines elsewhere.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

const (
	barInterval  = 100 * time.Millisecond
	lineInterval = 10 * time.Second
	longestBar   = 40
)

// Meter shows one sweep. It is not safe for concurrent use.
type Meter struct {
	out          io.Writer
	columns      int // of the terminal; 0 for plain lines
	start, shown time.Time
	barIsOpen    bool
}

// New returns a meter that writes to out.
func New(out io.Writer) *Meter {
	m := &Meter{out: out, start: time.Now()}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		if m.columns, _, _ = term.GetSize(int(file.Fd())); m.columns <= 0 {
			m.columns = 80
		}
	}
	return m
}

// Update shows that done chunks of total are there, kept of them from an earlier run.
func (m *Meter) Update(done, kept, total int) { m.update(done, kept, total, time.Now()) }

func (m *Meter) update(done, kept, total int, now time.Time) {
	interval := lineInterval
	if m.columns > 0 {
		interval = barInterval
	}
	if done < total && now.Sub(m.shown) < interval || total == 0 {
		return
	}
	m.shown = now
	text := fmt.Sprintf("%d%% %d/%d chunks", 100*done/total, done, total)
	if rate := float64(done-kept) / now.Sub(m.start).Seconds(); done > kept {
		if rate < 1 {
			text += fmt.Sprintf(", %.1f/min", 60*rate)
		} else {
			text += fmt.Sprintf(", %.1f/s", rate)
		}
		if done < total {
			text += fmt.Sprintf(", %s left", time.Duration(float64(total-done)/rate+0.5)*time.Second)
		}
	}
	if m.columns == 0 {
		_, _ = fmt.Fprintln(m.out, text)
		return
	}
	if width := min(longestBar, m.columns-len(text)-4); width > 0 {
		full := width * done / total
		text = "[" + strings.Repeat("=", full) + strings.Repeat(" ", width-full) + "] " + text
	}
	_, _ = fmt.Fprintf(m.out, "\r%.*s\x1b[K", m.columns-1, text)
	m.barIsOpen = true
}

// Close ends the bar's line.
func (m *Meter) Close() {
	if m.barIsOpen {
		_, _ = fmt.Fprintln(m.out)
	}
}
