package hdf5

// The two chunk indexes that are arrays of entries: one for datasets of a fixed
// size, and one for those with a single unlimited dimension.

// entryBlock is a block of entries that, if there are many, are in pages after it.
type entryBlock struct {
	structure
	at        Address
	prefix    uint64 // bytes before the entries, or before the checksum if they are paged
	count     uint64
	entrySize uint64
	perPage   uint64
}

func (b entryBlock) pages() uint64 {
	if b.count <= b.perPage {
		return 0
	}
	return (b.count-1)/b.perPage + 1
}

func (d *Dataset) entryIn(b entryBlock, i uint64) (storedChunk, error) {
	if b.pages() > 0 {
		page := i / b.perPage
		b.at += Address(b.prefix + checksumSize + page*(b.perPage*b.entrySize+checksumSize))
		b.magic, b.prefix, b.count, i = "", 0, min(b.perPage, b.count-page*b.perPage), i%b.perPage
	}
	c, err := d.file.node(b.structure, b.at, b.prefix+b.count*b.entrySize+checksumSize)
	if err != nil {
		return absent, err
	}
	c.skip(int(b.prefix+i*b.entrySize) - len(b.magic))
	return d.entry(c.take(int(b.entrySize)))
}

// isWritten looks a page up in a bitmap.
func isWritten(bitmap []byte, page uint64) bool { return bitmap[page/8]&(0x80>>(page%8)) != 0 }

// Bounds on the fields of an array's header, so that sizes cannot overflow.
const (
	mostPageBits = 32
	mostEntries  = 1 << 48
)

func (d *Dataset) findInFixedArray(root Address, index []int) (storedChunk, error) {
	const name = "fixed array"
	f := d.file
	position, err := d.position(index)
	if err != nil {
		return absent, err
	}
	c, err := f.node(structure{name, "FAHD\x00", true}, root, uint64(12+f.lengthSize+f.offsetSize))
	if err != nil {
		return absent, err
	}
	c.skip(1)
	entrySize, pageBits := c.uint(1), c.uint(1)
	block := entryBlock{structure: structure{name, "FADB\x00", true}, entrySize: entrySize, perPage: 1 << pageBits}
	block.count, block.at, block.prefix = c.length(), c.address(), uint64(6+f.offsetSize)
	switch {
	case pageBits > mostPageBits || block.count > mostEntries || position >= block.count:
		return absent, damaged(name, root)
	case block.at == undefined:
		return absent, nil
	case block.pages() > 0:
		block.prefix += (block.pages() + 7) / 8
		if c, err = f.node(block.structure, block.at, block.prefix+checksumSize); err != nil {
			return absent, err
		}
		if c.skip(1 + f.offsetSize); !isWritten(c.rest, position/block.perPage) {
			return absent, nil
		}
	}
	return d.entryIn(block, position)
}

// findInExtensibleArray looks in an index block that holds the first entries, then pointers to
// the data blocks of the first rows, then pointers to a secondary block for each further row.
// From one row to the next, the size of the data blocks and their number double in turn.
func (d *Dataset) findInExtensibleArray(root Address, index []int) (storedChunk, error) {
	const name = "extensible array"
	f := d.file
	position, err := d.position(index)
	if err != nil {
		return absent, err
	}
	c, err := f.node(structure{name, "EAHD\x00", true}, root, uint64(16+6*f.lengthSize+f.offsetSize))
	if err != nil {
		return absent, err
	}
	c.skip(1)
	entrySize, positionBits, inline := c.uint(1), c.int(1), c.uint(1)
	smallestBlock, fewestBlocks, pageBits := c.uint(1), c.uint(1), c.uint(1)
	c.skip(6 * f.lengthSize) // statistics
	indexAt := c.address()
	rows, directRows, directBlocks := 1+positionBits-log2(smallestBlock), 2*log2(fewestBlocks), 2*(int(fewestBlocks)-1)
	switch {
	case !isPowerOfTwo(smallestBlock) || !isPowerOfTwo(fewestBlocks) || pageBits > mostPageBits ||
		rows < directRows || position >= uint64(1)<<min(positionBits, log2(mostEntries)):
		return absent, damaged(name, root)
	case indexAt == undefined:
		return absent, nil
	}
	size := 10 + int(inline*entrySize) + (1+directBlocks+rows-directRows)*f.offsetSize
	if c, err = f.node(structure{name, "EAIB\x00", true}, indexAt, uint64(size)); err != nil {
		return absent, err
	}
	c.skip(1 + f.offsetSize + int(min(position, inline)*entrySize))
	if position < inline {
		return d.entry(c.take(int(entrySize)))
	}

	position -= inline
	row := log2(position/smallestBlock + 1)
	position -= (1<<row - 1) * smallestBlock
	block := entryBlock{
		structure: structure{name, "EADB\x00", true}, prefix: uint64(6 + f.offsetSize + (positionBits+7)/8),
		count: smallestBlock << ((row + 1) / 2), entrySize: entrySize, perPage: 1 << pageBits,
	}
	column, position := position/block.count, position%block.count
	if row < directRows {
		for earlier := range row {
			column += 1 << (earlier / 2)
		}
	} else {
		c.skip((directBlocks + row - directRows) * f.offsetSize)
		secondaryAt, blocks := c.address(), uint64(1)<<(row/2)
		if secondaryAt == undefined {
			return absent, nil
		}
		bitmapSize := blocks * ((block.pages() + 7) / 8)
		size := block.prefix + bitmapSize + blocks*uint64(f.offsetSize) + checksumSize
		if c, err = f.node(structure{name, "EASB\x00", true}, secondaryAt, size); err != nil {
			return absent, err
		}
		c.skip(int(block.prefix) - 5)
		bitmap := c.take(int(bitmapSize))
		if block.pages() > 0 && !isWritten(bitmap, column*block.pages()+position/block.perPage) {
			return absent, nil
		}
	}
	c.skip(int(column) * f.offsetSize)
	if block.at = c.address(); block.at == undefined {
		return absent, nil
	}
	return d.entryIn(block, position)
}
