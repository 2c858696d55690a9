package remote

import (
	"cmp"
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
	Contents              []listedObject
	IsTruncated           bool
	NextContinuationToken string
}

type listedObject struct {
	Key, ETag, LastModified string
	Size                    int64
}

func (f *folder) List(ctx context.Context, prefix string) (names []string, err error) {
	if err := store.CheckKey(cmp.Or(prefix, ".")); err != nil {
		return nil, err
	}
	err = f.client.list(ctx, f.root.inside(prefix), url.Values{"delimiter": {"/"}}, func(rest string, _ store.Info) error {
		if name, isFolder := strings.CutSuffix(rest, "/"); isFolder && name != "." && fs.ValidPath(name) && !strings.Contains(name, "/") {
			names = append(names, name)
		}
		return nil
	})
	slices.Sort(names)
	return slices.Compact(names), err
}

func (f *folder) Walk(ctx context.Context, prefix string, visit func(store.Entry) error) error {
	return f.client.list(ctx, f.root.inside(prefix), url.Values{}, func(rest string, info store.Info) error {
		return visit(store.Entry{Key: path.Join(prefix, rest), Info: func() (store.Info, error) { return info, nil }})
	})
}

// list visits the keys that start with that of a place, by the rest of their names. A folder's name ends in a slash.
func (c *Client) list(ctx context.Context, p place, query url.Values, visit func(rest string, info store.Info) error) error {
	if _, ok := p.service.(*bucket); !ok {
		return fmt.Errorf("a web server %w", store.ErrUnlistable)
	}
	maps.Copy(query, url.Values{"list-type": {"2"}, "encoding-type": {"url"}, "prefix": {p.key}})
	for range maxPages {
		page, err := c.readPage(ctx, request{place: place{service: p.service}, query: strings.ReplaceAll(query.Encode(), "+", "%20")})
		if errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("the bucket %w without the permission s3:ListBucket", store.ErrUnlistable)
		} else if err != nil {
			return fmt.Errorf("listing: %w", err)
		}
		if err := page.visit(p.key, visit); err != nil || !page.IsTruncated {
			return err
		}
		if page.NextContinuationToken == "" || page.NextContinuationToken == query.Get("continuation-token") {
			return fmt.Errorf("the bucket %w: the server sent part of a listing and no way to the rest", store.ErrUnlistable)
		}
		query.Set("continuation-token", page.NextContinuationToken)
	}
	return fmt.Errorf("the listing of %q is past the limit of %d pages", p.key, maxPages)
}

func (c *Client) readPage(ctx context.Context, r request) (got page, err error) {
	err = c.do(ctx, &r, func(response *http.Response) error {
		text, err := readFull(response, store.All(maxPageBytes))
		defer buffers.Put(text)
		if got = (page{}); err == nil && xml.Unmarshal(text, &got) != nil {
			// S3 sends its status before it knows that the listing will succeed.
			return &transientError{error: errors.New("the answer is no listing")}
		}
		return err
	})
	return got, err
}

func (p page) visit(prefix string, visit func(rest string, info store.Info) error) (err error) {
	for _, folder := range p.Folders {
		p.Contents = append(p.Contents, listedObject{Key: folder})
	}
	for _, object := range p.Contents {
		// A server that ignores the wish for escaped names says nothing of their encoding.
		if p.EncodingType == "url" {
			object.Key, err = url.QueryUnescape(object.Key)
		}
		written, _ := time.Parse(time.RFC3339, object.LastModified)
		if rest, below := strings.CutPrefix(object.Key, prefix); below && err == nil {
			err = visit(rest, store.Info{Version: store.Version{Content: tagDigest(object.ETag)}, Size: object.Size, ETag: object.ETag, Written: written.Truncate(time.Second)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
