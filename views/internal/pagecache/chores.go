package pagecache

import (
	"log"
	"sync"

	"github.com/halofs/halofs/internal/contain"
	"github.com/halofs/halofs/views/tree"
)

// chores runs functions in the background, one after another for each file. Calls into the
// kernel's page cache wait for that file's reads in progress, so no read may make them itself.
type chores struct {
	mu     sync.Mutex
	queues map[tree.Pages][]func() // the first of each is running
}

func (c *chores) add(file tree.Pages, chore func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queues[file] = append(c.queues[file], chore)
	if len(c.queues[file]) == 1 {
		go c.work(file, chore)
	}
}

func (c *chores) work(file tree.Pages, chore func()) {
	for ; chore != nil; chore = c.next(file) {
		if err := contain.Panics(func() error { chore(); return nil })(); err != nil {
			log.Print(err) // A lost chore costs only speed or page cache.
		}
	}
}

func (c *chores) next(file tree.Pages) func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	queue := c.queues[file]
	if len(queue) == 1 {
		delete(c.queues, file)
		return nil
	}
	queue[0] = nil
	c.queues[file] = queue[1:]
	return queue[1]
}
