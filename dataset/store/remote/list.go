package remote

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/store"
	"github.com/halofs/halofs/internal/buffers"
)

// Limits on the listing of one folder. A page holds up to 1,000 names of up to 1 kB.
const (
	maxPageBytes = 16 << 20
	maxPages     = 1000
)

// A page is one answer to ListObjectsV2.
type page struct {
	XMLName               xml.Name `xml:"ListBucketResult"`
	EncodingType          string
	Folders               []string `xml:"CommonPrefixes>Prefix"`
	IsTruncated           bool
	NextContinuationToken string
}

// list names the folders directly below a place.
func (c *Client) list(ctx context.Context, p place) ([]string, error) {
	if _, ok := p.service.(*bucket); !ok {
		return nil, fmt.Errorf("a web server %w", store.ErrUnlistable)
	}
	prefix := p.key
	if prefix != "" {
		prefix += "/"
	}
	query := url.Values{"list-type": {"2"}, "delimiter": {"/"}, "encoding-type": {"url"}, "prefix": {prefix}}
	var names []string
	for range maxPages {
		page, err := c.readPage(ctx, p.service, query)
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("the bucket %w without the permission s3:ListBucket", store.ErrUnlistable)
		}
		if err != nil {
			return nil, fmt.Errorf("listing: %w", err)
		}
		for _, folder := range page.Folders {
			name, below := strings.CutPrefix(folder, prefix)
			if name = strings.TrimSuffix(name, "/"); below && name != "." && fs.ValidPath(name) && !strings.Contains(name, "/") {
				names = append(names, name)
			}
		}
		if !page.IsTruncated {
			slices.Sort(names)
			return slices.Compact(names), nil
		}
		if page.NextContinuationToken == "" || page.NextContinuationToken == query.Get("continuation-token") {
			return nil, fmt.Errorf("the bucket %w: the server sent part of a listing and no way to the rest", store.ErrUnlistable)
		}
		query.Set("continuation-token", page.NextContinuationToken)
	}
	return nil, fmt.Errorf("the listing of %q is past the limit of %d pages", prefix, maxPages)
}

func (c *Client) readPage(ctx context.Context, s service, query url.Values) (page, error) {
	var got page
	r := request{place: place{service: s}, query: strings.ReplaceAll(query.Encode(), "+", "%20")}
	err := c.do(ctx, &r, func(response *http.Response) error {
		text, err := readFull(response, store.All(maxPageBytes))
		if err != nil {
			return err
		}
		defer buffers.Put(text)
		got = page{}
		if xml.Unmarshal(text, &got) != nil {
			// S3 sends its status before it knows that the listing will succeed.
			return &transientError{error: errors.New("the answer is no listing")}
		}
		return nil
	})
	// A server that ignores the wish for escaped names says nothing of their encoding.
	for i := 0; err == nil && got.EncodingType == "url" && i < len(got.Folders); i++ {
		got.Folders[i], err = url.QueryUnescape(got.Folders[i])
	}
	return got, err
}
