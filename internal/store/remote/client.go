package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/halofs/halofs/internal/stall"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/diskcache"
)

const (
	maxRedirects  = 10
	maxRemembered = 1 << 14 // of each kind of fact about URLs
)

// A Client is a store.Getter whose keys are URLs, over shared connections. It is safe for concurrent use.
type Client struct {
	options     Options
	transport   *http.Transport
	s3Transport *http.Transport                  // may trust other authorities
	cache       func() (*diskcache.Cache, error) // opened for the first URL; nil if there is none
	answered    atomic.Bool                      // some server has answered, so a failure to connect is no typing mistake
	// roots has each host that has given an object, alone and with the place to which it redirected a store's root.
	roots   *lru.Cache[string, struct{}]
	twins   *lru.Cache[twin, struct{}]
	undated *lru.Cache[uint64, struct{}] // the versions of URLs whose date is always the present

	mu      sync.Mutex
	account *account // loaded for the first s3:// URL
	buckets map[string]*bucket
}

// NewClient returns a client that has contacted nothing yet.
func NewClient(options Options) *Client {
	if options.Timeout <= 0 {
		options.Timeout = DefaultTimeout
	}
	limit := options.Timeout / stallsPerTimeout
	c := &Client{options: options, transport: newTransport(limit), s3Transport: newTransport(limit), buckets: map[string]*bucket{}}
	c.cache = sync.OnceValues(func() (*diskcache.Cache, error) {
		if options.Cache == "" {
			return nil, nil
		}
		return diskcache.Open(options.Cache, cmp.Or(options.CacheSize, DefaultCacheSize))
	})
	c.roots, _ = lru.New[string, struct{}](maxRemembered)
	c.twins, _ = lru.New[twin, struct{}](maxRemembered)
	c.undated, _ = lru.New[uint64, struct{}](maxRemembered)
	return c
}

// Get implements store.Getter.
func (c *Client) Get(ctx context.Context, location string, r store.Request) (store.Object, error) {
	p, err := c.locate(ctx, location)
	if err != nil {
		return store.Object{}, err
	}
	return c.get(ctx, p, r)
}

// Traits implements store.Getter.
func (c *Client) Traits() store.Traits { return store.Traits{Remote: true} }

// Close drops the idle connections. The cache's folder is left to the garbage collector, as reads may still be under way.
func (c *Client) Close() error {
	c.transport.CloseIdleConnections()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.account != nil { // Any use fixes a transport's TLS settings.
		c.s3Transport.CloseIdleConnections()
	}
	return nil
}

// A request is a GET that can be sent any number of times.
type request struct {
	place
	query     string // of a listing
	byteRange string
	timer     *stall.Timer // of one attempt
}

// send makes one attempt, through redirects, and returns a response with status 200 or 206.
//
// It follows redirects itself, because http.Client would hand a session token
// to any host, and a signed query too, as the referrer.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	b, _ := r.service.(*bucket)
	var redirected *url.URL
	for range maxRedirects + 1 {
		var region string
		if b != nil {
			region = b.currentRegion()
		}
		home := r.address(r.key)
		home.RawQuery = cmp.Or(r.query, home.RawQuery)
		target := cmp.Or(redirected, home)
		atHome := target.Scheme == home.Scheme && target.Host == home.Host
		isSigned := atHome && b != nil && b.keys != nil

		response, err := c.roundTrip(ctx, r, target, atHome)
		if err != nil {
			return nil, err
		}
		root, keepsKey := "", true
		if redirected != nil {
			root, keepsKey = strings.CutSuffix(target.Host+target.Path, "/"+r.key)
		}
		if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
			c.roots.Add(home.Host, struct{}{})
			c.roots.Add(home.Host+" "+root, struct{}{})
			if isSigned {
				b.keys.accepted.Store(true)
			}
			return response, nil
		}
		refusal := readRefusal(response)
		// Only the place that gives the store's other objects can say that one is absent.
		astray := b == nil && redirected != nil && !(keepsKey && (!c.roots.Contains(home.Host) || c.roots.Contains(home.Host+" "+root)))
		switch {
		case b != nil && atHome && b.moveTo(refusal.region, region):
			redirected = nil
		case refusal.location != "":
			if redirected, err = follow(target, refusal.location); err != nil {
				return nil, err
			}
		case isSigned && refusal.isOfOldCredentials() && b.keys.expire():
			return nil, &transientError{error: refusal.explain(b)}
		case astray && refusal.status == http.StatusNotFound:
			return nil, fmt.Errorf("redirected to a page that does not exist (%v), as after a login has expired", refusal)
		case astray && refusal.status == http.StatusForbidden:
			return nil, fmt.Errorf("%w (%v) after a redirect: %s", fs.ErrPermission, refusal, r.advice())
		case r.query != "" && refusal.isOfListings():
			return nil, fmt.Errorf("the bucket %w, as the server answers %v", store.ErrUnlistable, refusal)
		default:
			return nil, refusal.explain(r.service)
		}
	}
	return nil, fmt.Errorf("redirected more than %d times", maxRedirects)
}

func follow(from *url.URL, location string) (*url.URL, error) {
	to, err := from.Parse(location)
	if err != nil || to.Scheme != "https" && to.Scheme != from.Scheme {
		return nil, errors.New("redirected to an address that is invalid or less secure")
	}
	return to, nil
}

func (c *Client) roundTrip(ctx context.Context, r request, target *url.URL, withCredentials bool) (*http.Response, error) {
	header := http.Header{"User-Agent": {"halofs"}}
	outgoing := (&http.Request{Method: http.MethodGet, URL: target, Header: header}).WithContext(ctx)
	if withCredentials {
		if err := r.authorize(outgoing); err != nil {
			return nil, &transientError{error: err}
		}
	}
	// These stay out of the signature, since proxies rewrite them.
	header.Set("Accept-Encoding", "identity")
	if r.byteRange != "" {
		header.Set("Range", r.byteRange)
	}
	c.options.Traffic.Add(ctx, 1, 0)
	transport := c.transport
	if b, ok := r.service.(*bucket); ok && !b.google {
		transport = c.s3Transport
	}
	response, err := transport.RoundTrip(outgoing)
	if err != nil {
		if isLasting(err) {
			return nil, err
		}
		return nil, &transientError{error: withoutPorts(err)}
	}
	c.answered.Store(true)
	response.Body = &watchedBody{ReadCloser: response.Body, ctx: ctx, traffic: c.options.Traffic, timer: r.timer}
	return response, nil
}
