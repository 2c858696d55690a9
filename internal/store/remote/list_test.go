package remote

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/testing/remotetest"
)

func listing(more string, prefixes ...string) string {
	for _, prefix := range prefixes {
		more += "<CommonPrefixes><Prefix>" + prefix + "</Prefix></CommonPrefixes>"
	}
	return `<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">` + more + "</ListBucketResult>"
}

func truncated(token string) string {
	return "<IsTruncated>true</IsTruncated><NextContinuationToken>" + token + "</NextContinuationToken>"
}

// listFrom lists a bucket whose server sends the pages in turn.
func listFrom(t *testing.T, pages ...string) ([]string, error) {
	remotetest.Isolate(t)
	var sent atomic.Int32
	return open(t, "s3://bucket/root", Options{Endpoint: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, pages[int(sent.Add(1)-1)%len(pages)])
	})}).List(t.Context(), "")
}

func TestListingPages(t *testing.T) {
	got, err := listFrom(t,
		listing(truncated("1")+"<EncodingType>url</EncodingType>", "root/a+b/", "root%2Fc%20d%2B%2F"),
		listing(truncated("2")), // A page may be empty and not the last.
		listing("", "root/half/")[:90],
		listing("", "root/e+f%20/", "root/../", "root//", "root/g/h/", "other/", "root/a b/"),
	)
	if want := []string{"a b", "c d+", "e+f%20"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestAnIncompleteListingIsAnError(t *testing.T) {
	_, err := listFrom(t, listing(truncated(""), "root/a/"))
	wantFailure(t, err, "no way to the rest")
	_, err = listFrom(t, listing(truncated("same"), "root/a/"))
	wantFailure(t, err, "no way to the rest")
	_, err = listFrom(t, listing(truncated("1")), listing(truncated("2")))
	wantFailure(t, err, "limit of 1000 pages")
}

func TestAWebServerCannotBeListed(t *testing.T) {
	if _, err := open(t, serve(t, serveContent), Options{}).List(t.Context(), ""); !errors.Is(err, store.ErrUnlistable) {
		t.Error(err)
	}
}
