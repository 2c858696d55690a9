package integration

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

func TestInputsThatAreEasilyMisread(t *testing.T) { runCases(t, "misread") }

func TestRealArchivesMountAtTheFirstTry(t *testing.T) { runCases(t, "archives") }

func TestInfoAndShowAgreeWithOtherReaders(t *testing.T) { runCases(t, "looking") }

// runCases runs each case of a module in testdata/cases as a subtest. One Python process does them all, and asks for its mounts.
func runCases(t *testing.T, module string) {
	for _, tool := range []string{"cdo", "gdaltransform", "ncecat"} {
		testenv.Tool(t, tool)
	}
	mounttest.NeedFUSE(t)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	python := testenv.Python(t, "xarray", "netCDF4", "rioxarray")
	cmd := exec.CommandContext(ctx, python, "-B", "testdata/cases/harness.py", module, mounttest.Binary(t), testenv.Shared(t, "cases"))
	cmd.Stderr = os.Stderr
	requests, replies := json.NewDecoder(testenv.Must(cmd.StdoutPipe())), json.NewEncoder(testenv.Must(cmd.StdinPipe()))
	testenv.Check(t, cmd.Start())
	var names []string
	testenv.Check(t, requests.Decode(&names))
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			testenv.Check(t, replies.Encode([]string{name, t.TempDir()}))
			for {
				var request struct {
					Mount   []string
					Failure string
				}
				if testenv.Check(t, requests.Decode(&request)); request.Failure != "" {
					t.Fatal(request.Failure)
				} else if request.Mount == nil {
					return
				}
				if m, err := mounttest.Try(t, request.Mount[0], request.Mount[1:]...); err != nil {
					testenv.Check(t, replies.Encode([]string{"", err.Error()}))
				} else {
					testenv.Check(t, replies.Encode([]string{m.Path(), ""}))
				}
			}
		})
	}
	testenv.Check(t, replies.Encode(nil))
	testenv.Check(t, cmd.Wait())
}
