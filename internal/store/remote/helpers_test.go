package remote

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/store"
)

// secret stands wherever a user could put one. No error may hold it.
const secret = "s3cr3t"

var (
	content = randomBytes(1, 100_000)
	written = time.Date(2021, 3, 1, 5, 20, 0, 0, time.UTC)
	whole   = store.All(1 << 20)
)

func randomBytes(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serveContent(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", written, bytes.NewReader(content))
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code><Message>You sent "+secret+"</Message></Error>")
}

func open(t *testing.T, location string, options Options) store.Store {
	t.Helper()
	s, err := NewClient(options).Open(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// slice is the slow, obvious meaning of a span.
func slice(data []byte, span store.Request) []byte {
	switch {
	case span.Whole:
		return data
	case span.Offset < 0:
		return data[int64(len(data))+span.Offset:][:span.Length]
	}
	return data[span.Offset:][:span.Length]
}

func wantBytes(t *testing.T, s store.Store, key string, span store.Request, data []byte) store.Object {
	t.Helper()
	object, err := s.Get(t.Context(), key, span)
	if err != nil {
		t.Errorf("%+v: %v", span, err)
	} else if !bytes.Equal(object.Data, slice(data, span)) {
		t.Errorf("%s %+v: wrong bytes", key, span)
	}
	return object
}

// wantFailure checks for an error that cannot pass for an absent key, and is fit to show.
func wantFailure(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil || errors.Is(err, store.ErrNotFound) {
		t.Errorf("got %v, want a failure with %q", err, words)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
	if strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), "\n") {
		t.Errorf("%q holds a secret or a second line", err)
	}
}

func getError(t *testing.T, s store.Store, key string, span store.Request) error {
	_, err := s.Get(t.Context(), key, span)
	return err
}

func wantAbsent(t *testing.T, s store.Store, key string) {
	t.Helper()
	if err := getError(t, s, key, whole); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("%s: got %v, want it absent", key, err)
	}
}
