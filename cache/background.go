package cache

// maxQueued bounds the loads that wait in each queue, whose entries are not charged to the budget.
func (c *Cache) maxQueued() int { return int(min(max(c.Budget/(4*entryOverhead), 1<<10), 1<<15)) }

// Expect starts loading chunks that the caller is about to use one by one, so
// that they decode in parallel. It takes as many as a quarter of the budget
// holds, and returns how many that is: at least one.
func (c *Cache) Expect(keys []Key) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := c.Budget / 4
	for i, key := range keys {
		e := c.find(key)
		switch {
		case e == nil:
			size := key.Source.Size(key.Slab, key.Column)
			if room -= key.Source.Need(size); i > 0 && room < 0 {
				return i
			}
			if i > 0 && len(c.urgent) < c.maxQueued() {
				c.enqueue(&c.urgent, c.insert(key, size))
			}
		case e.state == ready:
			c.recent.Get(e) // Or loading its siblings might evict it.
		case e.state == queued && i > 0 && len(c.urgent) < c.maxQueued():
			c.enqueue(&c.urgent, e)
		}
	}
	return len(keys)
}

// Prefetch loads chunks in the background, in order, as far as they fit without evicting any.
func (c *Cache) Prefetch(keys ...Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		if c.find(key) == nil && len(c.ahead) < c.maxQueued() {
			c.enqueue(&c.ahead, c.insert(key, key.Source.Size(key.Slab, key.Column)))
		}
	}
}

func (c *Cache) enqueue(q *queue, e *entry) {
	*q = append(*q, e)
	if c.workers < c.maxWorkers() && c.ctx.Err() == nil {
		c.workers++
		go c.work()
	}
}

// work runs queued loads until there are none.
func (c *Cache) work() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.urgent)+len(c.ahead) > 0 {
		q := &c.urgent
		if len(*q) == 0 {
			q = &c.ahead
		}
		e := (*q)[0]
		switch {
		case e.state != queued || e.claimed || e.removed:
			q.pop()
		case c.starved > 0 || !c.mayStart(e):
			c.changed.Wait()
		case c.charged+e.need() <= c.Budget || q == &c.urgent && c.makeRoom(e.need()):
			q.pop()
			c.begin(e)
			c.load(e)
		default:
			q.pop()
			c.remove(e)
		}
	}
	c.workers--
	c.changed.Broadcast()
}

// Settle waits until nothing is loading in the background.
func (c *Cache) Settle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.workers > 0 {
		c.changed.Wait()
	}
}

type queue []*entry

func (q *queue) pop() {
	(*q)[0] = nil
	*q = (*q)[1:]
}
