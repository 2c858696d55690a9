package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
)

// maxSkippedBytes is how much is downloaded in vain, for one read, from a server that ignores ranges.
const maxSkippedBytes = 256 << 20

var errRangeIgnored = fmt.Errorf("the server ignores byte ranges, and the part needed lies past the limit of %d MiB for that", maxSkippedBytes>>20)

// get is the way of every request for an object: through the disk cache, find, getSettled and getOnce.
func (c *Client) get(ctx context.Context, p place, r store.Request) (store.Object, error) {
	fetch := func(r store.Request) (store.Object, error) { return c.find(ctx, p, r) }
	if cache, _ := c.cache(); cache != nil { // locate has reported any error.
		fetch = cache.Around(p.name(p.key), fetch)
	}
	object, err := fetch(r)
	if r.Into != nil {
		copy(r.Into, object.Data)
		buffers.Put(object.Data)
		object.Data = nil
	}
	return object, err
}

// getOnce takes whichever version answers.
func (c *Client) getOnce(ctx context.Context, p place, span store.Request) (object store.Object, err error) {
	r := request{place: p}
	switch {
	case span.Whole:
	case span.IsEmpty():
		r.byteRange = byteRange(0, 1) // HTTP has no empty range, and a signed URL allows no HEAD.
	case span.Offset < 0:
		r.byteRange = fmt.Sprintf("bytes=%d", span.Offset)
	default:
		r.byteRange = byteRange(span.Offset, span.Length)
	}
	// S3's clients take the stored bytes, whatever encoding the uploader declared.
	b, isBucket := p.service.(*bucket)
	verbatim := isBucket && !b.google

	err = c.do(ctx, &r, func(response *http.Response) (err error) {
		if start, ok := ignoredSuffix(r, span, response); ok {
			r.byteRange = byteRange(start, span.Length)
			return &transientError{error: errors.New("the server ignores ranges that count from the end")}
		}
		if verbatim {
			response.Header.Del("Content-Encoding")
		}
		object.Info = describe(response, isBucket)
		switch {
		case span.IsEmpty():
			_, _ = io.CopyN(io.Discard, response.Body, 2) // Reaching its end keeps the connection.
		case response.StatusCode == http.StatusPartialContent:
			object.Data, err = readPartial(response, span, object.Size)
		default:
			object.Data, err = readFull(response, span)
		}
		return err
	})
	return object, err
}

func byteRange(start, length int64) string { return fmt.Sprintf("bytes=%d-%d", start, start+length-1) }

// ignoredSuffix recognises a server, such as Azure's, that takes only ranges with a start, and gives that start.
// Azure tells anonymous readers nothing of ranges, so only a plain no counts.
func ignoredSuffix(r request, span store.Request, response *http.Response) (start int64, ok bool) {
	start = response.ContentLength + span.Offset
	return start, strings.HasPrefix(r.byteRange, "bytes=-") && start > 0 &&
		response.StatusCode == http.StatusOK && response.Header.Get("Accept-Ranges") != "none"
}

// encoding names how a body was compressed for the journey, or is "".
func encoding(response *http.Response) string {
	name := strings.ToLower(response.Header.Get("Content-Encoding"))
	if name == "identity" || name == "aws-chunked" { // The second is a leftover from the upload.
		return ""
	}
	return name
}

// readPartial reads an answer with status 206, provided that it is the part that was asked for.
// size is that of the whole object, or -1.
func readPartial(response *http.Response, span store.Request, size int64) (data []byte, err error) {
	var first, last int64
	if _, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/", &first, &last); err != nil || span.Whole {
		return nil, errors.New("the server sent a part without saying which, or without being asked")
	}
	if encoding(response) != "" {
		return nil, errors.New("the server sent a part of a compressed form of the object: store it without Content-Encoding")
	}
	start := span.Offset
	if start < 0 {
		start += size
	}
	switch {
	case size >= 0 && (start < 0 || span.Length > size-start):
		return nil, errShort
	case start < 0 || first < 0 || first > start || start-first > maxSkippedBytes || last < start+span.Length-1,
		response.ContentLength >= 0 && response.ContentLength != last-first+1:
		return nil, fmt.Errorf("the server sent the wrong range: bytes %d-%d for %d bytes at %d", first, last, span.Length, span.Offset)
	}
	data, err = readPart(response.Body, start-first, span.Length)
	if errors.Is(err, errShort) {
		err = &transientError{error: errors.New("the answer was cut short")}
	}
	return data, err
}

// readFull takes a span from an answer that holds the whole object.
func readFull(response *http.Response, span store.Request) ([]byte, error) {
	var body io.Reader = response.Body
	size := response.ContentLength
	switch encoding(response) {
	case "":
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return nil, fmt.Errorf("Content-Encoding gzip: %w", err)
		}
		body, size = unzipped, -1
	default:
		return nil, fmt.Errorf("the server sent Content-Encoding %.20q, which was not asked for", encoding(response))
	}

	if size < 0 && (span.Whole || span.Offset < 0) {
		limit := int64(maxSkippedBytes)
		if span.Whole {
			limit = min(span.Length, math.MaxInt64-1)
		}
		whole, err := io.ReadAll(io.LimitReader(body, limit+1))
		if body, size = bytes.NewReader(whole), int64(len(whole)); err != nil || size > limit && !span.Whole {
			return nil, cmp.Or(err, errRangeIgnored)
		}
	}
	if size < 0 {
		return readPart(body, span.Offset, span.Length)
	}
	offset, length, err := span.Locate(size)
	if err != nil {
		return nil, err
	}
	return readPart(body, offset, length)
}

func readPart(body io.Reader, skip, length int64) ([]byte, error) {
	if skip > maxSkippedBytes {
		return nil, errRangeIgnored
	}
	data := buffers.Borrow(int(length))
	_, err := io.CopyN(io.Discard, body, skip)
	if err == nil {
		_, err = io.ReadFull(body, data)
	}
	if err == nil {
		return data, nil
	}
	buffers.Put(data)
	if _, cut := errors.AsType[*transientError](err); !cut && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return nil, errShort
	}
	return nil, err
}
