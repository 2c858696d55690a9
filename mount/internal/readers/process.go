// Package readers knows the processes that have opened a mount's series.zarr. They
// hold no file between two chunks, so the kernel does not count them as users of the mount.
package readers

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Process is one run of one program. The zero Process stands for all
// that are outside this PID namespace, whose end cannot be seen.
type Process struct {
	PID     int
	Started uint64 // Tells it from a later process with the same id. It is 0 where /proc hides the process.
	Stack   uint64 // An address that exec draws at random and fork keeps. It is 0 for another user's process.
}

// Of returns the process of a thread that the kernel has named.
func Of(thread int) Process {
	if self, _ := os.Readlink("/proc/self"); thread == 0 || self != strconv.Itoa(os.Getpid()) {
		return Process{} // Either the thread or /proc belongs to another PID namespace.
	}
	pid, err := strconv.Atoi(statusOf(thread, "Tgid")[0])
	if err != nil {
		return Process{PID: thread}
	}
	p, _, _ := look(pid)
	return p
}

// look reads a process's state. It is running while it has a thread left.
func look(pid int) (p Process, parent int, running bool) {
	// Positions in proc_pid_stat(5), counted from the end of the command's name, which may hold anything.
	const state, parentID, threads, startTime, startStack = 0, 1, 17, 19, 25
	stat := read(pid, "stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	p.PID = pid
	if len(fields) <= startStack {
		return p, 0, false
	}
	parent, _ = strconv.Atoi(fields[parentID])
	p.Started, _ = strconv.ParseUint(fields[startTime], 10, 64)
	p.Stack, _ = strconv.ParseUint(fields[startStack], 10, 64)
	return p, parent, fields[state] != "Z" || fields[threads] != "1"
}

// Alive reports whether the process may still be running the same program.
func (p Process) Alive() bool {
	if p.Started == 0 {
		return p.PID == 0 || !errors.Is(unix.Kill(p.PID, 0), unix.ESRCH)
	}
	now, _, running := look(p.PID)
	return running && now.Started == p.Started && (now.Stack == p.Stack || now.Stack == 0 || p.Stack == 0)
}

// Await returns when the process has ended, or after a second at most.
func (p Process) Await() {
	fd, err := unix.PidfdOpen(p.PID, 0)
	switch {
	case err == nil:
		defer unix.Close(fd)
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 1000)
	case p.PID == 0:
		time.Sleep(time.Second)
	case p.Alive(): // Linux before 5.3.
		time.Sleep(100 * time.Millisecond)
	}
}

// isNear reports whether the process finds this one in its /proc, and may follow its descriptors there.
func (p Process) isNear() bool {
	view := func(pid int) []string {
		view := statusOf(pid, "Uid", "Gid", "CapEff")
		for _, link := range []string{"ns/pid", "ns/mnt", "ns/user", "root"} {
			target, _ := os.Readlink(fmt.Sprintf("/proc/%d/%s", pid, link))
			view = append(view, target)
		}
		return view
	}
	dumpable, _ := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)
	return p.PID != 0 && dumpable == 1 && fmt.Sprint(view(p.PID)) == fmt.Sprint(view(os.Getpid()))
}

// Command is the short name of a process's program.
func Command(pid int) string { return strings.TrimSpace(string(read(pid, "comm"))) }

// Arguments is a process's command line.
func Arguments(pid int) []string {
	return strings.Split(strings.TrimSuffix(string(read(pid, "cmdline")), "\x00"), "\x00")
}

// All lists the ids of the processes that /proc shows.
func All() map[int]bool {
	pids := map[int]bool{}
	proc, err := os.Open("/proc")
	if err != nil {
		return pids
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids[pid] = true
		}
	}
	return pids
}

func statusOf(pid int, fields ...string) (values []string) {
	status := string(read(pid, "status"))
	for _, field := range fields {
		_, rest, _ := strings.Cut(status, "\n"+field+":\t")
		value, _, _ := strings.Cut(rest, "\n")
		values = append(values, value)
	}
	return values
}

// read returns nothing for a process that is gone or hidden.
func read(pid int, file string) []byte {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file)
	return text
}
