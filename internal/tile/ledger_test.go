package tile

import "testing"

func TestTheLedgerStaysWithinItsLimit(t *testing.T) {
	l := newLedger()
	for number := range 100_000 {
		l.crossOff(bundleID{number: number}, 1, 0, 1, []int{0, 1, 2})
	}
	if entries, bytes := l.entries.Size(); entries == 0 || bytes > maxLedgerBytes || entries > maxLedgerBytes/bytesPerEntry {
		t.Errorf("%d bytes in %d entries", bytes, entries)
	}
}
