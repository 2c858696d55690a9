package remote

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/store"
)

const maxRefusalBytes = 64 << 10

var (
	errShort    = fmt.Errorf("%w: the object ends before the bytes that are needed", store.ErrTruncated)
	codePattern = regexp.MustCompile(`^[A-Za-z]{1,64}$`)
)

// A refusal is an answer without the object. Its message is dropped, because
// servers quote the request there, with its signature and token.
type refusal struct {
	status   int
	code     string // S3's name for the error, if any
	region   string // where the bucket really is
	location string // of a redirect
	wait     time.Duration
	cut      error // why the body is incomplete
}

func readRefusal(response *http.Response) refusal {
	text, cut := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
	_ = response.Body.Close()
	var body struct{ Code, Region string }
	_ = xml.Unmarshal(text, &body) // Web servers send anything.
	r := refusal{status: response.StatusCode, wait: retryAfter(response.Header), cut: cut}
	if codePattern.MatchString(body.Code) {
		r.code = body.Code
	}
	switch r.status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		r.location = response.Header.Get("Location")
		fallthrough
	case http.StatusBadRequest, http.StatusForbidden:
		r.region = cmp.Or(response.Header.Get("X-Amz-Bucket-Region"), body.Region)
	}
	return r
}

// retryAfter reads a number of seconds, or a date by the server's clock.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	return min(max(until.Sub(serverTime(header)), 0), 24*time.Hour)
}

func (r refusal) String() string {
	return fmt.Sprintf("HTTP %d %s", r.status, cmp.Or(r.code, http.StatusText(r.status)))
}

// explain turns a refusal into an error that says what to do, and whether to try again.
func (r refusal) explain(s service) error {
	_, isBucket := s.(*bucket)
	switch {
	case r.cut != nil: // The missing part could have named another cause.
		return &transientError{fmt.Errorf("%v, cut short", r), r.wait}
	case r.code == "NoSuchBucket" || r.code == "ContainerNotFound":
		return option.Errorf("the bucket does not exist (%v): check its name, and --endpoint if it is not at Amazon or Google", r)
	case r.status == http.StatusNotFound && (r.code == "NoSuchKey" || !isBucket):
		return store.ErrNotFound
	case r.status == http.StatusNotFound:
		return option.Errorf("%v, which is not how S3 reports an absent key: check --endpoint", r)
	case r.status == http.StatusRequestedRangeNotSatisfiable:
		return errShort
	case r.code == "RequestTimeTooSkewed":
		return fmt.Errorf("%v: set this machine's clock", r)
	case r.code == "InvalidObjectState":
		return fmt.Errorf("%v: the object is archived, and must be restored first", r)
	case r.code == "UserProjectMissing":
		return option.Errorf("%v: the bucket charges its readers, and --requester-pays is only for S3: copy the data with gcloud storage", r)
	case r.status == http.StatusForbidden && (r.code == "AccessDenied" || r.code == ""):
		return fmt.Errorf("%w (%v): %s; an absent key is denied too unless the bucket may be listed", store.ErrDenied, r, s.advice())
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden || r.isOfOldCredentials():
		return fmt.Errorf("%w (%v): %s", fs.ErrPermission, r, s.advice())
	case r.passes() && r.wait > 0:
		return &transientError{fmt.Errorf("%v, asking to wait %v", r, r.wait), r.wait}
	case r.passes():
		return &transientError{error: errors.New(r.String())}
	}
	return errors.New(r.String())
}

func (r refusal) isOfOldCredentials() bool {
	return slices.Contains([]string{"ExpiredToken", "TokenRefreshRequired", "InvalidToken", "InvalidAccessKeyId"}, r.code)
}

// isOfListings recognises how a gateway that only serves objects answers a listing.
func (r refusal) isOfListings() bool {
	return r.code != "NoSuchBucket" && slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, r.status)
}

// passes reports whether the server may answer otherwise in a moment.
func (r refusal) passes() bool {
	return r.status >= 500 && r.status != http.StatusNotImplemented ||
		r.status == http.StatusTooManyRequests || r.status == http.StatusRequestTimeout ||
		r.code == "RequestTimeout" // which S3 sends with status 400
}
