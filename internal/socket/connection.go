package socket

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/internal/contain"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/views/space"
)

const (
	protocol    = 1
	memoryBytes = 32 << 20 // that each connection shares
	maxRequest  = 1 << 20
)

// A connection is one client's turn of requests and replies. Its thread waits in read(2),
// from which the kernel wakes it directly. Go's poller would take longer, most of all while every core decodes.
type connection struct {
	server   *Server
	fd       int
	process  *process
	follower region.Follower
	ctx      context.Context
	cancel   context.CancelFunc
	memory   *Memory
}

// A request has the fields of every operation.
type request struct {
	Op       string
	Variable string
	Stored   bool
	Runs     [][][2]int // box
	Count    int        // points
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
	if unix.SetNonblock(c.fd, false) != nil {
		return
	}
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

func (c *connection) answer(line []byte) (any, error) {
	var r request
	if err := json.Unmarshal(line, &r); err != nil {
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

func (c *connection) Read(p []byte) (int, error) {
	for {
		switch n, err := unix.Read(c.fd, p); {
		case n > 0:
			return n, nil
		case !errors.Is(err, unix.EINTR):
			return 0, io.EOF
		}
	}
}

func (c *connection) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n, err := unix.SendmsgN(c.fd, p[written:], nil, nil, unix.MSG_NOSIGNAL)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return written, err
		}
		written += n
	}
	return written, nil
}
