// Package testenv holds what the tests of several packages share, and finds what they need
// from outside the module. Where that is absent a test is skipped with the reason, or fails if CI=true.
package testenv

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/option"
)

// Tests check messages as the command prints them.
func init() { option.Use(option.Flag) }

// commandTimeout ends a program that hangs on a mount.
const commandTimeout = 5 * time.Minute

// Missing skips the test for the given reason, or fails it in CI.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Race says whether the test has the race detector, which takes several times the memory and makes a sync.Pool forget.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Root is the folder that holds go.mod.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Shared returns a path in the reference data: $HALOFS_TEST_DATA, or shared/data beside the checkout.
func Shared(t testing.TB, path ...string) string {
	t.Helper()
	folder := cmp.Or(os.Getenv("HALOFS_TEST_DATA"), filepath.Join(Root(), "..", "shared", "data"))
	return existing(t, filepath.Join(folder, filepath.Join(path...)), "set HALOFS_TEST_DATA to the reference data")
}

// Ferret returns a data file of Debian's ferret-datasets, or their folder for "".
func Ferret(t testing.TB, name string) string {
	t.Helper()
	return existing(t, filepath.Join("/usr/share/ferret-vis/data", name), "install Debian's ferret-datasets")
}

func existing(t testing.TB, path, remedy string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		Missing(t, "%s is absent: %s", path, remedy)
	}
	return path
}

// Tool returns the path of a program on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s is not installed", name)
	}
	return path
}

// Python returns an interpreter that has the modules: $HALOFS_PYTHON, or python3.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	return interpreter(t, "HALOFS_PYTHON", modules)
}

// ParcelsPython returns an interpreter with Parcels 3: $HALOFS_PARCELS_PYTHON, or
// python3. Parcels pins Zarr 2, so it needs an environment of its own.
func ParcelsPython(t testing.TB) string {
	t.Helper()
	return interpreter(t, "HALOFS_PARCELS_PYTHON", []string{"parcels"})
}

var foundModules sync.Map

func interpreter(t testing.TB, variable string, modules []string) string {
	t.Helper()
	python := os.Getenv(variable)
	if python == "" {
		python = Tool(t, "python3")
	}
	const probe = "import importlib.util, sys; sys.exit(importlib.util.find_spec(sys.argv[1]) is None)"
	for _, module := range modules {
		key := [2]string{python, module}
		if _, ok := foundModules.Load(key); !ok && exec.Command(python, "-c", probe, module).Run() != nil {
			Missing(t, "%s has no module %s: install it, or set %s to another interpreter", python, module, variable)
		}
		foundModules.Store(key, true)
	}
	return python
}

// Run runs a program under a timeout and returns its output. It fails the test if the program does.
func Run(t testing.TB, name string, args ...string) string {
	t.Helper()
	out, err := Try(t, name, args...)
	Check(t, err)
	return out
}

// Try is Run for a program that may fail. The error holds what the program printed.
func Try(t testing.TB, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), commandTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, 5*time.Second
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s %.200s: %w\n%s%s", name, strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String(), nil
}
