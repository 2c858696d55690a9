package render

import (
	"context"
	"io"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/views/tree"
)

// writeBlock is the bytes of a file that are computed at once.
const writeBlock = 1 << 20

// Write computes a whole file into out, for a caller with no mount.
func Write(ctx context.Context, out io.Writer, file tree.Content) error {
	block := buffers.Get(writeBlock)
	defer buffers.Put(block)
	for offset := int64(0); offset < file.Size(); offset += writeBlock {
		part := block[:min(writeBlock, file.Size()-offset)]
		if err := file.ReadAt(ctx, part, offset); err != nil {
			return err
		}
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	return nil
}
