package mount_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

func TestEveryWayToStopLeavesNoMount(t *testing.T) {
	store := smallStore(t)
	for name, stop := range map[string]func(*mounttest.Mounted){
		"SIGINT":      func(m *mounttest.Mounted) { m.Signal(syscall.SIGINT) },
		"SIGTERM":     func(m *mounttest.Mounted) { m.Signal(syscall.SIGTERM) },
		"unmount":     func(m *mounttest.Mounted) { testenv.Run(t, mounttest.Binary(t), "unmount", m.Path()+"/") },
		"fusermount3": func(m *mounttest.Mounted) { testenv.Run(t, "fusermount3", "-u", m.Path()) },
	} {
		m := mounttest.Mount(t, store)
		checkServes(t, m.Path())
		stop(m)
		if err := m.Wait(); err != nil || isMounted(t, m.Path()) || strings.Count(m.Log(), "\n") != 1 {
			t.Errorf("%s: %v, mounted %t, log:\n%s", name, err, isMounted(t, m.Path()), m.Log())
		}
	}
}

func TestNothingCanBeWritten(t *testing.T) {
	m := mounttest.Mount(t, smallStore(t))
	for name, err := range map[string]error{
		"write":  os.WriteFile(m.Path("time/U.npy"), nil, 0o644),
		"create": os.WriteFile(m.Path("new"), nil, 0o644),
		"remove": os.Remove(m.Path("README.txt")),
		"rename": os.Rename(m.Path("README.txt"), m.Path("new")),
		"mkdir":  os.Mkdir(m.Path("new"), 0o755),
		"chmod":  os.Chmod(m.Path("README.txt"), 0o644),
	} {
		if !errors.Is(err, syscall.EROFS) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestABusyMountNamesItsHoldersAndGoesOnServing(t *testing.T) {
	m := mounttest.Mount(t, smallStore(t))
	sleeper := exec.Command("sleep", "600")
	sleeper.Dir = m.Path("time")
	if err := sleeper.Start(); err != nil {
		t.Fatal(err)
	}
	defer sleeper.Wait()
	defer sleeper.Process.Kill()
	file, err := os.Open(m.Path("time/U.npy"))
	if err != nil {
		t.Fatal(err)
	}
	mapped, err := syscall.Mmap(int(file.Fd()), 0, 1, syscall.PROT_READ, syscall.MAP_SHARED)
	if file.Close(); err != nil {
		t.Fatal(err)
	}
	defer syscall.Munmap(mapped)

	bySleeper, byMap := fmt.Sprintf(`"sleep" (pid %d)`, sleeper.Process.Pid), fmt.Sprintf("(pid %d)", os.Getpid())
	if output, status := halofs(t, "unmount", m.Path()); status != 1 || !strings.Contains(output, bySleeper) || !strings.Contains(output, byMap) {
		t.Errorf("status %d: %s", status, output)
	}
	m.Signal(syscall.SIGINT)
	m.AwaitLog(bySleeper)
	checkServes(t, m.Path())
	m.Signal(syscall.SIGINT)
	if err := m.Wait(); err != nil || isMounted(t, m.Path()) {
		t.Errorf("after the second signal: %v, mounted %t", err, isMounted(t, m.Path()))
	}
}

func mountOn(t *testing.T, store, point string, flags ...string) *mounttest.Mounted {
	t.Helper()
	m, err := mounttest.Start(t, point, exec.Command(mounttest.Binary(t), append([]string{"mount", store, point}, flags...)...))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestADetachedServerServesItsFilesAndLeavesItsSuccessorAlone(t *testing.T) {
	store := smallStore(t)
	first := mounttest.Mount(t, store)
	file, err := os.Open(first.Path("time/U.npy"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	testenv.Run(t, mounttest.Binary(t), "unmount", "--lazy", first.Path())
	second := mountOn(t, store, first.Path())
	if data, err := io.ReadAll(file); !strings.HasSuffix(string(data), smallCells) {
		t.Errorf("the open file holds %d bytes: %v", len(data), err)
	}
	first.Signal(syscall.SIGTERM)
	first.Wait()
	checkServes(t, second.Path())
}

func TestAKilledServersMountFailsAtOnceAndIsCleared(t *testing.T) {
	store, point := smallStore(t), filepath.Join(mounttest.Mountpoint(t), `a b,c\é`)
	for _, next := range []string{"mount", "unmount"} {
		m := mountOn(t, store, point)
		file, err := os.Open(m.Path("time/U.npy"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		m.Signal(syscall.SIGKILL)
		m.Wait()
		if _, err := io.ReadAll(file); !errors.Is(err, syscall.ENOTCONN) && !errors.Is(err, syscall.ECONNABORTED) {
			t.Errorf("reading after the kill: %v", err)
		}
		if next == "mount" {
			checkServes(t, mountOn(t, store, point).Path())
		}
		testenv.Run(t, mounttest.Binary(t), "unmount", point)
		if isMounted(t, point) {
			t.Errorf("a mount is left after %s", next)
		}
	}
}

func TestMistakesGetOneLine(t *testing.T) {
	store, point, busy := smallStore(t), mounttest.Mountpoint(t), mounttest.Demo(t).Path()
	link := filepath.Join(t.TempDir(), "link")
	os.Symlink(store, link)
	const signed = "https://me:s3cr3t@127.0.0.1/a?signature=s3cr3t"
	for _, c := range []struct {
		want string
		args []string
	}{
		{"missing MOUNTPOINT", []string{"mount", store}},
		{"quote it", []string{"mount", "a.nc", "b.nc", point}},
		{`"--prefetch" flag: not a number that it takes`, []string{"mount", store, point, "--prefetch", "-1"}},
		{"unknown flag: --memroy", []string{"mount", store, point, "--memroy", "1G"}},
		{"such as 512MiB", []string{"mount", store, point, "--memory", "plenty"}},
		{"--prefetch", []string{"mount", store, point, "--prefetch", "-1"}},
		{"halo", []string{"mount", store, point, "--halo", "-1"}},
		{"--metrics", []string{"mount", store, point, "--metrics", "nonsense"}},
		{"--log", []string{"mount", store, point, "--log", "/absent/log"}},
		{"absent.zarr", []string{"mount", "absent.zarr", point}},
		{"absent.zarr", []string{"mount", "--daemon", "absent.zarr", point}},
		{"no such file", []string{"mount", store, "/absent/folder"}},
		{"not a directory", []string{"mount", store, os.Args[0]}},
		{"inside the source", []string{"mount", store, filepath.Join(link, "mnt")}},
		{"contains the source", []string{"mount", link, filepath.Dir(store)}},
		{"not empty", []string{"mount", store, filepath.Dir(link)}},
		{"already a halofs mount", []string{"mount", store, busy}},
		{"not a halofs mount", []string{"unmount", point}},
		{"not a halofs mount", []string{"status", point}},
		{"missing -- COMMAND", []string{"run", store, "true"}},
		{"missing SOURCE", []string{"run", "--", "true"}},
		{"unknown command", []string{"mnt"}},
		{"unknown command", []string{signed}},
		{"SOURCE comes first", []string{"mount", point, signed}},
		{"127.0.0.1/a", []string{"unmount", signed}},
		{"--memory", []string{"mount", store, point, "--memory=" + signed}},
	} {
		output, status := halofs(t, c.args...)
		if strings.Contains(output, "s3cr3t") {
			t.Errorf("a secret is shown: %s", output)
		}
		if status != 1 || strings.Count(output, "\n") != 1 || !strings.HasPrefix(output, "halofs: ") || !strings.Contains(output, c.want) {
			t.Errorf("%v: status %d, want one line with %q:\n%s", c.args, status, c.want, output)
		}
	}
}

func TestADaemonAnswersOnReturnAndKeepsSecrets(t *testing.T) {
	const secret = "s3cr3t"
	store, point, state := smallStore(t), mounttest.Mountpoint(t), t.TempDir()
	os.WriteFile(filepath.Join(store, "U/1.0.0"), []byte("cut"), 0o644)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("signature") != secret {
			http.Error(w, "unsigned", http.StatusForbidden)
			return
		}
		http.FileServer(http.Dir(filepath.Dir(store))).ServeHTTP(w, r)
	}))
	defer web.Close()

	cmd := exec.Command(mounttest.Binary(t), "mount", web.URL+"/ocean.zarr?signature="+secret, filepath.Base(point), "--daemon")
	cmd.Dir, cmd.Env = filepath.Dir(point), append(os.Environ(), "XDG_STATE_HOME="+state)
	output, status := run(t, cmd)
	said := regexp.MustCompile(`pid (\d+), log (.*)\)`).FindStringSubmatch(output)
	if status != 0 || said == nil || !strings.HasPrefix(said[2], state) {
		t.Fatalf("status %d: %s", status, output)
	}
	if _, err := os.ReadFile(filepath.Join(point, "time/U.npy")); !errors.Is(err, syscall.EIO) {
		t.Errorf("reading a cut chunk: %v", err)
	}
	for _, file := range []string{said[2], "/proc/self/mountinfo", "/proc/" + said[1] + "/cmdline", point + "/README.txt", point + "/stats.json"} {
		text, err := os.ReadFile(file)
		if err != nil || strings.Contains(output+string(text), secret) || file == said[2] && !strings.Contains(string(text), "1.0.0") {
			t.Errorf("%s: %v\n%s%s", file, err, output, text)
		}
	}
	if info, err := os.Stat(said[2]); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the log is %v, %v", info, err)
	}
	testenv.Run(t, mounttest.Binary(t), "unmount", point)
	pid, _ := strconv.Atoi(said[1])
	testenv.Eventually(t, "the daemon ends", func() bool { return hasEnded(pid) })
}

func TestADaemonReadsARelativeSourceAndWritesItsProfiles(t *testing.T) {
	store, point := smallStore(t), mounttest.Mountpoint(t)
	cmd := exec.Command(mounttest.Binary(t), "mount", "--daemon", "--log", "log", "--cpu-profile", "cpu", "--heap-profile", "heap", "ocean.zarr", point)
	cmd.Dir = filepath.Dir(store)
	if output, status := run(t, cmd); status != 0 {
		t.Fatal(output)
	}
	checkServes(t, point)
	testenv.Run(t, mounttest.Binary(t), "unmount", point)
	for _, name := range []string{"log", "cpu", "heap"} {
		testenv.Eventually(t, name+" is written", func() bool {
			info, err := os.Stat(filepath.Join(cmd.Dir, name))
			return err == nil && info.Size() > 0
		})
	}
}

func TestASignalEndsASlowStart(t *testing.T) {
	point, asked := mounttest.Mountpoint(t), make(chan bool, 100)
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- true
		<-r.Context().Done()
	}))
	defer web.Close()
	cmd := exec.Command(mounttest.Binary(t), "mount", "--daemon", web.URL+"/ocean.zarr", point)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	<-asked
	cmd.Process.Signal(syscall.SIGTERM)
	if cmd.Wait(); cmd.ProcessState.ExitCode() != 128+int(syscall.SIGTERM) || isMounted(t, point) {
		t.Errorf("%v, mounted %t", cmd.ProcessState, isMounted(t, point))
	}
}
