package fs

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/views/tree"
)

// process is a thread group. Its start time tells it from a later one with the same id.
type process struct {
	id      int
	started string // "" where /proc does not show it
}

// recentProcesses spares a reader of many small files two looks into /proc for each.
type recentProcesses struct {
	mu       sync.Mutex
	since    time.Time
	byThread map[int]tree.Process
}

func (r *recentProcesses) of(thread int) tree.Process {
	const remembered = time.Second // Too short for another process to get the thread's id.
	r.mu.Lock()
	if time.Since(r.since) > remembered {
		r.since, r.byThread = time.Now(), map[int]tree.Process{}
	}
	p := r.byThread[thread]
	r.mu.Unlock()
	if p == nil {
		p = processOf(thread)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.byThread[thread] = p
	}
	return p
}

// processOf finds the process of the thread that the kernel named in a request.
// Thread 0 stands for every caller outside the server's PID namespace.
func processOf(thread int) tree.Process {
	p := process{id: thread}
	if id, err := strconv.Atoi(fieldOf(readProc(thread, "status"), "Tgid")); err == nil {
		p.id = id
		p.started, _ = startOf(id)
	}
	return p
}

// isDying reports whether a thread has a signal pending that will end it.
func isDying(thread int) bool {
	const harmless = 1<<syscall.SIGCHLD | 1<<syscall.SIGCONT | 1<<syscall.SIGURG | 1<<syscall.SIGWINCH |
		1<<syscall.SIGSTOP | 1<<syscall.SIGTSTP | 1<<syscall.SIGTTIN | 1<<syscall.SIGTTOU
	status := readProc(thread, "status")
	signals := func(field string) uint64 {
		set, _ := strconv.ParseUint(fieldOf(status, field), 16, 64)
		return set << 1 // Its first bit is signal 1.
	}
	return (signals("SigPnd")|signals("ShdPnd"))&^(harmless|signals("SigBlk")|signals("SigIgn")|signals("SigCgt")) != 0
}

func fieldOf(status []byte, field string) string {
	_, rest, _ := bytes.Cut(status, []byte("\n"+field+":\t"))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(value)
}

func (p process) Alive() bool {
	if p.started == "" {
		return p.id == 0 || !errors.Is(syscall.Kill(p.id, 0), syscall.ESRCH)
	}
	started, running := startOf(p.id)
	return running && started == p.started
}

func (p process) CPUTime() time.Duration {
	const ofAllThreads = 2
	var used unix.Timespec
	if p.id == 0 || unix.ClockGettime(^int32(p.id)<<3|ofAllThreads, &used) != nil { // The clock that clock_getcpuclockid(3) gives.
		return 0
	}
	return time.Duration(used.Nano())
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
