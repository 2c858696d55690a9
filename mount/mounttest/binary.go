package mounttest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/halofs/halofs/internal/testing/child"
	"github.com/halofs/halofs/internal/testing/testenv"
)

// Binary returns the halofs command, built once for this test binary and removed when it exits.
// It has the race detector if the test does.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	testenv.Check(t, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	folder, err := os.MkdirTemp("", "halofs-test-")
	if err != nil {
		return "", err
	}
	if err := removeAtExit(folder); err != nil {
		return "", err
	}
	if err := os.Chmod(folder, 0o755); err != nil { // Tests run it as other users.
		return "", err
	}
	path := filepath.Join(folder, "halofs")
	if err := child.Build(context.Background(), testenv.Root(), path, fmt.Sprint("-race=", testenv.Race()), "-buildvcs=false"); err != nil {
		return "", err
	}
	return path, dependOnSources()
})

// removeAtExit has another process remove a folder, since a test binary has no hook for its end.
func removeAtExit(folder string) error {
	var pipe [2]int // Its writing end stays open until this process ends.
	if err := syscall.Pipe2(pipe[:], syscall.O_CLOEXEC); err != nil {
		return err
	}
	lifeline := os.NewFile(uintptr(pipe[0]), "lifeline")
	defer lifeline.Close()
	janitor := exec.Command("sh", "-c", `trap '' INT TERM; read -r _; rm -rf -- "$1"`, "sh", folder)
	janitor.Stdin = lifeline
	return janitor.Start()
}

// dependOnSources looks at every source file, so that go test reuses no result once one has changed.
func dependOnSources() error {
	return filepath.WalkDir(testenv.Root(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil // A build product may vanish meanwhile.
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case slices.Contains([]string{".go", ".s", ".py"}, filepath.Ext(path)):
			_, _ = os.Stat(path)
		}
		return nil
	})
}
