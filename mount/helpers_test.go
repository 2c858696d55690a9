package mount_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// writeStore writes an uncompressed Zarr store with one variable, U(time, y, x) of bytes, in
// chunks of one level. Each level holds its index plus one.
func writeStore(t *testing.T, store string, levels, side int) string {
	t.Helper()
	array := func(shape, chunks, dtype string) []byte {
		return fmt.Appendf(nil, `{"zarr_format": 2, "shape": %s, "chunks": %s, "dtype": %q, "order": "C",
			"compressor": null, "filters": null, "fill_value": null}`, shape, chunks, dtype)
	}
	files := map[string][]byte{
		".zgroup":      []byte(`{"zarr_format": 2}`),
		"U/.zarray":    array(fmt.Sprintf("[%d, %d, %[2]d]", levels, side), fmt.Sprintf("[1, %d, %[1]d]", side), "|u1"),
		"U/.zattrs":    []byte(`{"_ARRAY_DIMENSIONS": ["time", "y", "x"]}`),
		"time/.zarray": array(fmt.Sprintf("[%d]", levels), fmt.Sprintf("[%d]", levels), "|u1"),
		"time/.zattrs": []byte(`{"_ARRAY_DIMENSIONS": ["time"], "units": "days since 2021-03-01"}`),
	}
	metadata := map[string]json.RawMessage{}
	for name, document := range files {
		metadata[name] = document
	}
	files[".zmetadata"], _ = json.Marshal(map[string]any{"zarr_consolidated_format": 1, "metadata": metadata})
	for level := range levels {
		files["time/0"] = append(files["time/0"], byte(level))
		files[fmt.Sprintf("U/%d.0.0", level)] = bytes.Repeat([]byte{byte(level + 1)}, side*side)
	}
	for name, data := range files {
		path := filepath.Join(store, name)
		os.MkdirAll(filepath.Dir(path), 0o755)
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func smallStore(t *testing.T) string {
	t.Helper()
	return writeStore(t, filepath.Join(t.TempDir(), "ocean.zarr"), 3, 2)
}

// smallCells are the last bytes of time/U.npy in a mount of smallStore.
const smallCells = "\x01\x01\x01\x01\x02\x02\x02\x02\x03\x03\x03\x03"

func checkServes(t *testing.T, point string) {
	t.Helper()
	if got := testenv.Run(t, "tail", "-c", "12", filepath.Join(point, "time/U.npy")); got != smallCells {
		t.Errorf("the mount holds %q", got)
	}
}

func halofs(t *testing.T, args ...string) (output string, status int) {
	t.Helper()
	return run(t, exec.Command(mounttest.Binary(t), args...))
}

// run returns all that a command prints, once every process that shares its output has closed it.
func run(t *testing.T, cmd *exec.Cmd) (output string, status int) {
	t.Helper()
	var printed bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &printed, &printed, 20*time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(time.Minute, func() { cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil && cmd.ProcessState.Success() {
		t.Errorf("%v: %v", cmd.Args, err)
	}
	return printed.String(), cmd.ProcessState.ExitCode()
}

func isMounted(t *testing.T, point string) bool {
	t.Helper()
	_, err := testenv.Try(t, "findmnt", "--mountpoint", point)
	return err == nil
}

// hasEnded is also true of a process that nobody has reaped.
func hasEnded(pid int) bool {
	return !slices.ContainsFunc(threadFiles(pid, "stat"), func(stat string) bool { return !strings.Contains(stat, ") Z ") })
}

func needRoot(t *testing.T) {
	t.Helper()
	mounttest.NeedFUSE(t)
	probe := exec.Command("true")
	probe.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if err := probe.Run(); err != nil {
		testenv.Missing(t, "this test needs root, for a mount namespace: %v", err)
	}
}

// inPrivateNamespace runs a shell command and then a program, with mounts that no other process sees.
func inPrivateNamespace(setUp string, program ...string) *exec.Cmd {
	return exec.Command("unshare", append([]string{"--mount", "sh", "-ec", setUp + "\nexec \"$@\"", "sh"}, program...)...)
}
