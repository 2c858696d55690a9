//go:build !cgo

package h3

import (
	"strings"
	"testing"
)

func TestRefusedByName(t *testing.T) {
	if _, err := New(4); err == nil || !strings.Contains(err.Error(), "H3 grids need a build with cgo") {
		t.Errorf("got %v", err)
	}
}
