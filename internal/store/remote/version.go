package remote

import (
	"bytes"
	"cmp"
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
	info := store.Info{Size: response.ContentLength, Answered: serverTime(header)}
	if response.StatusCode == http.StatusPartialContent {
		var err error
		_, total, _ := strings.Cut(header.Get("Content-Range"), "/")
		if info.Size, err = strconv.ParseInt(total, 10, 64); err != nil {
			info.Size = -1
		}
	} else if encoding(response) != "" {
		info.Size = -1
	}
	if tagDigest(header.Get("ETag")) != 0 {
		info.ETag = header.Get("ETag")
	}
	// An object store with no ETag for a file is a gateway to a file system, and shows its times.
	isObjectStore := isBucket || slices.ContainsFunc(objectStoreHeaders, func(name string) bool { return header.Get(name) != "" })
	info.Backdatable = !isObjectStore || info.ETag == ""
	info.Written, _ = http.ParseTime(header.Get("Last-Modified"))
	if match := apacheTag.FindStringSubmatch(info.ETag); match != nil && isDatedNow(info) {
		micros, _ := strconv.ParseInt(match[1], 16, 64)
		if actual := time.Unix(micros/1e6, 0); actual.After(info.Written) {
			info.Written = actual
		}
	}
	return withVersion(info)
}

func withVersion(info store.Info) store.Info {
	info.Version = store.Version{Content: cmp.Or(tagDigest(info.ETag), store.Digest("", info.Size, info.Written.Unix()))}
	if !info.Written.IsZero() {
		info.Version.Status = uint32(store.Digest("", info.Written.Unix()))
	}
	return info
}

// BareTag is what to compare of an ETag. A proxy may weaken one in some answers only, and a listing may leave out its quotes.
func BareTag(tag string) string { return strings.Trim(strings.TrimPrefix(tag, "W/"), `"`) }

// tagDigest is 0 for no ETag, and for the zeros that MinIO gives every file that was not uploaded through it.
func tagDigest(tag string) uint64 {
	if tag = BareTag(tag); tag == "" || tag == "00000000000000000000000000000000-1" {
		return 0
	}
	return store.Digest(tag)
}

// isDatedNow allows a second for a server that reads its clock twice.
func isDatedNow(info store.Info) bool {
	return info.Backdatable && !info.Written.Before(info.Answered) && info.Written.Sub(info.Answered) <= time.Second
}

// getSettled asks again, a second later, for an object that a web server dates from the present. Either it
// was just written, and could change again within the same second unseen, or its date lies in the future,
// for which HTTP has a server give the present time. Such a date moves on, and counts as none.
func (c *Client) getSettled(ctx context.Context, p place, r store.Request) (store.Object, error) {
	object, err := c.getOnce(ctx, p, r)
	if err != nil || r.Immutable || !isDatedNow(object.Info) {
		return object, err
	}
	if id := store.Digest(p.name(p.key)+object.ETag, object.Size); !c.undated.Contains(id) {
		first := object
		defer buffers.Put(first.Data)
		if err := sleep(ctx, time.Second); err != nil {
			return store.Object{}, err
		}
		if object, err = c.getOnce(ctx, p, r); err != nil || !isDatedNow(object.Info) || !object.Written.After(first.Written) ||
			object.ETag != first.ETag || object.Size != first.Size || !bytes.Equal(object.Data, first.Data) {
			return object, err
		}
		c.undated.Add(id, struct{}{})
	}
	object.Written = time.Time{}
	object.Info = withVersion(object.Info)
	return object, nil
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

// find looks for the version that is wanted. Servers behind one name may each have their own ETag for a file,
// which in one answer looks just like a replacement. But a file that was replaced never answers again.
func (c *Client) find(ctx context.Context, p place, r store.Request) (object store.Object, err error) {
	var other store.Object // the last answer that was not the one wanted
	for attempt := 1; ; attempt++ {
		if object, err = c.getSettled(ctx, p, r); err != nil || r.Want == nil || r.Want.Version.Same(object.Version) {
			break
		}
		// Of a shard whose index was dropped, only the version is still known.
		onlyVersion := r.Want.Answered.IsZero()
		sameDate := object.Version.Status == r.Want.Version.Status
		replaced := !object.Backdatable || !onlyVersion && (object.Size != r.Want.Size || !sameDate && object.Written.After(r.Want.Answered))
		if sameDate && c.twins.Contains(twinOf(p, r.Want.Version, object.Version)) {
			object.Version = r.Want.Version
			break
		} else if replaced || attempt == mirrorAttempts {
			break
		}
		buffers.Put(other.Data)
		if other = object; attempt%attemptsPerConnection == 0 {
			_ = c.Close() // A balancer keeps a connection to one server.
		}
	}
	if err == nil && !other.Answered.IsZero() && r.Want.Version.Same(object.Version) &&
		other.Written.Equal(object.Written) && bytes.Equal(other.Data, object.Data) {
		c.twins.Add(twinOf(p, object.Version, other.Version), struct{}{})
	}
	buffers.Put(other.Data)
	return object, err
}

func twinOf(p place, a, b store.Version) twin {
	return twin{store.Digest(p.name(p.key)), a.Content ^ b.Content}
}
