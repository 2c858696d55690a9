package buffers

import "testing"

func TestBuffersAreLongEnoughAndWasteLittle(t *testing.T) {
	for n := 0; n < 1<<22; n += 1 + n/37 {
		b := Get(n)
		if len(b) != n || cap(b) > max(smallest, n+n/16) {
			t.Fatalf("Get(%d) has length %d and capacity %d", n, len(b), cap(b))
		}
		Put(b)
	}
}

// A slice that was cut at its start is shorter than its class, and must never be handed out as a whole one.
func TestPutIgnoresForeignSlices(t *testing.T) {
	foreign := make([]byte, 1000)
	Put(foreign)
	Put(nil)
	if b := Get(1000); &b[0] == &foreign[0] {
		t.Error("got a slice of the wrong capacity back")
	}
}
