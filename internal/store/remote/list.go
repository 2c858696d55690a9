package remote

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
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
	Contents              []struct{ Key, ETag, LastModified string }
	IsTruncated           bool
	NextContinuationToken string
}

// list names the folders directly below a place.
func (c *Client) list(ctx context.Context, p place) (names []string, err error) {
	err = c.eachPage(ctx, p, url.Values{"delimiter": {"/"}}, func(prefix string, page page) error {
		for _, folder := range page.Folders {
			name, below := strings.CutPrefix(folder, prefix)
			if name = strings.TrimSuffix(name, "/"); below && name != "." && fs.ValidPath(name) && !strings.Contains(name, "/") {
				names = append(names, name)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (f *folder) Walk(ctx context.Context, folder string, visit func(store.Entry) error) error {
	return f.client.eachPage(ctx, f.root.below(folder), url.Values{}, func(prefix string, page page) error {
		for _, object := range page.Contents {
			written, _ := time.Parse(time.RFC3339, object.LastModified)
			info := store.Info{Version: store.Version{Content: tagDigest(object.ETag)}, Size: -1, ETag: object.ETag, Written: written.Truncate(time.Second)}
			key := path.Join(folder, strings.TrimPrefix(object.Key, prefix))
			if err := visit(store.Entry{Key: key, Info: func() (store.Info, error) { return info, nil }}); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachPage visits the listing of a place. Every name in it starts with prefix.
func (c *Client) eachPage(ctx context.Context, p place, query url.Values, visit func(prefix string, page page) error) error {
	if _, ok := p.service.(*bucket); !ok {
		return fmt.Errorf("a web server %w", store.ErrUnlistable)
	}
	prefix := p.key
	if prefix != "" {
		prefix += "/"
	}
	maps.Copy(query, url.Values{"list-type": {"2"}, "encoding-type": {"url"}, "prefix": {prefix}})
	for range maxPages {
		r := request{place: place{service: p.service}, query: strings.ReplaceAll(query.Encode(), "+", "%20")}
		page, err := c.readPage(ctx, r)
		if errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("the bucket %w without the permission s3:ListBucket", store.ErrUnlistable)
		}
		if err != nil {
			return fmt.Errorf("listing: %w", err)
		}
		if err := visit(prefix, page); err != nil || !page.IsTruncated {
			return err
		}
		if page.NextContinuationToken == "" || page.NextContinuationToken == query.Get("continuation-token") {
			return fmt.Errorf("the bucket %w: the server sent part of a listing and no way to the rest", store.ErrUnlistable)
		}
		query.Set("continuation-token", page.NextContinuationToken)
	}
	return fmt.Errorf("the listing of %q is past the limit of %d pages", prefix, maxPages)
}

func (c *Client) readPage(ctx context.Context, r request) (page, error) {
	var got page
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
	unescape := func(name *string) {
		if err == nil && got.EncodingType == "url" {
			*name, err = url.QueryUnescape(*name)
		}
	}
	for i := range got.Folders {
		unescape(&got.Folders[i])
	}
	for i := range got.Contents {
		unescape(&got.Contents[i].Key)
	}
	return got, err
}
