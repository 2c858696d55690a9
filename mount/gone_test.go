package mount_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// zarrReader is a running testdata/zarr_readers.py.
type zarrReader struct {
	cmd      *exec.Cmd
	commands *os.File
	output   *os.File
	answers  *bufio.Reader
}

func startReader(t *testing.T, command ...string) *zarrReader {
	t.Helper()
	input, commands, _ := os.Pipe()
	output, theirs, _ := os.Pipe()
	defer input.Close()
	defer theirs.Close()
	r := &zarrReader{exec.Command(command[0], command[1:]...), commands, output, bufio.NewReader(output)}
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = input, theirs, os.Stderr
	testenv.Check(t, r.cmd.Start())
	t.Cleanup(func() {
		r.cmd.Process.Kill()
		zarrReaders{r}.end()
		output.Close()
	})
	return r
}

type zarrReaders []*zarrReader

const readerScript = "testdata/zarr_readers.py"

// everyReader runs zarr-python 3, tensorstore, netCDF-C and GDAL in one process, and zarr-python 2 in another.
func everyReader(t *testing.T, prefix ...string) zarrReaders {
	python := testenv.Python(t, "zarr", "tensorstore", "netCDF4", "rasterio")
	return zarrReaders{
		startReader(t, append(prefix, python, readerScript, "zarr", "tensorstore", "netcdf", "gdal")...),
		startReader(t, append(prefix, testenv.ParcelsPython(t), readerScript, "zarr")...),
	}
}

func (rs zarrReaders) tell(t *testing.T, command string) (answers []string) {
	t.Helper()
	for _, r := range rs {
		fmt.Fprintln(r.commands, command)
	}
	for _, r := range rs {
		r.output.SetReadDeadline(time.Now().Add(time.Minute))
		answer, err := r.answers.ReadString('\n')
		if err != nil {
			t.Fatalf("%s: %v", command, err)
		}
		answers = append(answers, strings.Fields(answer)...)
	}
	return answers
}

func (rs zarrReaders) open(t *testing.T, point string) {
	t.Helper()
	rs.tell(t, "open "+point+"/time/series.zarr")
}

func (rs zarrReaders) want(t *testing.T, level int, outcome string) {
	t.Helper()
	for _, got := range rs.tell(t, fmt.Sprint("read ", level)) {
		if !strings.HasSuffix(got, ":"+outcome) {
			t.Errorf("level %d is %s, want %s", level, got, outcome)
		}
	}
}

func (rs zarrReaders) wantValues(t *testing.T, level int) {
	t.Helper()
	rs.want(t, level, strconv.Itoa(level+1))
}

func (rs zarrReaders) wantErrors(t *testing.T, level int) {
	t.Helper()
	rs.want(t, level, "error")
}

func (rs zarrReaders) end() {
	for _, r := range rs {
		r.commands.Close()
		r.cmd.Wait()
	}
}

// seriesStore has levels that are large enough to be a chunk each in series.zarr.
func seriesStore(t *testing.T) string {
	return writeStore(t, filepath.Join(t.TempDir(), "ocean.zarr"), 8, 256)
}

func wantUnmount(t *testing.T, status int, text string, args ...string) {
	t.Helper()
	if output, got := halofs(t, append([]string{"unmount"}, args...)...); got != status || !strings.Contains(output, text) {
		t.Errorf("unmount %v: status %d, want %d and %q: %s", args, got, status, text, output)
	}
}

func signalTwice(t *testing.T, m *mounttest.Mounted) {
	t.Helper()
	m.Signal(syscall.SIGTERM)
	m.AwaitLog("Still serving")
	m.Signal(syscall.SIGTERM)
	testenv.Check(t, m.Wait())
}

func kill(m *mounttest.Mounted) {
	m.Signal(syscall.SIGKILL)
	m.Wait()
}

func awaitEmpty(t *testing.T, folder string) {
	t.Helper()
	testenv.Eventually(t, folder+" is empty", func() bool {
		left, err := os.ReadDir(folder)
		return err == nil && len(left) == 0
	})
}

