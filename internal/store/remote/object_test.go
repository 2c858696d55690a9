package remote

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/testing/remotetest"
)

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

func TestEveryKindOfServerGivesTheSameBytes(t *testing.T) {
	size := int64(len(content))
	for name, handler := range map[string]http.HandlerFunc{
		"honours ranges": serveContent,
		"ignores ranges": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(len(content)))
			_, _ = w.Write(content)
		},
		"claims ranges and ignores them": func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("Range")
			serveContent(w, r)
		},
		"gives no length": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) },
		"compresses unasked": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(gzipped(content))
		},
		"sends a wider range": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Range") != "" {
				r.Header.Set("Range", "bytes=0-")
			}
			serveContent(w, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, serve(t, handler), Options{})
			for _, span := range []store.Request{
				store.All(size), store.Part(0, 1), store.Part(777, 50_000), store.Part(size-1, 1), store.Part(5, 0),
				store.Tail(20), store.Tail(size), store.Part(-100, 10),
			} {
				wantBytes(t, s, "key", span, content)
			}
			for _, span := range []store.Request{store.Part(size-1, 2), store.Part(size, 1), store.Tail(size + 1)} {
				wantFailure(t, getError(t, s, "key", span), "truncated")
			}
			wantFailure(t, getError(t, s, "key", store.All(size-1)), "limit")
		})
	}
}

func TestWrongAnswersAreRefused(t *testing.T) {
	for _, c := range []struct {
		contentRange, encoding string
		length                 int
		span                   store.Request
		want                   string
	}{
		{"bytes 11-20/100000", "", 10, store.Part(10, 10), "wrong range"},
		{"bytes 0-9/100000", "", 10, store.Part(10, 10), "wrong range"},
		{"bytes 10-14/100000", "", 5, store.Part(10, 10), "wrong range"},
		{"bytes 10-19/100000", "", 100, store.Part(10, 10), "wrong range"},
		{"bytes 0-10/100000", "", 11, store.Tail(10), "wrong range"}, // "-10" taken for "0-10"
		{"bytes 90-99/*", "", 10, store.Tail(10), "wrong range"},
		{"", "", 10, store.Part(10, 10), "without saying which"},
		{"bytes 0-9/100000", "", 10, whole, "without being asked"},
		{"bytes 10-19/100000", "gzip", 10, store.Part(10, 10), "Content-Encoding"},
	} {
		s := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Range", c.contentRange)
			w.Header().Set("Content-Encoding", c.encoding)
			w.WriteHeader(http.StatusPartialContent)
			_, _ = w.Write(content[:c.length])
		}), Options{})
		wantFailure(t, getError(t, s, "key", c.span), c.want)
	}
}

func TestContentEncoding(t *testing.T) {
	remotetest.Isolate(t)
	packed := gzipped(content)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Accept-Encoding"); got != "identity" {
			t.Errorf("Accept-Encoding is %q", got)
		}
		name, damage, _ := strings.Cut(r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:], "-")
		w.Header().Set("Content-Encoding", name)
		_, _ = w.Write(packed[:len(packed)-len(damage)])
	})
	web := open(t, server, Options{})
	wantFailure(t, getError(t, web, "br", whole), "Content-Encoding", "br")
	wantFailure(t, getError(t, web, "gzip-cut", whole))
	wantBytes(t, web, "identity", whole, packed)
	wantBytes(t, open(t, "s3://bucket", Options{Endpoint: server}), "gzip", whole, packed)
}

func TestHugeClaimsAreRefusedUnread(t *testing.T) {
	var traffic store.Traffic
	s := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(int64(1)<<50))
		_, _ = w.Write(content)
	}), Options{Traffic: &traffic})
	wantFailure(t, getError(t, s, "key", whole), "limit")
	wantFailure(t, getError(t, s, "key", store.Tail(16)), "ignores byte ranges", "256 MiB")
	wantFailure(t, getError(t, s, "key", store.Part(1<<40, 16)), "ignores byte ranges")
	if got := traffic.Bytes.Load(); got != 0 {
		t.Errorf("read %d bytes", got)
	}
}

func TestATailIsAskedForAgainWithAStart(t *testing.T) {
	var traffic store.Traffic
	s := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("Range"), "bytes=-") {
			r.Header.Del("Range")
		}
		serveContent(w, r)
	}), Options{Traffic: &traffic})
	wantBytes(t, s, "key", store.Tail(16), content)
	if reads, bytes := traffic.Reads.Load(), traffic.Bytes.Load(); reads != 2 || bytes != 16 {
		t.Errorf("%d requests for %d bytes, want 2 for 16", reads, bytes)
	}
}
