package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/halofs/halofs/internal/option"
)

var (
	schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.:_-]*://`) // with ":" for fsspec's chains
	bucketPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]*$`) // with ":" for Ceph's tenants
	bucketScheme  = regexp.MustCompile(`^(?i:s3|s3a|gs|gcs)://`)
	queryPattern  = regexp.MustCompile(`\?[\w.-]+=`) // In a bucket's URL, any other question mark is a wildcard.
)

// IsURL tells a URL, of any scheme, from a path.
func IsURL(source string) bool { return schemePattern.MatchString(source) }

// IsBucketURL tells s3:// and gs:// from the rest.
func IsBucketURL(location string) bool { return bucketScheme.MatchString(location) }

// Redact returns a source as it may be shown: a URL loses its user, password,
// query and fragment, and a path stays as it is.
func Redact(source string) string {
	scheme := schemePattern.FindString(source)
	if scheme == "" {
		return source
	}
	rest := source[len(scheme):]
	authority := upTo(rest, "/?#")
	if _, err := url.Parse("//" + authority); (err != nil || strings.Contains(authority, "@")) && strings.Contains(rest[len(authority):], "@") {
		return scheme + "…" // Perhaps a password with an unescaped slash, whose end cannot be told.
	}
	rest = rest[strings.LastIndex(authority, "@")+1:]
	if !IsBucketURL(source) || queryPattern.MatchString(rest) {
		rest = upTo(rest, "?#")
	}
	return scheme + strings.TrimRight(rest, "/")
}

func upTo(text, delimiters string) string {
	if i := strings.IndexAny(text, delimiters); i >= 0 {
		return text[:i]
	}
	return text
}

// A service is a web server or a bucket.
type service interface {
	// address gives the URL of a key, which is that of the service's root for "".
	address(key string) *url.URL
	// name tells a key from those of all other services, and is the same in every process. It may hold a secret.
	name(key string) string
	// authorize adds the credentials to a request that goes to the service's own host.
	authorize(*http.Request) error
	// advice says what to do about a denied request.
	advice() string
}

// A place is an object or a folder on a service.
type place struct {
	service
	key string
}

func (p place) below(key string) place {
	if p.key != "" && key != "" {
		key = "/" + key
	}
	return place{p.service, p.key + key}
}

// inside gives the start that the keys in a folder share.
func (p place) inside(folder string) place {
	if p = p.below(folder); p.key != "" {
		p.key += "/"
	}
	return p
}

// locate never repeats the location in an error, nor the errors of net/url, which do.
func (c *Client) locate(ctx context.Context, location string) (place, error) {
	if _, err := c.cache(); err != nil {
		return place{}, option.Errorf("--cache: %w", err)
	}
	scheme, rest, _ := strings.Cut(location, "://")
	switch scheme = strings.ToLower(scheme); {
	case scheme == "http" || scheme == "https":
		base, err := parseWebURL(location)
		return place{service: website{base}}, err
	case IsBucketURL(location):
		// As in the AWS and gcloud commands, the key is literal: % is no escape.
		name, key, _ := strings.Cut(rest, "/")
		if _, err := url.Parse("//" + name); strings.Contains(name, "@") || err != nil && strings.Contains(key, "@") {
			return place{}, errors.New("credentials do not go in this kind of URL: use the environment or a profile")
		}
		if queryPattern.MatchString(rest) {
			return place{}, errors.New("this kind of URL takes no query: use the https:// form of a signed URL")
		}
		if !bucketPattern.MatchString(name) {
			return place{}, errors.New("not a valid bucket name")
		}
		b, err := c.bucket(ctx, scheme[0] == 'g', name)
		return place{b, strings.TrimRight(key, "/")}, err
	}
	return place{}, fmt.Errorf("%s:// is not supported; http://, https://, s3:// and gs:// are", scheme)
}

func parseWebURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.ReplaceAll(text, " ", "%20"))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("not a valid http:// or https:// URL")
	}
	return u, nil
}

// join appends a key to a URL's path, escaped as S3's signatures require, and keeps the query.
func join(base url.URL, key string) *url.URL {
	if key != "" {
		base.RawPath = strings.TrimRight(base.EscapedPath(), "/") + "/" + httpbinding.EscapePath(key, false)
		base.Path, _ = url.PathUnescape(base.RawPath) // Both halves are well escaped.
	}
	base.User = nil
	return &base
}

// A website serves keys below a URL. The URL's query, which may be a signature, goes with each of them.
type website struct{ base *url.URL }

func (w website) address(key string) *url.URL { return join(*w.base, key) }

// signatures has, by the parameter that marks each way to sign a URL, those that differ from one signing to the next.
var signatures = map[string]*regexp.Regexp{
	"X-Amz-Signature":  regexp.MustCompile(`^X-Amz-`),
	"X-Goog-Signature": regexp.MustCompile(`^X-Goog-`),
	"Signature":        regexp.MustCompile(`^(Signature|Expires|Policy|Key-Pair-Id|AWSAccessKeyId|GoogleAccessId|x-amz-security-token)=`),
	"sv":               regexp.MustCompile(`^(sig|sv|sp|st|se|sr|si|sip|spr|skoid|sktid|skt|ske|sks|skv)=`), // Azure
}

// name keeps the rest of the query, which may be what chooses the file.
func (w website) name(key string) string {
	address := w.address(key)
	query, parts := address.Query(), strings.Split(address.RawQuery, "&")
	for mark, changing := range signatures {
		if query.Has(mark) {
			parts = slices.DeleteFunc(parts, changing.MatchString)
		}
	}
	address.RawQuery = strings.Join(parts, "&")
	return fmt.Sprintf("%q %s", w.base.User.Username(), address)
}

func (w website) authorize(request *http.Request) error {
	if user := w.base.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return nil
}

func (w website) advice() string {
	switch {
	case w.base.RawQuery != "":
		return "check that the URL's signature has not expired and covers every key below it"
	case w.base.User != nil:
		return "check the user and password in the URL"
	}
	return "use a URL with a signature or a password, or the s3:// form with credentials"
}

// googleEndpoint follows the variable that Google's own clients do.
func googleEndpoint() (*url.URL, error) {
	host := cmp.Or(os.Getenv("STORAGE_EMULATOR_HOST"), "https://storage.googleapis.com")
	if !IsURL(host) {
		host = "http://" + host
	}
	endpoint, err := parseWebURL(host)
	if err != nil {
		return nil, fmt.Errorf("STORAGE_EMULATOR_HOST is %w", err)
	}
	return endpoint, nil
}
