package socket

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/contain"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/views/space"
)

const (
	protocol    = 1
	memoryBytes = 32 << 20 // that each connection shares
	maxRequest  = 1 << 20
	// A connection remembers this many short requests, since particles ask the same at each step and JSON is slow to parse.
	keptRequests, shortRequest = 64, 256
)

// A connection is one client's turn of requests and replies.
type connection struct {
	stream
	server   *Server
	process  *process
	follower region.Follower
	ctx      context.Context
	cancel   context.CancelFunc
	memory   *Memory
	parsed   map[string]request
	shown    map[valuesKey]dataset.Values
}

// A request has the fields of every operation.
type request struct {
	Op       string
	Variable string
	Stored   bool
	Runs     [][][2]int // box
	Count    int        // points
	Lead     [][2]int   // points
	At       []*int64   // points
	Offset   int64      // box, part
	Plan     planRequest
	Tile     int
	Key      string
	Part     string
	Span     [2]int // split
	Pieces   int    // split
}

// A failure is the reply to a request that failed.
type failure struct {
	Error string `json:"error"`
	Kind  string `json:"kind"`
}

// A refusal is a request that cannot be answered however often it is made.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// An unknown is a refusal of a name.
type unknown struct{ error }

func describeFailure(err error) failure {
	kind := "read"
	switch {
	case errors.As(err, new(*region.IndexError)):
		kind = "index"
	case errors.As(err, new(unknown)):
		kind = "name"
	case errors.As(err, new(refusal)) || space.IsRefusal(err):
		kind = "request"
	}
	return failure{err.Error(), kind}
}

func (c *connection) serve() {
	if c.prepare() != nil {
		return
	}
	c.parsed, c.shown = map[string]request{}, map[valuesKey]dataset.Values{}
	replies := json.NewEncoder(c)
	var err error
	if c.memory, err = NewMemory(memoryBytes); err != nil {
		_ = replies.Encode(describeFailure(err))
		return
	}
	defer c.memory.Close()
	greeting := fmt.Appendf(nil, `{"protocol":%d,"memory":%d}`+"\n", protocol, memoryBytes)
	if unix.Sendmsg(c.fd, greeting, unix.UnixRights(int(c.memory.File.Fd())), nil, unix.MSG_NOSIGNAL) != nil {
		return
	}
	c.memory.File.Close()

	lines := bufio.NewScanner(c)
	lines.Buffer(nil, maxRequest)
	for lines.Scan() {
		var reply any
		err := contain.Panics(func() (err error) {
			reply, err = c.answer(lines.Bytes())
			return err
		})()
		if err != nil {
			reply = describeFailure(err)
		}
		if replies.Encode(reply) != nil {
			return
		}
	}
}

func (c *connection) parse(line []byte) (request, error) {
	if known, ok := c.parsed[string(line)]; ok {
		return known, nil
	}
	var r request
	err := json.Unmarshal(line, &r)
	if err == nil && len(line) <= shortRequest {
		if len(c.parsed) == keptRequests {
			clear(c.parsed)
		}
		c.parsed[string(line)] = r
	}
	return r, err
}

func (c *connection) answer(line []byte) (any, error) {
	r, err := c.parse(line)
	if err != nil {
		return nil, refusal{err}
	}
	switch r.Op {
	case "describe":
		return describe(c.server.Options), nil
	case "stats":
		return c.server.Stats(), nil
	case "find":
		v, err := c.variable(r)
		if err != nil {
			return nil, err
		}
		return map[string]string{"name": v.Name}, nil
	case "box":
		return c.box(r)
	case "points":
		return c.points(r)
	case "plan", "split", "tile", "part":
		return c.onPlan(r)
	}
	return nil, refuse("no operation is named %q", r.Op)
}
