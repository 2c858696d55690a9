package socket

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

// newServer has one variable, n, whose cells count up from 0. Its chunk 0 waits for stuck to close, if that is set.
func newServer(t *testing.T, chunks nd.Grid, budget int64, stuck chan struct{}) *Server {
	cells := make([]int32, nd.Cells(chunks.Shape()))
	for i := range cells {
		cells[i] = int32(i)
	}
	n := array.FromCells("n", []string{"y", "time", "x"}, array.Int32, chunks, nil, array.BytesOf(cells))
	read := n.ReadChunk
	n.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		if stuck != nil && slices.Max(index) == 0 {
			<-stuck
		}
		return read(ctx, index, dst)
	}
	ds := testenv.Must(dataset.New(t.Context(), "test", array.OneGroup(nil, n), dataset.Options{TimeDim: "time"}))
	reader := testenv.Must(region.New(ds, budget))
	server := testenv.Must(Listen(Options{Dataset: ds, Reader: reader, Stats: func() any { return reader.Cache().Stats() }, CountRead: func(int, error) {}}))
	t.Cleanup(reader.Cache().Close)
	t.Cleanup(server.Close)
	return server
}

var smallChunks = nd.RegularGrid([]int{6, 5, 8}, []int{4, 2, 3})

type client struct {
	*net.UnixConn
	replies *bufio.Reader
	file    int
	memory  []byte
}

func dial(t *testing.T, s *Server) client {
	conn := testenv.Must(net.DialUnix("unix", nil, &net.UnixAddr{Name: "@" + s.Address}))
	conn.SetDeadline(time.Now().Add(time.Minute))
	control := make([]byte, unix.CmsgSpace(4))
	_, _, _, _, err := conn.ReadMsgUnix(make([]byte, 100), control)
	testenv.Check(t, err)
	file := testenv.Must(unix.ParseUnixRights(&testenv.Must(unix.ParseSocketControlMessage(control))[0]))[0]
	memory := testenv.Must(unix.Mmap(file, 0, memoryBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))
	t.Cleanup(func() { conn.Close(); unix.Munmap(memory); unix.Close(file) })
	return client{conn, bufio.NewReader(conn), file, memory}
}

func (c client) ask(request string) string {
	fmt.Fprintln(c, request)
	return testenv.Must(c.replies.ReadString('\n'))
}

func (c client) wantLastCell(t *testing.T) {
	t.Helper()
	reply := c.ask(`{"op": "box", "variable": "n", "runs": [[[5, 6]], [[4, 5]], [[7, 8]]]}`)
	if got := array.As[int32](c.memory)[0]; reply != `{"bytes":4}`+"\n" || got != 6*5*8-1 {
		t.Errorf("got %s and the cell %d", reply, got)
	}
}

func TestPointsOnAnyChunksUnderAnyBudget(t *testing.T) {
	shape := []int{40, 60, 50}
	for name, test := range map[string]struct {
		chunks nd.Grid
		budget int64
	}{
		"tiny chunks":     {nd.RegularGrid(shape, []int{1, 1, 3}), 1 << 20},
		"uneven chunks":   {nd.Grid{nd.Irregular([]int{3, 30, 7}), nd.Irregular([]int{1, 50, 9}), nd.Regular(50, 50)}, 1 << 30},
		"parts of chunks": {nd.RegularGrid(shape, []int{7, 60, 11}), 100 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			c, random := dial(t, newServer(t, test.chunks, test.budget, nil)), rand.New(rand.NewPCG(1, 2))
			for level := range shape[1] - 1 {
				count := random.IntN(1000)
				if level == 9 {
					count = 70_000 // Several cores share these.
				}
				y, x := random.IntN(shape[0]-1), random.IntN(shape[2]-1)
				lead := [][2]int{{y, y + 2}, {level, level + 2}, {x, x + 1}}[:level%4]
				listed := len(shape) - len(lead)
				lists, points := array.As[int64](c.memory[memoryBytes-8*listed*count:]), make([][]int, count)
				for i := range points {
					points[i] = []int{random.IntN(shape[0]), level + random.IntN(2), random.IntN(shape[2])}
					for d := len(lead); d < len(shape); d++ {
						lists[(d-len(lead))*count+i] = int64(points[i][d] - random.IntN(2)*shape[d])
					}
				}
				var box nd.Box
				for _, run := range lead {
					box = append(box, nd.Range{Start: run[0], Stop: run[1]})
				}
				var want []int32
				for index := range box.Indices() {
					for _, point := range points {
						copy(point, index)
						want = append(want, int32(nd.Ravel(point, shape)))
					}
				}
				request := request{Op: "points", Variable: "n", Lead: lead, At: make([]*int64, listed), Count: count}
				reply := c.ask(string(testenv.Must(json.Marshal(request))))
				if !slices.Equal(array.As[int32](c.memory)[:len(want)], want) {
					t.Fatalf("wrong cells at level %d: %s", level, reply)
				}
			}
		})
	}
}

