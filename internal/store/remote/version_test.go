package remote

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/store"
)

func TestVersionAndTimesComeFromTheServer(t *testing.T) {
	var tag atomic.Value
	serverNow := written.Add(time.Hour)
	s := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", tag.Load().(string))
		w.Header().Set("Date", serverNow.Format(http.TimeFormat))
		serveContent(w, r)
	}), Options{})
	versions := map[string]store.Version{}
	for _, etag := range []string{`"a"`, `W/"a"`, `"b"`, ""} {
		tag.Store(etag)
		all := wantBytes(t, s, "key", whole, content)
		for _, r := range []store.Request{store.Tail(4), {}} {
			if part := wantBytes(t, s, "key", r, content); part.Info != all.Info {
				t.Errorf("ETag %s: %+v for all, and %+v for a part", etag, all.Info, part.Info)
			}
		}
		if all.Size != int64(len(content)) || !all.Written.Equal(written) || !all.Answered.Equal(serverNow) || !all.Backdatable {
			t.Errorf("ETag %s: %+v", etag, all.Info)
		}
		versions[etag] = all.Version
	}
	if !versions[`"a"`].Same(versions[`W/"a"`]) || versions[`"a"`].Same(versions[`"b"`]) {
		t.Errorf("versions by ETag: %v", versions)
	}
}

func TestAgeNeverMovesTheServersTimeAhead(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	for name, c := range map[string]struct{ date, want time.Duration }{
		"a cache that keeps the original's date": {-time.Hour, 0},
		"a cache that gives the present date":    {0, 0},
		"the same, with a clock that is behind":  {-40 * time.Minute, -40 * time.Minute},
	} {
		got := serverTime(http.Header{"Date": {now.Add(c.date).UTC().Format(http.TimeFormat)}, "Age": {"3600"}})
		if !got.Equal(now.Add(c.want)) {
			t.Errorf("%s: the time is %v from now, want %v", name, got.Sub(now), c.want)
		}
	}
}

func TestOnlyWhereTheObjectsAreCanSayThatOneIsAbsent(t *testing.T) {
	var target atomic.Value
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if key, ok := strings.CutPrefix(r.URL.Path, "/store/"); ok {
			http.Redirect(w, r, target.Load().(string)+key, http.StatusFound)
		} else if r.URL.Path == "/cdn/key" {
			serveContent(w, r)
		} else {
			http.NotFound(w, r)
		}
	})
	s := open(t, server+"/store", Options{})
	target.Store("/login?next=/")
	wantFailure(t, getError(t, s, "key", whole), "redirected", "404")
	target.Store("/cdn/")
	wantAbsent(t, s, "zarr.json")
	wantBytes(t, s, "key", whole, content)
	wantAbsent(t, s, "other")
	for _, expired := range []string{"/login?sig=" + secret + "&next=/", "/expired/"} {
		target.Store(expired)
		wantFailure(t, getError(t, s, "key", whole), "redirected", "404")
	}
}

func TestServersBehindOneNameGiveTheVersionThatIsWanted(t *testing.T) {
	other := randomBytes(2, len(content))
	for name, c := range map[string]struct {
		data     []byte
		age      time.Duration
		requests int64 // for ten reads, if they are learnt to be one file
	}{"another ETag": {content, 0, 10}, "another time too": {content, time.Hour, 0}, "other bytes": {other, 0, 0}} {
		// As a balancer does, this keeps each connection to one of two servers.
		var connections sync.Map
		var count, replaced atomic.Int32
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, known := connections.Load(r.RemoteAddr); !known {
				connections.Store(r.RemoteAddr, count.Add(1)%2)
			}
			server, _ := connections.Load(r.RemoteAddr)
			w.Header().Set("ETag", fmt.Sprintf(`"%d-%d"`, server, replaced.Load()))
			if server.(int32) == 1 {
				serveContent(w, r)
			} else {
				http.ServeContent(w, r, "", written.Add(-c.age), bytes.NewReader(c.data))
			}
		}))
		defer front.Close()
		var traffic store.Traffic
		s := open(t, front.URL, Options{Traffic: &traffic})
		first := wantBytes(t, s, "key", store.Request{}, content)
		read := func(i int) {
			_ = s.Close() // The next connection goes to the other server.
			r := store.Part(int64(i), 100)
			if r.Want = &first.Info; !wantBytes(t, s, "key", r, content).Version.Same(first.Version) {
				t.Errorf("%s: read %d is of another version", name, i)
			}
		}
		read(0)
		before := traffic.Reads.Load()
		for i := range 10 {
			read(i)
		}
		if got := traffic.Reads.Load() - before; c.requests > 0 && got != c.requests {
			t.Errorf("%s: %d requests", name, got)
		}
		_ = s.Close()
		if now, err := s.Get(t.Context(), "key", store.Request{Length: 9, Want: &store.Info{Version: first.Version}}); err != nil || !now.Version.Same(first.Version) {
			t.Errorf("%s: a bare version is not found (%v)", name, err)
		}
		replaced.Add(1)
		if now, err := s.Get(t.Context(), "key", store.Request{Want: &first.Info}); err != nil || now.Version.Same(first.Version) {
			t.Errorf("%s: a replacement of the same size and time passes for the same (%v)", name, err)
		}
	}
}

func TestTheZerosOfAGatewayAreNoETag(t *testing.T) {
	var age atomic.Int64
	s := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"00000000000000000000000000000000-1"`)
		w.Header().Set("X-Amz-Request-Id", "1")
		http.ServeContent(w, r, "", written.Add(time.Duration(age.Add(1))*time.Hour), bytes.NewReader(content))
	}), Options{})
	first, second := wantBytes(t, s, "key", whole, content), wantBytes(t, s, "key", whole, content)
	if first.Version.Content == second.Version.Content || !first.Backdatable {
		t.Errorf("%+v, and then %+v", first.Info, second.Info)
	}
}
