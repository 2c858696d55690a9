package remotetest

import (
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/testenv"
)

// A Fault is what the proxy does to one request.
type Fault int

// Every fault after None may pass, so a client should try again.
const (
	None        Fault = iota
	Delay             // answers 20 ms late
	Reset             // drops the connection and sends nothing
	Cut               // announces the body's length and sends half
	CutChunked        // sends half a body with no length announced
	Stall             // sends half the body, then nothing until the client gives up
	Throttle          // status 429
	Unavailable       // status 503
	IgnoreRange       // sends the whole object
	faultCount
)

// A Proxy passes requests on with their Host header, so that signatures hold.
type Proxy struct {
	URL string

	mu     sync.Mutex
	choose func(*http.Request) Fault
	dealt  [faultCount]int
}

// StartProxy starts a proxy with no faults in front of a server.
func StartProxy(t testing.TB, server string) *Proxy {
	t.Helper()
	target, err := url.Parse(server)
	testenv.Check(t, err)
	upstream := httputil.NewSingleHostReverseProxy(target)
	upstream.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	p := &Proxy{}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.serve(w, r, upstream) }))
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	p.URL = front.URL
	return p
}

// Inject has choose pick each request's fault, one request at a time. Nil ends the faults.
func (p *Proxy) Inject(choose func(*http.Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.choose = choose
}

// InjectAtRandom deals each kind of fault in turn to about a third of the requests.
func (p *Proxy) InjectAtRandom(seed uint64) {
	random := rand.New(rand.NewPCG(seed, seed))
	last := None
	p.Inject(func(*http.Request) Fault {
		if random.IntN(3) > 0 {
			return None
		}
		last = last%(faultCount-1) + 1
		return last
	})
}

// DealtEveryFault reports whether each kind of fault has been met.
func (p *Proxy) DealtEveryFault() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Min(p.dealt[:]) > 0
}

func (p *Proxy) next(r *http.Request) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	fault := None
	if p.choose != nil {
		fault = p.choose(r)
	}
	p.dealt[fault]++
	return fault
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
	switch fault := p.next(r); fault {
	case Delay:
		time.Sleep(20 * time.Millisecond)
		upstream.ServeHTTP(w, r)
	case Reset:
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_ = conn.(*net.TCPConn).SetLinger(0)
			_ = conn.Close()
		}
	case Cut, CutChunked, Stall:
		sendHalf(w, r, upstream, fault != CutChunked)
		if fault == Stall {
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler)
	case Throttle:
		w.WriteHeader(http.StatusTooManyRequests)
	case Unavailable:
		http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
	case IgnoreRange:
		r.Header.Del("Range")
		upstream.ServeHTTP(w, r)
	default:
		upstream.ServeHTTP(w, r)
	}
}

func sendHalf(w http.ResponseWriter, r *http.Request, upstream http.Handler, announceLength bool) {
	answer := httptest.NewRecorder()
	upstream.ServeHTTP(answer, r)
	maps.Copy(w.Header(), answer.Header())
	w.Header().Del("Content-Length")
	if announceLength {
		w.Header().Set("Content-Length", strconv.Itoa(answer.Body.Len()))
	}
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
}
