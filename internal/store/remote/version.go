package remote

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
)

// Apache's ETag ends with the file's time in microseconds.
var apacheTag = regexp.MustCompile(`-([0-9a-f]{13})"$`)

// objectStoreHeaders mark the services that date each upload themselves: S3, Google's and Azure's.
var objectStoreHeaders = []string{"X-Amz-Request-Id", "X-Goog-Generation", "X-Ms-Request-Id"}

// describe reads the headers of an answer with status 200 or 206.
func describe(response *http.Response, isBucket bool) store.Info {
	header := response.Header
	info := store.Info{Size: response.ContentLength, ETag: header.Get("ETag"), Answered: serverTime(header)}
	info.Backdatable = !isBucket && !slices.ContainsFunc(objectStoreHeaders, func(name string) bool { return header.Get(name) != "" })
	if response.StatusCode == http.StatusPartialContent {
		var err error
		_, total, _ := strings.Cut(header.Get("Content-Range"), "/")
		if info.Size, err = strconv.ParseInt(total, 10, 64); err != nil {
			info.Size = -1
		}
	}
	info.Written, _ = http.ParseTime(header.Get("Last-Modified"))
	// A web server gives the present time in place of one in the future.
	if !info.Backdatable || info.Written.Before(info.Answered) {
		info.Version.Status = uint32(store.Digest("", info.Written.Unix()))
	} else if match := apacheTag.FindStringSubmatch(info.ETag); match != nil {
		micros, _ := strconv.ParseInt(match[1], 16, 64)
		if actual := time.Unix(micros/1e6, 0); actual.After(info.Written) {
			info.Written = actual
		}
	}
	if info.Version.Content = tagDigest(info.ETag); info.Version.Content == 0 {
		info.Version.Content = store.Digest("", info.Size, info.Written.Unix())
	}
	return info
}

// tagDigest is 0 for no ETag. A proxy may weaken a tag in some answers only, and a listing may leave out its quotes.
func tagDigest(tag string) uint64 {
	if tag = strings.Trim(strings.TrimPrefix(tag, "W/"), `"`); tag == "" {
		return 0
	}
	return store.Digest(tag)
}

// serverTime is when an answer was sent, or earlier. Some caches keep the original's Date and give its Age,
// and others give the present Date with that Age, so the sum counts only if our own clock bears it out.
func serverTime(header http.Header) time.Time {
	now := time.Now().Truncate(time.Second)
	date, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		return now
	}
	age, _ := strconv.ParseUint(header.Get("Age"), 10, 31)
	if sum := date.Add(time.Duration(age) * time.Second); date.Before(now) && sum.Sub(now).Abs() <= 2*time.Second {
		return time.Unix(min(sum.Unix(), now.Unix()), 0)
	}
	return date
}

// How often a version is asked for that other servers of the same name may have, and how often on the same connections.
const (
	mirrorAttempts        = 24
	attemptsPerConnection = 3
)

// A twin is two versions of one URL that are known to be one file on two servers.
type twin struct{ address, versions uint64 }

// get looks for the version that is wanted. Servers behind one name may each have their own ETag for a file,
// which in one answer looks just like a replacement. But a file that was replaced never answers again.
func (c *Client) get(ctx context.Context, p place, r store.Request) (object store.Object, err error) {
	var other store.Object // the last answer that was not the one wanted
	for attempt := 1; ; attempt++ {
		if object, err = c.getOnce(ctx, p, r); err != nil || r.Want == nil || r.Want.Version.Same(object.Version) {
			break
		}
		rewritten := object.Written.After(r.Want.Answered) && !object.Written.Equal(r.Want.Written)
		if c.twins.Contains(twinOf(p, r.Want.Version, object.Version)) && object.Written.Equal(r.Want.Written) {
			object.Version = r.Want.Version
			break
		} else if object.Size != r.Want.Size || rewritten || attempt == mirrorAttempts {
			break
		}
		buffers.Put(other.Data)
		if other = object; attempt%attemptsPerConnection == 0 {
			c.transport.CloseIdleConnections() // A balancer keeps a connection to one server.
		}
	}
	if err == nil && !other.Answered.IsZero() && r.Want.Version.Same(object.Version) &&
		other.Written.Equal(object.Written) && bytes.Equal(other.Data, object.Data) {
		c.twins.Add(twinOf(p, object.Version, other.Version), struct{}{})
	}
	buffers.Put(other.Data)
	if r.Into != nil {
		copy(r.Into, object.Data)
		buffers.Put(object.Data)
		object.Data = nil
	}
	return object, err
}

func twinOf(p place, a, b store.Version) twin {
	return twin{store.Digest(p.address(p.key).String()), a.Content ^ b.Content}
}
