package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/halofs/halofs/internal/option"
)

// emptyBodyHash is the SHA-256 of no bytes.
const emptyBodyHash = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

var (
	regionPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)
	// Amazon's certificates cover only bucket names that are one DNS label.
	hostLabelPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$`)
)

// A bucket is a service that speaks S3's protocol, as Google's does too.
type bucket struct {
	account
	bucketName string
	google     bool
	moved      atomic.Pointer[string] // the region that the server named, if not the account's
}

// bucket returns the one value for a name, so that its region is found out once.
func (c *Client) bucket(ctx context.Context, google bool, name string) (*bucket, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := fmt.Sprint(google, name)
	if b, ok := c.buckets[id]; ok {
		return b, nil
	}
	b := &bucket{bucketName: name, google: google}
	var err error
	switch {
	case google:
		b.endpoint, err = googleEndpoint()
	case c.account != nil:
		b.account = *c.account
	default:
		if b.account, err = loadAccount(ctx, c.options); err == nil {
			c.account = &b.account
			c.s3Transport.TLSClientConfig = &tls.Config{RootCAs: b.authorities}
		}
	}
	if err != nil {
		return nil, err
	}
	c.buckets[id] = b
	return b, nil
}

// HasEndpoint reports whether the user has named a server for s3:// URLs, or has settings that fail at their first use.
func (c *Client) HasEndpoint(ctx context.Context) bool {
	b, err := c.bucket(ctx, false, "")
	return err != nil || b.endpoint != nil
}

// PublicURL is the URL at which an S3 server gives anyone the object "bucket/key".
func PublicURL(endpoint, object string) (string, error) {
	base, err := parseEndpoint(endpoint)
	if err != nil {
		return "", err
	}
	return join(*base, object).String(), nil
}

func (b *bucket) currentRegion() string {
	if region := b.moved.Load(); region != nil {
		return *region
	}
	return b.region
}

// moveTo takes note of a region that the server named, and reports whether a
// request that was made for the region tried is worth making again.
func (b *bucket) moveTo(region, tried string) bool {
	if b.google || region == tried || !regionPattern.MatchString(region) {
		return false
	}
	b.moved.Store(&region)
	return true
}

func (b *bucket) address(key string) *url.URL {
	if b.endpoint != nil {
		return join(*join(*b.endpoint, b.bucketName), key)
	}
	region := b.currentRegion()
	amazon := url.URL{Scheme: "https", Host: "s3." + region + ".amazonaws.com", Path: "/"}
	if strings.HasPrefix(region, "cn-") {
		amazon.Host += ".cn"
	}
	if !hostLabelPattern.MatchString(b.bucketName) {
		return join(*join(amazon, b.bucketName), key)
	}
	amazon.Host = b.bucketName + "." + amazon.Host
	return join(amazon, key)
}

// name leaves out Amazon's region, which is learnt on the way. China's buckets have names of their own.
func (b *bucket) name(key string) string {
	return fmt.Sprintf("%v %t %s/%s", b.endpoint, strings.HasPrefix(b.region, "cn-"), b.bucketName, key)
}

func (b *bucket) authorize(request *http.Request) error {
	if b.keys == nil {
		return nil
	}
	key, err := b.keys.get(request.Context())
	if err != nil {
		return err
	}
	if b.requesterPays {
		request.Header.Set("X-Amz-Request-Payer", "requester")
	}
	request.Header.Set("X-Amz-Content-Sha256", emptyBodyHash)
	if key.signer.SignHTTP(request.Context(), key.Credentials, request, emptyBodyHash, "s3", b.currentRegion(), time.Now()) != nil {
		return errors.New("the request cannot be signed")
	}
	return nil
}

func (b *bucket) advice() string {
	switch {
	case b.google:
		return option.Text("gs:// reads public buckets only; for a private one use s3:// with an HMAC key and --endpoint https://storage.googleapis.com")
	case b.keys == nil:
		return option.Text("no credentials were sent: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give --profile or --instance-role") + b.adviceOnCharges()
	}
	return option.Text("check that the credentials are current and meant for this endpoint, or give --anonymous for a public bucket") + b.adviceOnCharges()
}

// adviceOnCharges goes with every denial, since S3 gives no other sign of a bucket whose readers pay.
func (b *bucket) adviceOnCharges() string {
	if b.requesterPays {
		return ""
	}
	return option.Text(", and --requester-pays if it charges its readers")
}
