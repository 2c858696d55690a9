package mount_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// abortLater opens the control file of a mount's connection, and aborts it when the test ends or
// its process does, so that nothing stays stuck in the kernel. path is any way to the mount.
func abortLater(t *testing.T, path string) {
	t.Helper()
	var info unix.Stat_t
	testenv.Check(t, unix.Stat(path, &info))
	const script = `
		mountpoint -q /sys/fs/fuse/connections || mount -t fusectl none /sys/fs/fuse/connections
		exec 3>"/sys/fs/fuse/connections/$0/abort"; trap '' INT TERM; echo; read -r _; echo 1 >&3`
	aborter := exec.Command("unshare", "--mount", "sh", "-c", script, fmt.Sprint(unix.Minor(info.Dev)))
	aborter.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // A kill of the tests' process group must spare it.
	lifeline, _ := aborter.StdinPipe()
	ready, _ := aborter.StdoutPipe()
	testenv.Check(t, aborter.Start())
	t.Cleanup(func() {
		lifeline.Close()
		aborter.Wait()
	})
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		t.Fatal("the connection's control file does not open")
	}
}

// threadFiles reads one file of /proc for each thread of a process.
func threadFiles(pid int, name string) (texts []string) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, name))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		texts = append(texts, string(text))
	}
	return texts
}

// watchdogOf finds a server's only child.
func watchdogOf(t *testing.T, server int) int {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(strings.Join(threadFiles(server, "children"), "")))
	testenv.Check(t, err)
	return pid
}

func awaitWaitIn(t *testing.T, pid int, functions string) {
	t.Helper()
	testenv.Eventually(t, "a thread waits in "+functions, func() bool {
		return regexp.MustCompile(functions).MatchString(strings.Join(threadFiles(pid, "wchan"), " "))
	})
}

// startStuck gives a server that waits in the kernel to drop two pages. It has taken the first
// reader's request for one, and is stopped before it takes the second reader's for the other.
func startStuck(t *testing.T) (m *mounttest.Mounted, readers []*exec.Cmd) {
	needRoot(t)
	point := mounttest.Mountpoint(t)
	cmd := inPrivateNamespace("mount -t tmpfs -o ro none /sys/fs/fuse/connections", os.Args[0])
	cmd.Env = append(os.Environ(), stuckServerVariable+"="+point)
	m, err := mounttest.Start(t, point, cmd)
	testenv.Check(t, err)
	inside := fmt.Sprintf("/proc/%d/root%s", m.PID, point)
	abortLater(t, inside)
	for _, offset := range []int64{0, 2 << 20} {
		file, err := os.Open(inside + "/file")
		testenv.Check(t, err)
		defer file.Close()
		file.Seek(offset, io.SeekStart)
		readers = append(readers, exec.Command("head", "-c", "1"))
		readers[len(readers)-1].Stdin = file
		file.Stat() // So that the reader's own needs no answer.
	}
	testenv.Check(t, readers[0].Start())
	awaitWaitIn(t, m.PID, "folio|page")
	m.Signal(syscall.SIGSTOP)
	testenv.Eventually(t, "the server stops", func() bool {
		return !regexp.MustCompile(`\) [RS] `).MatchString(strings.Join(threadFiles(m.PID, "stat"), " "))
	})
	testenv.Check(t, readers[1].Start())
	awaitWaitIn(t, readers[1].Process.Pid, "folio|page|request|fuse")
	return m, readers
}

func awaitEnds(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		testenv.Eventually(t, fmt.Sprint("the end of process ", pid), func() bool { return hasEnded(pid) })
	}
}

func TestKillingAServerThatWaitsInTheKernelFreesItsReaders(t *testing.T) {
	m, readers := startStuck(t)
	watchdog := watchdogOf(t, m.PID)
	m.Signal(syscall.SIGKILL)
	awaitEnds(t, m.PID, watchdog, readers[0].Process.Pid, readers[1].Process.Pid)
	for _, reader := range readers {
		if reader.Wait(); reader.ProcessState.ExitCode() != 1 {
			t.Errorf("a reader got no error: %v", reader.ProcessState)
		}
	}
}

func TestAJobThatIsKilledWithItsWatchdogEnds(t *testing.T) {
	m, readers := startStuck(t)
	job := []int{watchdogOf(t, m.PID), m.PID, readers[0].Process.Pid, readers[1].Process.Pid}
	for _, pid := range job {
		syscall.Kill(pid, syscall.SIGKILL)
	}
	awaitEnds(t, job...)
	for _, reader := range readers {
		reader.Wait()
	}
}
