package anywhere

import (
	"context"
	"fmt"
	"strings"

	"github.com/halofs/halofs/internal/store/remote"
)

// Reference checks a location that the document at from names, and gives it as Open takes it. It asks no server.
//
// Whoever wrote the document may be a stranger. So one that came from a URL names no local file, and
// none chooses where credentials go: a bucket is reached by the user's own endpoint and keys, and any
// other URL gets only what it holds itself.
func (o *Opener) Reference(ctx context.Context, from, location string) (string, error) {
	location = strings.TrimPrefix(location, "file://")
	switch {
	case remote.IsURL(location):
		_, err := o.Client.Open(ctx, location)
		return location, err
	case remote.IsURL(from):
		name, _, _ := strings.Cut(location, "?") // What was meant as a relative URL may have a signature.
		return "", fmt.Errorf("references from a URL may not point at a local file, such as %.300q", name)
	}
	return location, nil
}
