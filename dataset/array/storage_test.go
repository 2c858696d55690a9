package array

import (
	"math"
	"sync/atomic"
	"testing"
)

func TestMeasureScalesUpASampleThatMissesNoColumn(t *testing.T) {
	var asked atomic.Int64
	got, err := MeasureChunks(t.Context(), []int{1000, 4}, 1000, func(index []int) (int64, error) {
		asked.Add(1)
		return int64(index[1]), nil
	})
	if err != nil || !got.Estimated || asked.Load() != 1000 || math.Abs(float64(got.Bytes)-6000) > 400 {
		t.Errorf("got %+v, %v from %d chunks, want about 6000 bytes from 1000", got, err, asked.Load())
	}
}
