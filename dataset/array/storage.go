package array

import (
	"context"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/nd"
)

// Storage is how a source holds an array.
type Storage struct {
	Codecs    []string // its filters and compressors, in the order of encoding
	Bytes     int64    // what its chunks take, or UnknownSize
	Estimated bool     // Bytes is scaled up from a sample
}

// UnknownSize is the Bytes of an array whose store does not give sizes.
const UnknownSize = -1

// A Measure finds an array's Storage without reading cells. It looks at no more than about so many chunks or files.
type Measure func(ctx context.Context, most int) (Storage, error)

// MeasureChunks adds up the stored sizes of chunks. An absent one has 0.
func MeasureChunks(ctx context.Context, counts []int, most int, size func(index []int) (int64, error)) (Storage, error) {
	return sumOfSample(ctx, nd.Cells(counts), most, func(i int) (Storage, error) {
		bytes, err := size(nd.Unravel(i, counts))
		return Storage{Bytes: bytes}, err
	})
}

// MeasureFiles is the Measure of an array that is joined from the parts that several files hold.
func MeasureFiles(count int, measure func(ctx context.Context, file, most int) (Storage, error)) Measure {
	const mostFiles, leastChunks = 64, 4
	return func(ctx context.Context, most int) (Storage, error) {
		files := max(min(count, mostFiles, most/leastChunks), 1)
		return sumOfSample(ctx, count, files, func(i int) (Storage, error) { return measure(ctx, i, most/files) })
	}
}

// sumOfSample takes one item from each of some equal stretches: at random, since a fixed step could fall in with the chunks' rows.
func sumOfSample(ctx context.Context, count, most int, measure func(i int) (Storage, error)) (Storage, error) {
	sample, random := make([]Storage, min(count, max(most, 1))), rand.New(rand.NewPCG(1, 1))
	stretch := float64(count) / float64(len(sample))
	workers, stopped := errgroup.WithContext(ctx)
	workers.SetLimit(readParallel)
	for k := range sample {
		i := k
		if len(sample) < count {
			i = min(int((float64(k)+random.Float64())*stretch), count-1)
		}
		workers.Go(func() (err error) {
			if err = stopped.Err(); err == nil {
				sample[k], err = measure(i)
			}
			return err
		})
	}
	err := workers.Wait()
	sum := Storage{Estimated: len(sample) < count}
	for _, part := range sample {
		sum.Bytes, sum.Estimated = sum.Bytes+part.Bytes, sum.Estimated || part.Estimated
		for _, codec := range part.Codecs {
			if !slices.Contains(sum.Codecs, codec) {
				sum.Codecs = append(sum.Codecs, codec)
			}
		}
	}
	switch {
	case err != nil || slices.ContainsFunc(sample, func(part Storage) bool { return part.Bytes == UnknownSize }):
		sum.Bytes = UnknownSize
	case len(sample) < count:
		sum.Bytes = int64(min(float64(sum.Bytes)*stretch, 1<<62))
	}
	return sum, err
}
