package timeview

import (
	"log"
	"sync"

	"github.com/halofs/halofs/internal/contain"
)

// chores runs functions in the background, one after another. Calls into the
// kernel's page cache wait for reads in progress, so no read may make them itself.
type chores struct {
	mu    sync.Mutex
	queue []func() // the first one is running
}

func (c *chores) add(chore func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queue = append(c.queue, chore); len(c.queue) == 1 {
		go c.work(chore)
	}
}

func (c *chores) work(chore func()) {
	for chore != nil {
		if err := contain.Panics(func() error { chore(); return nil })(); err != nil {
			log.Print(err) // A lost chore costs only speed or page cache.
		}
		c.mu.Lock()
		c.queue[0] = nil
		if c.queue, chore = c.queue[1:], nil; len(c.queue) > 0 {
			chore = c.queue[0]
		}
		c.mu.Unlock()
	}
}
