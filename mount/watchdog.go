package mount

import (
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/halofs/halofs/mount/internal/readers"
)

// Each server has a second process, the watchdog, for what must be done after the server has
// gone, however it went: answer the requests that are left, and look after the readers of
// series.zarr until they end. This file is the server's side of it, and watch.go the other.

const watchdogName = "fuse-watchdog" // Not "halofs", so that killing the server by name spares it.

// The watchdog's descriptors. Other processes reach some through /proc.
const (
	serversDeviceFD = 3 + iota // Keeps the requests that the server has taken from being aborted at its death.
	ownDeviceFD
	folderFD // The folder beneath the mount.
	rootFD   // The mount itself while it has readers, which makes it busy.
	inboxFD  // A pipe of messages, each ending in a zero byte.
)

// assignment is the first message to a watchdog.
type assignment struct {
	Point        []byte // As text, JSON would alter a name that is not UTF-8.
	Major, Minor int
	Server       readers.Process
	Temporary    bool
	Private      bool // The mount is in a namespace of its own.
}

// question is each further message.
type question struct {
	Verb    verb
	Thread  uint32
	Folders map[uint64]depth `json:",omitempty"` // Sent once.
}

type verb int

const (
	ping verb = iota
	looksUp
	opensChunk
	opensMetadata
	leave
)

type answer struct {
	Refusal string // Why the thread gets the stand-in.
	Readers int
}

// watchdog is a server's line to its watchdog.
type watchdog struct {
	inherits bool // An earlier mount on the folder has left readers.
	log      *log.Logger

	mu          sync.Mutex // Held for a question and its answer.
	lifeline    *os.File
	answers     *os.File
	decoder     *json.Decoder
	folders     func() map[uint64]depth // nil once the watchdog has been asked anything
	closed      bool                    // The mount has been taken away without it.
	lost        bool
	lastRefusal string

	admitted sync.Map // The ids of the threads that were admitted a moment ago.
}

// startWatchdog does not wait for it to be ready, unless it has readers to take over.
// The watchdogs of servers that have the same caller, if any, look after each other's readers.
func startWatchdog(c connection, folder *os.File, job assignment, options Options, folders func() map[uint64]depth) (*watchdog, error) {
	var theirs []*os.File
	defer func() {
		for _, file := range theirs {
			file.Close()
		}
	}()
	w := &watchdog{log: options.Log, folders: folders}
	questions, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	theirs, w.lifeline = append(theirs, questions), lifeline
	answers, replies, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	theirs, w.answers, w.decoder = append(theirs, replies), answers, json.NewDecoder(answers)

	cmd := &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        []string{watchdogName, strconv.Itoa(options.Caller)},
		Env:         []string{"GOMAXPROCS=1", "PATH=" + os.Getenv("PATH")},
		Dir:         "/",
		Stdin:       questions,
		Stdout:      replies,
		ExtraFiles:  []*os.File{c.requests, c.standIn, folder, c.standIn, c.standIn}, // The last two keep their numbers free.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go cmd.Wait() //nolint:errcheck // It has nothing to report.
	if err := json.NewEncoder(lifeline).Encode(job); err != nil {
		return nil, err
	}
	if earlier, _ := folderAt(int(folder.Fd())).Readers(); len(earlier) > 0 {
		a, _ := w.ask(question{Verb: ping})
		w.inherits = a.Readers > 0
	}
	return w, nil
}

// stop tells the watchdog that the server has ended.
func (w *watchdog) stop() {
	w.lifeline.Close()
	w.answers.Close()
}

// ask reports false if the watchdog has gone. The caller holds the lock.
func (w *watchdog) ask(q question) (a answer, ok bool) {
	if w.folders != nil {
		q.Folders, w.folders = w.folders(), nil
	}
	_ = w.answers.SetReadDeadline(time.Now().Add(time.Minute)) // A pipe takes one.
	w.lost = w.lost || json.NewEncoder(w.lifeline).Encode(q) != nil || w.decoder.Decode(&a) != nil
	return a, !w.lost
}

// refuses asks whether a thread gets the stand-in.
func (w *watchdog) refuses(verb verb, thread uint32) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return true
	}
	wasLost := w.lost
	a, ok := w.ask(question{Verb: verb, Thread: thread})
	switch {
	case !ok && !wasLost:
		w.log.Printf("%s has gone, so readers of %s do not hold this mount: end them before you unmount", watchdogName, seriesName)
	case a.Refusal != "" && a.Refusal != w.lastRefusal:
		w.lastRefusal = a.Refusal
		w.log.Print(a.Refusal)
	}
	return a.Refusal != ""
}

func (w *watchdog) isOutdated(thread uint32) bool { return w.refuses(looksUp, thread) }

// admits reports whether a thread may read series.zarr. If so, its process holds the mount from now on.
func (w *watchdog) admits(thread uint32, metadata bool) bool {
	const remembered = time.Second // Too short for another process to get the thread's id.
	verb := opensMetadata
	if !metadata { // Else it may be a new program, after an exec.
		verb = opensChunk
		if _, recently := w.admitted.Load(thread); recently {
			return true
		}
	}
	if w.refuses(verb, thread) {
		return false
	}
	w.admitted.Store(thread, true)
	time.AfterFunc(remembered, func() { w.admitted.Delete(thread) })
	return true
}

// leave has the watchdog take the mount away, and reports whether it has readers to
// look after. If there has never been one it is not asked, since it may still be starting.
func (w *watchdog) leave() (hasReaders bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.folders != nil {
		w.closed = true
		return false
	}
	a, _ := w.ask(question{Verb: leave})
	return a.Readers > 0
}

func descriptorPath(pid, fd int) string {
	return "/proc/" + strconv.Itoa(pid) + "/fd/" + strconv.Itoa(fd)
}
