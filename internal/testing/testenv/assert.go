package testenv

import (
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Must returns a value that set-up cannot do without, and panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError fails the test unless there is an error that says each of the parts.
func WantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

// Eventually waits for a condition, and ends the test if it does not come to hold.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

// WantRefusal runs a program, which must fail with one line that holds cause.
func WantRefusal(t testing.TB, cause, name string, args ...string) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	if err == nil || !strings.Contains(string(out), cause) || strings.Count(string(out), "\n") != 1 {
		t.Errorf("%q: got %v and %q, want one line that says %q", args, err, out, cause)
	}
}