// In each case the readers have opened the store and read no chunk.
func TestReadersOfSeriesZarrNeverGetFillValues(t *testing.T) {
	store, readers := seriesStore(t), everyReader(t)
	var points []string
	var watchdogs []int
	for name, test := range map[string]func(*testing.T, *mounttest.Mounted){
		"they hold the mount": func(t *testing.T, m *mounttest.Mounted) {
			holder := fmt.Sprintf("(pid %d)", readers[0].cmd.Process.Pid)
			wantUnmount(t, 1, holder, m.Path())
			if _, err := testenv.Try(t, "fusermount3", "-u", m.Path()); err == nil {
				t.Error("fusermount3 has unmounted")
			}
			m.Signal(syscall.SIGTERM)
			m.AwaitLog(holder)
			readers.wantValues(t, 1)
		},
		"a second signal": func(t *testing.T, m *mounttest.Mounted) {
			readers.wantValues(t, 1)
			signalTwice(t, m)
			readers.wantErrors(t, 2)
		},
		"a lazy unmount": func(t *testing.T, m *mounttest.Mounted) {
			wantUnmount(t, 0, "", "--lazy", m.Path())
			readers.wantValues(t, 1)
			kill(m)
			readers.wantErrors(t, 2)
		},
		"a lazy unmount by another program": func(t *testing.T, m *mounttest.Mounted) {
			testenv.Run(t, "fusermount3", "-uz", m.Path())
			readers.wantValues(t, 1)
		},
		"SIGKILL, then unmount": func(t *testing.T, m *mounttest.Mounted) {
			testenv.Run(t, "cat", m.Path("time/series.zarr/U/2.0.0")) // The kernel now knows this chunk, and not the others.
			kill(m)
			readers.wantErrors(t, 1)
			readers.wantErrors(t, 2)
			wantUnmount(t, 0, "", m.Path())
			readers.wantErrors(t, 3)
		},
		"SIGKILL, then a mount of other levels": func(t *testing.T, m *mounttest.Mounted) {
			kill(m)
			next := mountOn(t, store, m.Path(), "--isel", "time=4:")
			testenv.Run(t, "sh", "-c", `cat "$0"/1.0.0 && test ! -e "$0"/6.0.0`, m.Path("time/series.zarr/U"))
			readers.wantErrors(t, 1)
			readers.wantErrors(t, 6)
			next.AwaitLog("must open it again")
			readers.open(t, m.Path())
			readers.want(t, 1, "6")
		},
		"a lazy unmount, then a mount with no time axis that comes and goes": func(t *testing.T, m *mounttest.Mounted) {
			wantUnmount(t, 0, "", "--lazy", m.Path())
			static := smallStore(t)
			os.Remove(filepath.Join(static, ".zmetadata"))
			os.RemoveAll(filepath.Join(static, "time"))
			os.WriteFile(filepath.Join(static, "U/.zattrs"), []byte(`{"_ARRAY_DIMENSIONS": ["z", "y", "x"]}`), 0o644)
			next := mountOn(t, static, m.Path())
			readers.wantErrors(t, 1)
			testenv.Check(t, m.Wait())
			signalTwice(t, next)
			readers.wantErrors(t, 2)
		},
	} {
		point := mounttest.Mountpoint(t)
		t.Run(name, func(t *testing.T) {
			m := mountOn(t, store, point)
			points, watchdogs = append(points, point), append(watchdogs, watchdogOf(t, m.PID))
			readers.open(t, point)
			test(t, m)
		})
		if isMounted(t, point) {
			t.Errorf("%s: a mount is left", name)
		}
	}
	readers.end()
	for i, point := range points {
		awaitEmpty(t, point)
		awaitEnds(t, watchdogs[i])
	}
}

// The failure of a read is the only one that every reader reports.
func TestAChunkOpensAtEveryMomentWhileItsMountGoes(t *testing.T) {
	store, point := seriesStore(t), mounttest.Mountpoint(t)
	m := mountOn(t, store, point)
	open := func(name string) {
		path := point + "/time/series.zarr/U/" + name
		_, err := os.Stat(path)
		file, failure := os.Open(path)
		file.Close()
		if err = errors.Join(err, failure); err != nil {
			t.Error(err)
		}
	}
	open(".zarray")
	var readers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer readers.Wait()
	defer stop()
	readers.Go(func() {
		for level := 0; ctx.Err() == nil && !t.Failed(); level++ {
			open(fmt.Sprint(level%8, ".0.0"))
		}
	})
	for range 2 {
		signalTwice(t, m)
		m = mountOn(t, store, point, "--isel", "time=4:")
		wantUnmount(t, 0, "", "--lazy", point)
		m.Signal(syscall.SIGTERM)
		m.Wait()
		m = mountOn(t, store, point)
	}
}

func TestAForkOfAReaderHoldsTheMountUntilItEnds(t *testing.T) {
	m := mounttest.Mount(t, seriesStore(t))
	orphan := zarrReaders{startReader(t, testenv.Python(t, "zarr"), readerScript, "zarr")}
	orphan.open(t, m.Path())
	orphan.tell(t, "fork")
	orphan[0].cmd.Wait()
	wantUnmount(t, 1, "python", m.Path())
	orphan.wantValues(t, 1)
	orphan.end()
	testenv.Eventually(t, "the mount is free", func() bool {
		_, status := halofs(t, "unmount", m.Path())
		return status == 0
	})
	testenv.Check(t, m.Wait())
	awaitEmpty(t, m.Path())
}

