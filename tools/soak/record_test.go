package main

import (
	"strings"
	"testing"
)

func TestEachKindOfGrowthFailsTheSoak(t *testing.T) {
	for want, spoil := range map[string]func(*record){
		"":               func(*record) {},
		"peak bytes":     func(r *record) { r.after.peak = 200e6 },
		"resident bytes": func(r *record) { r.during[2].resident = 140e6 },
		"goroutines":     func(r *record) { r.after.goroutines = 60 },
		"descriptors":    func(r *record) { r.after.descriptors = 10 },
	} {
		idle, busy := sample{20e6, 190e6, 12, 9, 0}, sample{120e6, 190e6, 90, 30, 10e6}
		r := record{idle, idle, []sample{idle, busy, busy}}
		spoil(&r)
		if err := r.check(100e6); (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
