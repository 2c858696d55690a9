package memory

import (
	"os"
	"runtime/debug"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// parkStep is how far the parked bytes may drift from what the runtime has been told, since telling it stops the world.
const parkStep = 2 << 20

var parked struct {
	sync.Mutex
	bytes, told int64
}

// Park gives the pages of a buffer back to the system while its owner has to keep it, and loses its
// content. The runtime still counts them, so its limit rises by as much, or it would collect without end.
func Park(buffer []byte) {
	pages := wholePages(buffer)
	_ = unix.Madvise(pages, unix.MADV_DONTNEED) // A kernel that refuses costs only memory.
	addParked(len(pages))
}

// Unpark undoes what Park did to the runtime's limit.
func Unpark(buffer []byte) { addParked(-len(wholePages(buffer))) }

func wholePages(buffer []byte) []byte {
	size := os.Getpagesize()
	skip := min(int(-uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))%uintptr(size)), len(buffer))
	return buffer[skip:][:(len(buffer)-skip)/size*size]
}

func addParked(bytes int) {
	parked.Lock()
	defer parked.Unlock()
	parked.bytes += int64(bytes)
	change := parked.bytes - parked.told
	if max(change, -change) < parkStep {
		return
	}
	parked.told = parked.bytes
	if limit := debug.SetMemoryLimit(-1); limit < largest {
		debug.SetMemoryLimit(limit + change)
	}
}
