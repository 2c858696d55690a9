package fs

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/views/tree"
)

// turnBytes is how much of a file is read on one ticket. Under a crowd, the tiles that
// were opened first are then read to their ends while their chunks are still there.
const turnBytes = 16 << 20

// Read implements fuse.RawFileSystem. The kernel takes a short reply for the end
// of the file, so a read gives all that was asked for or fails.
func (f *FileSystem) Read(interrupt <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	file, offset := f.files.get(in.Fh), int64(in.Offset)
	r := replies.Get().(*reply)
	r.given, r.data = buffer, buffer[:min(max(file.size-offset, 0), int64(in.Size))]
	if len(r.data) == 0 {
		return r, fuse.OK
	}
	r.direct = in.ReadFlags&fuse.READ_LOCKOWNER != 0 // The kernel names no owner of locks when it reads for its page cache.
	start := time.Now()
	err := f.readIn(&f.quick, f.newRequest(interrupt, in.Pid), file, r, offset)
	if errors.Is(err, errStuck) {
		err = f.readIn(&f.slow, f.newRequest(interrupt, in.Pid), file, r, offset)
	}
	if err != nil {
		r.Done()
		if !errors.Is(err, errKilled) {
			f.count(file, 0, start, err)
		}
		return nil, f.fail(file.path, err)
	}
	f.count(file, len(r.data), start, nil)
	if !r.direct && file.counted && f.options.OnCached != nil {
		f.options.OnCached(file.pages, offset, int64(len(r.data)))
	}
	if r.parked || r.loan.Data != nil {
		return ownReply{r}, fuse.OK
	}
	return r, fuse.OK
}

func (f *FileSystem) count(file *openFile, bytes int, start time.Time, err error) {
	if file.counted && f.options.OnRead != nil {
		f.options.OnRead(bytes, time.Since(start), err)
	}
}

// leastSeat is what even a read of one page may take, to find its cells among tiny chunks.
const leastSeat = 128 << 10

// readIn fills a reply once a lane has room. A read that has to wait holds no memory meanwhile.
func (f *FileSystem) readIn(l *lane, request *request, file *openFile, r *reply, offset int64) (err error) {
	defer func() { err = request.finish(err) }()
	request.seat = seat{lane: l, bytes: max(len(r.data), leastSeat), ticket: f.ticket(file, len(r.data))}
	if !l.tryToEnter(request) {
		r.park()
		if err := l.enter(request); err != nil {
			return err
		}
		r.own = buffers.Get(len(r.data))
		r.data = r.own
	}
	defer l.leave(request)
	defer func() {
		if value := recover(); value != nil { // So that it counts as a failed read.
			err = f.failures.panicked(value)
		}
	}()
	return r.fill(request, file.Handle, offset)
}

// longRead is the size from which a direct read is worth saving a copy.
const longRead = 32 << 10

// fill borrows the reply's bytes if it can, and else copies them.
func (r *reply) fill(ctx context.Context, content tree.Content, offset int64) (err error) {
	if r.direct && len(r.data) >= longRead {
		if r.loan, err = tree.Lend(ctx, content, offset, len(r.data)); err != nil {
			return err
		}
	}
	if r.loan.Data != nil {
		r.data = r.loan.Data
		return nil
	}
	return content.ReadAt(ctx, r.data, offset)
}

func (f *FileSystem) ticket(file *openFile, bytes int) uint64 {
	if read := file.read.Add(int64(bytes)); read == int64(bytes) || read%turnBytes < int64(bytes) {
		file.ticket.Store(f.tickets.Add(1))
	}
	return file.ticket.Load()
}

// reply is fuse.ReadResultData without the allocation.
type reply struct {
	data   []byte // in given, own or loan
	direct bool
	loan   tree.Loan
	// go-fuse takes a buffer for every request before it calls Read. That of a read which has to wait is parked.
	given  []byte
	parked bool
	own    []byte
}

var replies = sync.Pool{New: func() any { return new(reply) }}

func (r *reply) park() {
	if r.own != nil {
		r.data = r.given[:len(r.data)]
		buffers.Put(r.own)
		r.own = nil
	}
	if !r.parked {
		r.parked = true
		memory.Park(r.given)
	}
}

func (r *reply) Bytes([]byte) ([]byte, fuse.Status) { return r.data, fuse.OK }

func (r *reply) Size() int { return len(r.data) }

func (r *reply) Done() {
	if r.loan.Data != nil {
		r.loan.Return()
	}
	if r.own != nil {
		buffers.Put(r.own)
	}
	if r.parked {
		memory.Unpark(r.given)
	}
	*r = reply{}
	replies.Put(r)
	yieldNowAndThen()
}

var lastYield atomic.Int64

// yieldNowAndThen takes a goroutine that answers requests through Go's scheduler, which it never meets otherwise. After
// 10 ms without that, the runtime takes it for stuck and checks on it every 20 µs, which costs a tenth of the server's time.
func yieldNowAndThen() {
	const interval = 250 * time.Microsecond
	if now := time.Now().UnixNano() / int64(interval); lastYield.Swap(now) != now {
		runtime.Gosched()
	}
}

// ownReply is a reply whose buffer is reused as soon as it is done. go-fuse calls Done
// before the kernel has taken the bytes, except for a result that has Slices.
type ownReply struct{ *reply }

func (r ownReply) Slices() ([][]byte, fuse.Status) { return [][]byte{r.data}, fuse.OK }
