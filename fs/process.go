package fs

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"syscall"

	"github.com/halofs/halofs/views/tree"
)

// process is a thread group. Its start time tells it from a later one with the same id.
type process struct {
	id      int
	started string // "" where /proc does not show it
}

// processOf finds the process of the thread that the kernel named in a request.
// Thread 0 stands for every caller outside the server's PID namespace.
func processOf(thread int) tree.Process {
	p := process{id: thread}
	_, rest, _ := bytes.Cut(readProc(thread, "status"), []byte("\nTgid:\t"))
	group, _, _ := bytes.Cut(rest, []byte("\n"))
	if id, err := strconv.Atoi(string(group)); err == nil {
		p.id = id
		p.started, _ = startOf(id)
	}
	return p
}

func (p process) Alive() bool {
	if p.started == "" {
		return p.id == 0 || !errors.Is(syscall.Kill(p.id, 0), syscall.ESRCH)
	}
	started, running := startOf(p.id)
	return running && started == p.started
}

// startOf returns a process's start time, and whether it has a thread left.
func startOf(id int) (started string, running bool) {
	// Positions in proc_pid_stat(5), counted from the end of the command's name, which may hold anything.
	const state, threads, startTime = 0, 17, 19
	stat := readProc(id, "stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= startTime {
		return "", false
	}
	return string(fields[startTime]), string(fields[state]) != "Z" || string(fields[threads]) != "1"
}

// readProc returns nothing for a process that is gone or hidden.
func readProc(id int, file string) []byte {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(id) + "/" + file)
	return text
}
