package remote

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/testing/remotetest"
)

func TestRealS3(t *testing.T) {
	remotetest.Isolate(t)
	s3 := remotetest.StartS3(t)
	t.Setenv("AWS_ACCESS_KEY_ID", remotetest.KeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", remotetest.Secret)
	t.Setenv("STORAGE_EMULATOR_HOST", s3.Endpoint)
	signed, anonymous := Options{Endpoint: s3.Endpoint}, Options{Endpoint: s3.Endpoint, Anonymous: true}
	for _, bucket := range []string{remotetest.Private, remotetest.Public, remotetest.Unlisted} {
		s3.Put(t, bucket+"/a.zarr/U/0", content)
	}

	t.Run("every scheme", func(t *testing.T) {
		for location, options := range map[string]Options{
			"s3://private/a.zarr": signed, "s3://public/a.zarr/": anonymous, "gs://public/a.zarr": {}, s3.Endpoint + "/public/a.zarr": {},
		} {
			s := open(t, location, options)
			for _, span := range []store.Request{whole, store.Part(10, 5000), store.Tail(16)} {
				wantBytes(t, s, "U/0", span, content)
			}
			wantAbsent(t, s, "U/1")
			wantFailure(t, getError(t, s, "U/0", store.Part(99_999, 2)), "truncated")
			wantFailure(t, getError(t, s, "U/0", store.Part(200_000, 2)), "truncated")
		}
		object, err := NewClient(Options{}).Get(t.Context(), s3.Presign(t, "private/a.zarr/U/0"), store.Tail(9))
		if err != nil || !slices.Equal(object.Data, content[len(content)-9:]) {
			t.Errorf("a presigned URL: %v", err)
		}
	})

	t.Run("odd names", func(t *testing.T) {
		names := []string{"100%", "a b", "a+b", "k=v&w", "température", "x,y:(z)*~'"}
		s := open(t, "s3://private/odd root+é", signed)
		for _, name := range names {
			s3.Put(t, "private/odd root+é/group/"+name+"/0", []byte(name))
			wantBytes(t, s, "group/"+name+"/0", whole, []byte(name))
		}
		if got, err := s.List(t.Context(), "group"); err != nil || !slices.Equal(got, names) {
			t.Errorf("got %q, %v", got, err)
		}
	})

	t.Run("paged listing", func(t *testing.T) {
		var want []string
		for i := range 1010 {
			want = append(want, fmt.Sprintf("%04d", i))
			s3.Put(t, "private/many/"+want[i]+"/k", nil)
		}
		var traffic store.Traffic
		got, err := open(t, "s3://private/many", Options{Endpoint: s3.Endpoint, Traffic: &traffic}).List(t.Context(), "")
		if err != nil || !slices.Equal(got, want) || traffic.Reads.Load() != 2 {
			t.Errorf("%d names in %d pages, %v", len(got), traffic.Reads.Load(), err)
		}
	})

	t.Run("refusals", func(t *testing.T) {
		wantFailure(t, getError(t, open(t, "s3://nowhere/a.zarr", signed), "U/0", whole), "bucket does not exist")
		wantFailure(t, getError(t, open(t, "s3://private/a.zarr", anonymous), "U/0", whole), "denied", "AWS_ACCESS_KEY_ID")
		wantFailure(t, getError(t, open(t, "gs://private/a.zarr", Options{}), "U/0", whole), "public buckets only")
		if _, err := open(t, "s3://unlisted/a.zarr", anonymous).List(t.Context(), ""); !errors.Is(err, store.ErrUnlistable) {
			t.Errorf("listing without the right to: %v", err)
		}
		t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
		wantFailure(t, getError(t, open(t, "s3://private/a.zarr", signed), "U/0", whole), "SignatureDoesNotMatch", "--anonymous")
	})

	t.Run("rewritten, emptied, removed", func(t *testing.T) {
		s := open(t, "s3://private/changing", signed)
		var versions []store.Version
		for _, data := range [][]byte{content, randomBytes(9, len(content)), {}} {
			s3.Put(t, "private/changing/key", data)
			versions = append(versions, wantBytes(t, s, "key", whole, data).Version)
		}
		if len(slices.Compact(versions)) != 3 {
			t.Errorf("versions %v", versions)
		}
		wantFailure(t, getError(t, s, "key", store.Tail(16)), "truncated")
		s3.Delete(t, "private/changing/key")
		wantAbsent(t, s, "key")
	})

	t.Run("through faults", func(t *testing.T) {
		proxy := remotetest.StartProxy(t, s3.Endpoint)
		proxy.InjectAtRandom(1)
		s := open(t, "s3://private/a.zarr", Options{Endpoint: proxy.URL, Timeout: 6 * time.Second})
		var wg sync.WaitGroup
		for reader := range uint64(24) {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(reader, 0))
				offset := random.Int64N(int64(len(content)))
				for _, span := range []store.Request{whole, store.Tail(offset + 1), store.Part(offset, 1+random.Int64N(int64(len(content))-offset))} {
					wantBytes(t, s, "U/0", span, content)
				}
				wantAbsent(t, s, "U/1")
				if got, err := s.List(t.Context(), ""); err != nil || !slices.Equal(got, []string{"U"}) {
					t.Errorf("listed %q, %v", got, err)
				}
			})
		}
		wg.Wait()
		if !proxy.DealtEveryFault() {
			t.Error("some kind of fault was never met")
		}
	})
}
