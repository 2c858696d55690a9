package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/testing/remotetest"
)

func TestOnlyADefiniteNotFoundIsAbsent(t *testing.T) {
	remotetest.Isolate(t)
	const absent = ""
	for _, c := range []struct {
		status  int
		code    string
		web, s3 string
		retried bool
	}{
		{404, "NoSuchKey", absent, absent, false},
		{404, "", absent, "check --endpoint", false},
		{404, "NoSuchBucket", "bucket does not exist", "bucket does not exist", false},
		{410, "", "410 Gone", "410 Gone", false},
		{204, "", "204", "204", false},
		{304, "", "304", "304", false},
		{401, "", "signature has not expired", "no credentials were sent", false},
		{403, "AccessDenied", "absent key is denied too", "absent key is denied too", false},
		{403, "InvalidObjectState", "archived", "archived", false},
		{403, "RequestTimeTooSkewed", "clock", "clock", false},
		{400, "ExpiredToken", "permission denied", "ExpiredToken", false},
		{400, "sent " + secret, "400 Bad Request", "400 Bad Request", false},
		{501, "", "501", "501", false},
		{400, "RequestTimeout", "gave up", "gave up", true},
		{408, "", "gave up", "gave up", true},
		{429, "", "gave up", "gave up", true},
		{500, "InternalError", "InternalError", "gave up", true},
		{503, "SlowDown", "--timeout", "SlowDown", true},
	} {
		t.Run(strconv.Itoa(c.status)+c.code, func(t *testing.T) {
			server := serve(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, c.status, c.code) })
			var wg sync.WaitGroup
			for location, want := range map[string]string{server + "/a?sig=" + secret: c.web, "s3://bucket/a": c.s3} {
				var traffic store.Traffic
				options := Options{Endpoint: server, Traffic: &traffic}
				if c.retried {
					options.Timeout = 900 * time.Millisecond
				}
				s := open(t, location, options)
				wg.Go(func() {
					if want == absent {
						wantAbsent(t, s, "key")
					} else {
						wantFailure(t, getError(t, s, "key", whole), want)
					}
					// Backoff from 50 ms leaves room for six attempts at most.
					if n := traffic.Reads.Load(); c.retried != (n > 1) || n > 6 {
						t.Errorf("%s: %d requests", location, n)
					}
				})
			}
			wg.Wait()
		})
	}
}

func TestDenialIsAPermissionError(t *testing.T) {
	s := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, 403, "AccessDenied") }), Options{})
	if err := getError(t, s, "zarr.json", whole); !errors.Is(err, fs.ErrPermission) {
		t.Error(err)
	}
}

func TestEachFaultIsRetriedAndThenAnError(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/no-bucket" {
			refuse(w, http.StatusNotFound, "NoSuchBucket")
			return
		}
		serveContent(w, r)
	})
	for name, fault := range map[string]remotetest.Fault{
		"reset": remotetest.Reset, "cut": remotetest.Cut, "cut chunked": remotetest.CutChunked,
		"stall": remotetest.Stall, "429": remotetest.Throttle, "503": remotetest.Unavailable,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := remotetest.StartProxy(t, server)
			s := open(t, proxy.URL+"?sig="+secret, Options{Timeout: 1500 * time.Millisecond})
			faulty := false
			proxy.Inject(func(*http.Request) remotetest.Fault {
				if faulty = !faulty; faulty {
					return fault
				}
				return remotetest.None
			})
			wantBytes(t, s, "key", whole, content)
			wantBytes(t, s, "key", store.Part(9, 90_000), content)
			wantFailure(t, getError(t, s, "no-bucket", whole), "bucket does not exist")
			proxy.Inject(func(*http.Request) remotetest.Fault { return fault })
			wantFailure(t, getError(t, s, "key", whole), "gave up")
		})
	}
}

func TestOnlyProgressKeepsAnAttemptAlive(t *testing.T) {
	t.Parallel()
	long := randomBytes(2, 40*progressBytes)
	s := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		step := map[string]int{"/steady": progressBytes, "/trickle": 1}[r.URL.Path]
		for sent := 0; sent < len(long) && r.Context().Err() == nil; sent += step {
			if step > 0 {
				_, _ = w.Write(long[sent:][:step])
				_ = http.NewResponseController(w).Flush()
			}
			time.Sleep(50 * time.Millisecond)
		}
	}), Options{Timeout: 1500 * time.Millisecond})
	var wg sync.WaitGroup
	wg.Go(func() { wantBytes(t, s, "steady", whole, long) }) // It outlasts the timeout.
	wg.Go(func() { wantFailure(t, getError(t, s, "trickle", whole), "stalled") })
	wg.Go(func() { wantFailure(t, getError(t, s, "silent", whole), "stalled") })
	wg.Wait()
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	for _, header := range []string{"1", written.Add(time.Second).Format(http.TimeFormat)} {
		var notBefore atomic.Pointer[time.Time]
		var traffic store.Traffic
		s := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			notBefore.CompareAndSwap(nil, new(time.Now().Add(time.Second)))
			if time.Now().After(*notBefore.Load()) {
				serveContent(w, r)
				return
			}
			w.Header().Set("Date", written.Format(http.TimeFormat))
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		}), Options{Traffic: &traffic})
		wantBytes(t, s, "key", whole, content)
		if n := traffic.Reads.Load(); n != 2 {
			t.Errorf("Retry-After %s: %d requests, want 2", header, n)
		}
	}
	var traffic store.Traffic
	s := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusServiceUnavailable)
	}), Options{Traffic: &traffic})
	wantFailure(t, getError(t, s, "key", whole), "wait 1h0m0s", "gave up")
	if n := traffic.Reads.Load(); n != 1 {
		t.Errorf("%d requests to a server that asked for an hour", n)
	}
}

func TestCancellingEndsARequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := open(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}), Options{})
	if _, err := s.Get(ctx, "key", whole); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestAServerThatNeverAnsweredFailsSoon(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(serveContent))
	known := open(t, server.URL, Options{Timeout: 900 * time.Millisecond})
	wantBytes(t, known, "key", whole, content)
	server.Close()
	wantFailure(t, getError(t, known, "key", whole), "gave up")

	var traffic store.Traffic
	wantFailure(t, getError(t, open(t, server.URL+"?sig="+secret, Options{Traffic: &traffic}), "key", whole), "cannot connect")
	if n := traffic.Reads.Load(); n != firstDials {
		t.Errorf("%d attempts, want %d", n, firstDials)
	}
}

func TestTLS(t *testing.T) {
	plain := serve(t, serveContent)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/downgrade" {
			http.Redirect(w, r, plain, http.StatusFound)
			return
		}
		serveContent(w, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	var traffic store.Traffic
	wantFailure(t, getError(t, open(t, server.URL, Options{Traffic: &traffic}), "key", whole), "certificate")
	wantFailure(t, getError(t, open(t, "https"+plain[len("http"):], Options{Traffic: &traffic}), "key", whole), "TLS")
	if n := traffic.Reads.Load(); n != 2 {
		t.Errorf("%d attempts, want one each", n)
	}
	trusting := open(t, server.URL, Options{})
	trusting.(*folder).client.transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	wantBytes(t, trusting, "key", store.Tail(100), content)
	wantFailure(t, getError(t, trusting, "downgrade", whole), "less secure")
}
