// Package memory knows how much memory the process may use, and keeps it to a budget.
package memory

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// largest is beyond any machine, and leaves room for arithmetic on a budget.
const largest = 1 << 56

// Parse reads a size such as 2GiB, 2GB, 2G, 2Gi or "1.5 gb". A bare K, M, G or T
// counts in powers of 1024, as in Slurm, Docker and the JVM.
func Parse(text string) (int64, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if strings.Contains(text, ",") {
		// "1,5GB" is one and a half in much of the world, and would be read as 15.
		return 0, errors.New("write the size without a comma, such as 1.5GiB")
	}
	if strings.TrimRight(text, "kmgt") != text {
		text += "i"
	}
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > largest {
		return 0, errors.New("not a size such as 512MiB or 2GB")
	}
	return int64(bytes), nil
}

// Bound is the most that a process with a budget may have resident.
func Bound(budget int64) int64 { return budget + budget/4 + 64e6 }

// Peak is the most memory that a process has had resident.
func Peak(pid int) (int64, error) { return fromStatus(pid, "VmHWM:") }

// Shared is how much of a process's resident memory it shares with its Python clients. It is their
// arrays, so Bound leaves it out.
func Shared(pid int) (int64, error) { return fromStatus(pid, "RssShmem:") }

func fromStatus(pid int, field string) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(status), field)
	var kib int64
	_, err = fmt.Sscan(value, &kib)
	return kib << 10, err
}

// runtimeAllowance is the Go runtime's share of the 64 MB that a process may use
// besides 1.25 times its budget. The rest is for the program's code.
const runtimeAllowance = 32 << 20

// LimitRuntime makes the garbage collector keep the process within 1.25 × budget
// + 64 MB. A limit that the user set through GOMEMLIMIT stays.
func LimitRuntime(budget int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(budget + budget/4 + runtimeAllowance)
	}
}

// CollectOften collects garbage every second or so, until done is closed. Left
// alone, the runtime lets it pile up to the size of the decoded data, so that a
// long run would take twice the memory of a short one.
func CollectOften(done <-chan struct{}) {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var collected uint64
	for pause := time.Second; ; {
		select {
		case <-done:
			return
		case <-time.After(pause):
		}
		if metrics.Read(allocated); allocated[0].Value.Uint64()-collected > 4<<20 {
			start := time.Now()
			runtime.GC()
			collected, pause = allocated[0].Value.Uint64(), max(time.Second, 100*time.Since(start))
		}
	}
}

// Available is the machine's memory, or the tightest limit of the process's control groups and its Slurm job if that is less.
func Available() int64 {
	return min(physical(), cgroupLimit(os.DirFS("/")), slurmLimit(os.Getenv))
}

const unlimited = math.MaxInt64
