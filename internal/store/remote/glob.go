package remote

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/store"
)

const (
	wildcards          = `*?[`
	maxMatches         = 1_000_000
	concurrentListings = 32
)

// A Match is an object that a pattern names. Its Version is zero if the listing gives none.
type Match struct {
	Location string
	store.Info
}

// IsPattern reports whether a path or a URL has a wildcard.
func IsPattern(location string) bool {
	if IsURL(location) && !IsBucketURL(location) {
		return strings.Contains(Redact(location), "*") // The others have their own meanings there.
	}
	return strings.ContainsAny(location, wildcards)
}

// Glob lists, in order, the objects in a bucket that a URL matches as it would in a shell. It lists only
// the folders on the way, and in each only the names that start as the pattern does.
func (c *Client) Glob(ctx context.Context, pattern string) ([]Match, error) {
	p, err := c.locate(ctx, pattern)
	if err != nil {
		return nil, err
	}
	if !IsBucketURL(pattern) {
		return nil, fmt.Errorf("a web server %w, so a pattern needs the s3:// or gs:// form of the address", store.ErrUnlistable)
	}
	root := strings.TrimSuffix(strings.TrimRight(pattern, "/"), p.key)
	matches := []Match{{}}
	for part := range strings.SplitAfterSeq(p.key, "/") {
		if strings.HasSuffix(part, "/") && !strings.ContainsAny(part, wildcards+`\`) {
			for i := range matches {
				matches[i].Location += part
			}
		} else if matches, err = c.matchIn(ctx, p.service, matches, part); errors.Is(err, store.ErrUnlistable) {
			return nil, fmt.Errorf("%w: %s", err, p.advice())
		} else if err != nil {
			return nil, err
		}
	}
	for i := range matches {
		matches[i].Location = root + matches[i].Location
	}
	slices.SortFunc(matches, func(a, b Match) int { return strings.Compare(a.Location, b.Location) })
	return matches, nil
}

// matchIn gives the keys in some folders that match part, which ends in a slash if it stands for folders.
func (c *Client) matchIn(ctx context.Context, s service, folders []Match, part string) (matches []Match, err error) {
	if _, err := path.Match(part, ""); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	start := upTo(part, wildcards+`\/`)
	listings, ctx := errgroup.WithContext(ctx)
	listings.SetLimit(concurrentListings)
	for _, folder := range folders {
		listings.Go(func() error {
			return c.list(ctx, place{s, folder.Location + start}, url.Values{"delimiter": {"/"}}, func(rest string, info store.Info) error {
				if matched, _ := path.Match(part, start+rest); !matched || start+rest == "" {
					return nil
				}
				mu.Lock()
				defer mu.Unlock()
				if matches = append(matches, Match{folder.Location + start + rest, info}); len(matches) > maxMatches {
					return errors.New("the pattern is past the limit of a million matches")
				}
				return nil
			})
		})
	}
	err = listings.Wait()
	return matches, err
}
