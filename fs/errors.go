package fs

import (
	"errors"
	"fmt"
	"log"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/cespare/xxhash/v2"
	"github.com/hanwen/go-fuse/v2/fuse"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/halofs/halofs/views"
	"github.com/halofs/halofs/views/tree"
)

// fail picks the errno for an error. The reader sees only that number, so the cause is logged.
func (f *FileSystem) fail(path string, err error) fuse.Status {
	if errors.Is(err, errKilled) {
		return fuse.EINTR
	}
	if err != tree.ErrNoEntry { //nolint:errorlint // Only a wrapped one has a reason to give.
		f.failures.report(path, err)
	}
	switch {
	case errors.Is(err, tree.ErrNoEntry):
		return fuse.ENOENT
	case errors.Is(err, views.ErrChanged):
		return fuse.Status(syscall.ESTALE)
	}
	return fuse.EIO
}

// rememberedFailures bounds the log's memory. A failure is logged again only after that many others.
const rememberedFailures = 4096

// failureLog logs each distinct failure once, however often and through whichever file it is met.
type failureLog struct {
	log  *log.Logger
	seen *lru.Cache[uint64, struct{}]
}

func newFailureLog(logger *log.Logger) *failureLog {
	seen, _ := lru.New[uint64, struct{}](rememberedFailures) // It fails only for a size below 1.
	return &failureLog{logger, seen}
}

func (l *failureLog) isNew(message string) bool {
	key := xxhash.Sum64String(message)
	if _, seen := l.seen.Get(key); seen {
		return false
	}
	seen, _ := l.seen.ContainsOrAdd(key, struct{}{})
	return !seen
}

func (l *failureLog) report(path string, err error) {
	message := err.Error()
	if !l.isNew(message) {
		return
	}
	if path != "" {
		message = path[1:] + ": " + message
	}
	if strings.ContainsFunc(message, unicode.IsControl) { // Names come from readers and from metadata.
		message = strconv.Quote(message)
	}
	l.log.Print(message)
}

// panicked logs the stack of a recovered panic, and returns it as an error.
func (l *failureLog) panicked(value any) error {
	err := fmt.Errorf("internal error (panic): %v", value)
	if l.isNew(err.Error()) {
		l.log.Printf("%v\n%s", err, debug.Stack())
	}
	return err
}

// libraryLog takes go-fuse's own messages.
type libraryLog struct{ failures *failureLog }

func (l libraryLog) Write(line []byte) (int, error) {
	// The kernel tries optional operations such as poll once, and does without them.
	if message := strings.TrimSpace(string(line)); !strings.HasPrefix(message, "Unimplemented opcode") {
		l.failures.report("", errors.New("FUSE: "+message))
	}
	return len(line), nil
}
