package icechunk

import (
	"bytes"
	"context"
	"encoding/base32"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/halofs/halofs/internal/store"
)

// maxFileBytes limits the file repo, a snapshot and a manifest, compressed or not.
const maxFileBytes = 1 << 30

// A file starts with the magic and 24 bytes that name its writer. Its version, kind and compression follow.
const (
	magic       = "ICE🧊CHUNK"
	headerBytes = 39

	snapshotFile = 1
	manifestFile = 2
	repoFile     = 6
)

// An id names a snapshot, a manifest or a file of chunks. It is random, so a name never gets other contents.
type id [12]byte

var crockford = base32.NewEncoding("0123456789ABCDEFGHJKMNPQRSTVWXYZ").WithPadding(base32.NoPadding)

func (i id) String() string { return crockford.EncodeToString(i[:]) }

func parseID(text string) (parsed id, ok bool) {
	text = strings.ToUpper(text)
	decoded, err := crockford.DecodeString(text)
	copy(parsed[:], decoded)
	return parsed, err == nil && parsed.String() == text
}

// The frames state no size, so they are decoded up to the limit. The options are constant, and cannot fail.
var fileDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2), zstd.WithDecoderMaxMemory(maxFileBytes))
	return decoder
})

// unwrap gives a file's FlatBuffer.
func unwrap(file []byte, kind byte) ([]byte, error) {
	if len(file) < headerBytes || !bytes.HasPrefix(file, []byte(magic)) {
		return nil, errors.New("the file is damaged: it lacks Icechunk's header")
	}
	version, found, compression, body := file[36], file[37], file[38], file[headerBytes:]
	switch {
	case version != 1 && version != 2:
		return nil, fmt.Errorf("version %d of Icechunk's format is not supported, only 1 and 2: write the data as Zarr, with xarray's to_zarr", version)
	case found != kind:
		return nil, fmt.Errorf("the file is of kind %d, where %d belongs", found, kind)
	case compression > 1:
		return nil, fmt.Errorf("compression %d is not supported", compression)
	case compression == 1:
		var err error
		if body, err = fileDecoder().DecodeAll(body, nil); errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return nil, fmt.Errorf("the file is past the limit of %d GiB: split the manifests, with Icechunk's rewrite_manifests", maxFileBytes>>30)
		} else if err != nil {
			return nil, fmt.Errorf("the file is damaged: zstd: %w", err)
		}
	}
	if len(body) < 8 || string(body[4:8]) != "Ichk" {
		return nil, errors.New("the file is damaged: it holds no FlatBuffer of Icechunk's")
	}
	return body, nil
}

// fetch reads a snapshot or a manifest, and gives its FlatBuffer. Its errors do not name the file.
func fetch(ctx context.Context, from store.Getter, folder string, name id, kind byte) ([]byte, error) {
	object, err := from.Get(ctx, folder+name.String(), store.All(maxFileBytes))
	if err != nil {
		return nil, required(err)
	}
	body, err := unwrap(object.Data, kind) // The file's buffer is left to the collector, as body may lie in it.
	if err == nil && (&buffer{data: body}).root().id(0) != name {
		err = errors.New("the file is damaged: it holds another id than its name")
	}
	return body, err
}

// required keeps a file that is missing from passing for an absent chunk.
func required(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return errors.New("the file does not exist: the repository is incomplete, or its garbage was collected after this snapshot expired")
	}
	return err
}
