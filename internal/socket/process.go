package socket

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A process is a client as the windows know it. It lives for as long as it is connected.
type process struct {
	id          int // 0 outside the server's PID namespace
	connections atomic.Int64
}

func (p *process) Alive() bool { return p.connections.Load() > 0 }

func (p *process) CPUTime() time.Duration {
	var used unix.Timespec
	if p.id != 0 {
		_ = unix.ClockGettime(^int32(p.id)<<3|2, &used) // As clock_getcpuclockid(3) names the clock.
	}
	return time.Duration(used.Nano())
}
