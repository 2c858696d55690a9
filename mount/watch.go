package mount

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/mount/internal/readers"
)

// The watchdog and the namespace's helper are the mounting program, run again, and that may be any Go
// program that calls Start. Only init can take over before such a program's main would run a second time.
func init() {
	switch {
	case len(os.Args) == 2 && os.Args[0] == watchdogName:
		watch()
		os.Exit(0)
	case len(os.Args) > 1 && os.Args[0] == helperName:
		mountAndExec(os.Args[1:])
		os.Exit(1)
	}
}

// watch is the watchdog's main. It ends once the server and the last reader have.
func watch() {
	signal.Ignore(syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	closeInherited()
	inbox, err := openInbox()
	var job assignment
	lifeline, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	if err != nil || lifeline.Decode(&job) != nil {
		return
	}
	questions := make(chan question)
	go func() {
		for q := (question{}); lifeline.Decode(&q) == nil; q = (question{}) {
			questions <- q
		}
		close(questions)
	}()

	k := newKeeper(job)
	var folders map[uint64]depth
	var waiting, answering chan struct{}
	for {
		if awaited, ok := k.awaited(); ok && waiting == nil {
			waiting = inBackground(awaited.Await)
		}
		select {
		case q, open := <-questions:
			if open {
				if q.Folders != nil {
					folders = q.Folders
				}
				_ = answers.Encode(k.answer(q)) // The server may have gone meanwhile.
				continue
			}
			questions, answering = nil, inBackground(func() { takeOver(folders) })
			k.serverGone, k.leaving = true, k.leaving || job.Temporary
		case message := <-inbox:
			k.receive(message)
		case <-terminated:
			if k.serverGone { // Until then, the signal is one that was sent to all of a job.
				k.abandon()
				return
			}
		case <-waiting:
			waiting = nil
		case <-answering:
			answering = nil
		}
		k.settle()
		if k.isDone() {
			return
		}
	}
}

func inBackground(work func()) chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}

// takeOver answers in the server's place. Linux 6.9 and later send again the requests
// that the server had taken. Others abort them when its device is closed.
func takeOver(folders map[uint64]depth) {
	const notifyResend = 7
	send(ownDeviceFD, 0, notifyResend, struct{}{})
	unix.Close(serversDeviceFD)
	standInForServer(ownDeviceFD, folders)
}

// isConnected reports whether the kernel still has the mount, with or without a name, and has not aborted it.
func isConnected() bool {
	device := []unix.PollFd{{Fd: ownDeviceFD}}
	_, _ = unix.Poll(device, 0)
	return device[0].Revents&unix.POLLERR == 0
}

// closeInherited closes the pipes and locks that the user's shell gave the server, which the watchdog may long outlive.
func closeInherited() {
	for _, fd := range openDescriptors() {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			if fd > inboxFD {
				unix.Close(fd)
			} else if fd > unix.Stderr {
				unix.CloseOnExec(fd)
			}
		}
	}
}

// openDescriptors lists those of the calling thread.
func openDescriptors() (fds []int) {
	entries, _ := os.ReadDir("/proc/thread-self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		fds = append(fds, fd)
	}
	return fds
}

// The messages in a watchdog's inbox. A path follows those that ask it to adopt.
const (
	askToLookAgain      = "" // Any message has it look at its readers.
	askToLeave          = "L"
	askToAdopt          = "A"
	askToAdoptTemporary = "T"
)

func openInbox() (<-chan string, error) {
	var pipe [2]int // The writing end stays open, so that reading never ends.
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	messages := make(chan string)
	go func() {
		for inbox := bufio.NewReader(os.NewFile(uintptr(pipe[0]), "inbox")); ; {
			message, err := inbox.ReadString(0)
			if err != nil {
				return
			}
			messages <- strings.TrimSuffix(message, "\x00")
		}
	}()
	return messages, unix.Dup3(pipe[1], inboxFD, unix.O_CLOEXEC)
}

// post puts a message in a watchdog's inbox.
func post(pid int, message string) error {
	inbox, err := os.OpenFile(descriptorPath(pid, inboxFD), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer inbox.Close()
	_, err = fmt.Fprintf(inbox, "%s\x00", message)
	return err
}

// watchdogs lists those of all mounts.
func watchdogs() (pids []int) {
	for pid := range readers.All() {
		if isWatchdog(pid) {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

func isWatchdog(pid int) bool { return readers.Arguments(pid)[0] == watchdogName }
