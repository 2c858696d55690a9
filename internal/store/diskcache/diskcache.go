// Package diskcache keeps what was fetched from servers in a folder that any number of processes share.
//
// An entry is the answer to one request, with the object's version. It is served only to a caller that
// knows, or has just been told by the server, that this is the version or that there is only one.
// Nothing here is synced or trusted: whatever is missing, torn or damaged is fetched again.
// docs/remote.md describes the files.
package diskcache

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
)

// formatVersion is in the folder's name. It must change with the files, and with how a version or an id is derived.
const formatVersion = 1

// Cache is safe for concurrent use.
type Cache struct {
	root  *os.Root
	limit int64

	mu     sync.Mutex // is held with the lock on the usage file, and guards resume
	resume time.Time  // when to write again, after a failure
}

// Open uses a folder of this user's own in dir, and makes both if need be. It gives nil if the disk is too full for that.
func Open(dir string, limit int64) (*Cache, error) {
	name := filepath.Join(dir, fmt.Sprintf("halofs-v%d-%d", formatVersion, os.Geteuid()))
	if err := os.MkdirAll(name, 0o700); isFull(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	c := &Cache{root: root, limit: limit}
	if err := c.check(name); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return c, nil
}

// check refuses a folder in which another user could read or plant entries, and one that processes could not share.
func (c *Cache) check(name string) error {
	opened, err := c.root.Stat(".")
	if err != nil {
		return err
	}
	named, err := os.Lstat(name)
	if err != nil || !os.SameFile(named, opened) || int(opened.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || opened.Mode()&0o077 != 0 {
		return fmt.Errorf("%s must be a folder of your own with the mode 700, and no link", name)
	}
	usage, err := c.lock(time.Now())
	if err == nil {
		return usage.Close()
	} else if isFull(err) || errors.Is(err, syscall.EWOULDBLOCK) {
		return nil
	}
	return fmt.Errorf("%s cannot be written to and locked, so choose a folder on a local disk: %w", name, err)
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Fetch reads part of one object. It leaves Request.Into to its caller.
type Fetch func(store.Request) (store.Object, error)

// Around puts the cache before fetch. name tells the object from all others.
func (c *Cache) Around(name string, fetch Fetch) Fetch {
	return func(r store.Request) (store.Object, error) {
		if r.IsEmpty() {
			return fetch(r)
		}
		id := idOf(name, r)
		if object, found, err := c.serve(id, r, fetch); found || err != nil {
			return object, err
		}
		object, err := fetch(r)
		if err == nil && isIdentified(object.Info) {
			c.keep(id, object)
		}
		return object, err
	}
}

// isIdentified is false if the same version could come with other bytes: where it is no more than a size, where
// another write may follow within the second that it is dated from, or where an answer could be cut short unseen.
func isIdentified(info store.Info) bool {
	return info.Size >= 0 && (info.ETag != "" || !info.Written.IsZero()) && !(info.Backdatable && info.Written.Equal(info.Answered))
}

// An id names an entry, and shows nothing of its URL.
type id [16]byte

func idOf(name string, r store.Request) id {
	if r.Whole {
		r.Offset, r.Length = 0, -1
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", r.Offset, r.Length, name))
	return id(sum[:])
}

func (i id) path() string { return fmt.Sprintf("%s/%x", shardName(int(i[0])), i[1:]) }

// An entry's file is a header and the bytes.
type header struct {
	Content  uint64
	Status   uint32
	Checksum uint64 // of the id, the fields above and the bytes
}

const headerBytes = 20

func (h header) sum(i id, data []byte) uint64 {
	h.Checksum = 0
	fields, _ := binary.Append(i[:], binary.LittleEndian, h)
	digest := xxhash.New()
	_, _ = digest.Write(fields)
	_, _ = digest.Write(data)
	return digest.Sum64()
}

// serve answers from an entry, if there is a sound one of the right version. Its errors are those of fetch.
func (c *Cache) serve(i id, r store.Request, fetch Fetch) (object store.Object, found bool, err error) {
	file, h, length := c.openEntry(i)
	if file == nil {
		return object, false, nil
	}
	defer file.Close()
	if length > r.Length || length < r.Length && !r.Whole {
		return object, false, nil
	}
	if r.Immutable {
		object.Version = store.Version{Content: h.Content, Status: h.Status}
	} else if r.Want != nil {
		object.Info = *r.Want
	} else if object, err = fetch(store.Request{}); errors.Is(err, store.ErrTruncated) {
		return object, false, nil // It is now empty.
	} else if err != nil {
		return object, false, err
	}
	if !object.Version.Same(store.Version{Content: h.Content, Status: h.Status}) {
		return store.Object{}, false, nil
	}
	object.Data = buffers.Borrow(int(length))
	if _, err := io.ReadFull(file, object.Data); err != nil || h.sum(i, object.Data) != h.Checksum {
		buffers.Put(object.Data)
		return store.Object{}, false, nil
	}
	_ = c.root.Chtimes(i.path(), time.Time{}, time.Now()) // Entries are evicted in the order of this time.
	return object, true, nil
}

// openEntry gives a nil file if there is none with a header and some bytes.
func (c *Cache) openEntry(i id) (file *os.File, h header, length int64) {
	file, err := c.root.OpenFile(i.path(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, h, 0
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() <= headerBytes || binary.Read(file, binary.LittleEndian, &h) != nil {
		_ = file.Close()
		return nil, h, 0
	}
	return file, h, info.Size() - headerBytes
}

// keep writes an entry if it can. It takes its name only when it is whole, in place of any other version's.
func (c *Cache) keep(i id, object store.Object) {
	draft := fmt.Sprintf("%s.%x", i.path(), rand.Uint64())
	file := c.reserve(int(i[0]), draft, headerBytes+int64(len(object.Data)))
	if file == nil {
		return
	}
	h := header{Content: object.Version.Content, Status: object.Version.Status}
	h.Checksum = h.sum(i, object.Data)
	err := binary.Write(file, binary.LittleEndian, h)
	if err == nil {
		_, err = file.Write(object.Data)
	}
	if errors.Join(err, file.Close()) != nil || c.root.Rename(draft, i.path()) != nil {
		_ = c.root.Remove(draft)
	}
}
