package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/halofs/halofs/internal/store"
)

const maxRedirects = 10

// A Client reads objects at any URL over shared connections. It is safe for concurrent use.
type Client struct {
	options   Options
	transport *http.Transport
	answered  atomic.Bool // some server has answered, so a failure to connect is no typing mistake

	mu      sync.Mutex
	account *account // loaded for the first s3:// URL
	buckets map[bucketID]*bucket
}

// NewClient returns a client that has contacted nothing yet.
func NewClient(options Options) *Client {
	if options.Timeout <= 0 {
		options.Timeout = DefaultTimeout
	}
	return &Client{options: options, transport: newTransport(options.Timeout / stallsPerTimeout), buckets: map[bucketID]*bucket{}}
}

// Get reads part or all of the object at a URL. The error wraps store.ErrNotFound if there is none.
func (c *Client) Get(ctx context.Context, location string, span store.Span) (object store.Object, err error) {
	p, err := c.locate(ctx, location)
	if err == nil {
		object, err = c.get(ctx, p, span)
	}
	if err != nil {
		return object, fmt.Errorf("%s: %w", Redact(location), err)
	}
	return object, nil
}

// Check refuses a URL that Get could never read, without asking its server.
func (c *Client) Check(ctx context.Context, location string) error {
	if _, err := c.locate(ctx, location); err != nil {
		return fmt.Errorf("%s: %w", Redact(location), err)
	}
	return nil
}

// Close drops the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// A request is a GET that can be sent any number of times.
type request struct {
	place
	query     string // in place of the service's own
	byteRange string
	uncounted bool // it is no reader's traffic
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

		response, err := c.roundTrip(ctx, r, target, atHome)
		if err != nil || response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
			return response, err
		}
		refusal := readRefusal(response)
		switch {
		case b != nil && atHome && b.moveTo(refusal.region, region):
			redirected = nil
		case refusal.location != "":
			if redirected, err = follow(target, refusal.location); err != nil {
				return nil, err
			}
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
	traffic := c.options.Traffic
	if r.uncounted {
		traffic = nil
	}
	traffic.Add(0)
	response, err := c.transport.RoundTrip(outgoing)
	if err != nil {
		if isLasting(err) {
			return nil, err
		}
		return nil, &transientError{error: withoutPorts(err)}
	}
	c.answered.Store(true)
	response.Body = &countedBody{response.Body, traffic}
	return response, nil
}

type countedBody struct {
	io.ReadCloser
	traffic *store.Traffic
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.traffic != nil {
		b.traffic.Bytes.Add(int64(n))
	}
	return n, err
}
