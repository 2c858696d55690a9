package socket

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Memory is bytes that another process can map through File. Its pages take room only once they are touched.
type Memory struct {
	Bytes []byte
	File  *os.File
}

// NewMemory returns zeros. Their size is sealed, since the loss of a mapped page would be a SIGBUS.
func NewMemory(size int) (*Memory, error) {
	fd, err := unix.MemfdCreate("halofs", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, fmt.Errorf("cannot make shared memory: %w", err)
	}
	m := &Memory{File: os.NewFile(uintptr(fd), "shared memory")}
	if err = unix.Ftruncate(fd, int64(size)); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err == nil {
		m.Bytes, err = unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		m.File.Close()
		return nil, fmt.Errorf("cannot make %d bytes of shared memory: %w", size, err)
	}
	return m, nil
}

// Close leaves the bytes to the other processes that have mapped them.
func (m *Memory) Close() {
	_ = unix.Munmap(m.Bytes)
	m.File.Close()
}