func TestNonsenseIsRefusedAndTheConnectionGoesOn(t *testing.T) {
	c := dial(t, newServer(t, smallChunks, 1<<20, nil))
	const all, huge = `"runs": [[[0, 6]], [[0, 5]], [[0, 8]]]`, "9223372036854775807"
	many := "[" + strings.Repeat("[0, 1], ", 100) + "[0, 1]]"
	array.As[int64](c.memory)[memoryBytes/8-1] = -9
	requests := []string{"", "\x00\xff", "[]", "{}", `{"op": 1}`, `{"op": "box", "variable": "m"}`}
	for _, fields := range []string{
		`"op": "box"`,
		`"op": "box", "runs": [[], [], []]`,
		`"op": "box", "runs": [[[0, 7]], [[0, 1]], [[0, 1]]]`,
		`"op": "box", "runs": [[[-1, 1]], [[0, 1]], [[0, 1]]]`,
		`"op": "box", "runs": [[[3, 1]], [[0, 1]], [[0, ` + huge + `]]]`,
		`"op": "box", "runs": [` + many + `,` + many + `,` + many + `]`,
		`"op": "box", "offset": -4, ` + all,
		`"op": "box", "offset": 3, ` + all,
		`"op": "box", "offset": 964, ` + all,
		`"op": "points", "count": 1`,
		`"op": "points", "at": [0, 5, 0], "count": 1`,
		`"op": "points", "at": [0, 0, null], "count": 1`,
		`"op": "points", "at": [0, 0, null], "count": -1`,
		`"op": "points", "at": [0, 0, 0], "count": ` + huge,
		`"op": "points", "lead": [[0, 7]], "at": [0, 0], "count": 1`,
		`"op": "points", "lead": [[2, 2]], "at": [0, 0], "count": 1`,
		`"op": "points", "lead": [[0, 6], [0, 5]], "at": [0], "count": 200000`,
		`"op": "plan", "plan": {"halo": ` + huge + `}`,
		`"op": "plan", "plan": {"chunks": {"x": 0}}`,
		`"op": "plan", "plan": {"connectivity": "none"}`,
		`"op": "split", "span": [0, 99], "pieces": 2`,
		`"op": "split", "span": [0, 2]`,
		`"op": "tile", "tile": -1`,
		`"op": "part", "tile": 18, "part": "values"`,
		`"op": "part", "part": "lon"`,
	} {
		requests = append(requests, `{"variable": "n", `+fields+`}`)
	}
	for _, request := range requests {
		var reply failure
		if text := c.ask(request); json.Unmarshal([]byte(text), &reply) != nil || reply.Error == "" || reply.Kind == "read" {
			t.Errorf("%.100s got %s", request, text)
		}
	}
	if slices.Max(c.memory[:1000]) != 0 {
		t.Error("a refused request has filled the memory")
	}
	if unix.Ftruncate(c.file, 0) == nil {
		t.Error("a client can shrink the memory")
	}
	c.wantLastCell(t)
}

func TestClientsThatStallHoldNoChunk(t *testing.T) {
	server := newServer(t, smallChunks, 700, nil) // One chunk fits.
	halfway, deaf, endless := dial(t, server), dial(t, server), dial(t, server)
	fmt.Fprint(halfway, `{"op": "box", `)
	deaf.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
	for err := error(nil); err == nil; {
		_, err = fmt.Fprintln(deaf, `{"op": "box", "variable": "n", "runs": [[[0, 1]], [[0, 1]], [[0, 8]]]}`)
	}
	if _, err := endless.Write(make([]byte, 4*maxRequest)); err == nil || os.IsTimeout(err) {
		t.Errorf("a line with no end got %v", err)
	}
	dial(t, server).wantLastCell(t)
}

func TestTheServerEndsWithItsLastClientEvenIfThatWaitsForAChunk(t *testing.T) {
	stuck := make(chan struct{})
	defer close(stuck)
	server := newServer(t, smallChunks, 1<<20, stuck)
	waiting, other := dial(t, server), dial(t, server)
	fmt.Fprintln(waiting, `{"op": "points", "variable": "n", "at": [0, 0, 0], "count": 1}`)
	testenv.Eventually(t, "the client waits", func() bool { return server.Reader.Cache().Stats().Misses > 0 })
	closed := make(chan struct{})
	go func() {
		server.CloseWhenUnused()
		close(closed)
	}()
	waiting.Close()
	other.wantLastCell(t)
	other.Close()
	select {
	case <-closed:
	case <-time.After(30 * time.Second):
		t.Error("the server is still open")
	}
}

func TestAnotherUserGetsNothing(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as another user")
	}
	server := newServer(t, smallChunks, 1<<20, nil)
	const script = `use Socket; socket(S, AF_UNIX, SOCK_STREAM, 0); connect(S, pack("S", AF_UNIX) . "\0$ARGV[0]") or die $!; print scalar <S>`
	for user, greeted := range map[uint32]bool{0: true, 65534: false} {
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "perl"), "-e", script, server.Address)
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
		if got, err := cmd.CombinedOutput(); err != nil || len(got) > 0 != greeted {
			t.Errorf("user %d got %q, %v", user, got, err)
		}
	}
}