func TestAReaderThatHasEndedHoldsNothing(t *testing.T) {
	m := mounttest.Mount(t, seriesStore(t))
	const readAndStart = `read -r line <"$0"; sleep 600 >/dev/null 2>&1 & echo $!`
	sleeper, _ := strconv.Atoi(strings.TrimSpace(testenv.Run(t, "sh", "-c", readAndStart, m.Path("time/series.zarr/.zgroup"))))
	defer syscall.Kill(sleeper, syscall.SIGKILL)
	wantUnmount(t, 0, "", m.Path())
	if left, err := os.ReadDir(m.Path()); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestAReaderThatHasBecomeAnotherProgramHoldsNothing(t *testing.T) {
	m := mounttest.Mount(t, seriesStore(t))
	reader := zarrReaders{startReader(t, "sh", "-c", `read -r line <"$0"; exec cat`, m.Path("time/series.zarr/.zgroup"))}
	reader.tell(t, "cat repeats this")
	wantUnmount(t, 0, "", m.Path())
}

func TestRunLeavesErrorsToAReaderInTheBackground(t *testing.T) {
	mounttest.NeedFUSE(t)
	store, temporary, readers := seriesStore(t), t.TempDir(), everyReader(t)
	for _, killed := range []bool{false, true} {
		run := zarrReaders{startReader(t, "env", "TMPDIR="+temporary, mounttest.Binary(t), "run", store, "--", "sh", "-c", "read _; echo {}; read _")}
		point := run.tell(t, "name the mount")[0]
		readers.open(t, point)
		readers.wantValues(t, 1)
		if killed {
			run[0].cmd.Process.Kill()
		}
		run.end()
		readers.wantErrors(t, 2)
		testenv.Eventually(t, "the mount has gone", func() bool { return !isMounted(t, point) })
		readers.wantErrors(t, 3)
	}
	readers.end()
	awaitEmpty(t, temporary)
}

func TestAMountStaysForReadersInAnotherPIDNamespace(t *testing.T) {
	needRoot(t)
	store := seriesStore(t)
	lazy, stopped := mounttest.Mount(t, store), mounttest.Mount(t, store)
	// They share the mounts, so that an unmount reaches them, as it does a container that follows its host.
	readers := everyReader(t, "unshare", "--pid", "--fork", "--kill-child")

	readers.open(t, lazy.Path())
	wantUnmount(t, 1, "python", lazy.Path())
	wantUnmount(t, 0, "stays until", "--lazy", lazy.Path())
	readers.wantValues(t, 1)

	readers.open(t, stopped.Path())
	signalTwice(t, stopped)
	readers.wantErrors(t, 1)
	if !isMounted(t, lazy.Path()) || !isMounted(t, stopped.Path()) {
		t.Error("a mount has gone")
	}

	readers.end()
	awaitEmpty(t, lazy.Path())
	awaitEmpty(t, stopped.Path())
	testenv.Check(t, lazy.Wait())
}

// carefulReaders are those that report a chunk which they cannot open.
func carefulReaders(t *testing.T) zarrReaders {
	python := testenv.Python(t, "zarr", "tensorstore", "netCDF4")
	return zarrReaders{startReader(t, python, readerScript, "zarr", "tensorstore", "netcdf")}
}

func TestAReaderThatTheServerCannotSeeHoldsTheMountForGood(t *testing.T) {
	needRoot(t)
	point, readers := mounttest.Mountpoint(t), carefulReaders(t)
	m, err := mounttest.Start(t, point, exec.Command("unshare", "--pid", "--fork", "--kill-child", mounttest.Binary(t), "mount", seriesStore(t), point))
	testenv.Check(t, err)
	defer kill(m)
	readers.open(t, point)
	wantUnmount(t, 1, "another PID namespace", point)
	readers.wantValues(t, 1)
	wantUnmount(t, 0, "", "--lazy", point)
	if isMounted(t, point) {
		t.Error("the mount is left")
	}
	readers.wantErrors(t, 2)
}

func TestAFolderWhoseWatchdogWasEndedGivesErrorsUntilItIsCleared(t *testing.T) {
	store, readers := seriesStore(t), carefulReaders(t)
	killed, terminated := mounttest.Mount(t, store), mounttest.Mount(t, store)

	readers.open(t, killed.Path())
	watchdog := watchdogOf(t, killed.PID)
	syscall.Kill(watchdog, syscall.SIGKILL)
	kill(killed)
	awaitEnds(t, watchdog)
	readers.wantErrors(t, 1)
	wantUnmount(t, 0, "", killed.Path())
	readers.wantErrors(t, 2)

	readers.open(t, terminated.Path())
	watchdog = watchdogOf(t, terminated.PID)
	signalTwice(t, terminated)
	testenv.Eventually(t, "the watchdog ends", func() bool { return syscall.Kill(watchdog, syscall.SIGTERM) != nil || hasEnded(watchdog) })
	readers.wantErrors(t, 1)

	readers.end()
	for _, m := range []*mounttest.Mounted{killed, terminated} {
		wantUnmount(t, 0, "", m.Path())
		awaitEmpty(t, m.Path())
	}
}
