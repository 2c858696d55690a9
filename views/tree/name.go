package tree

import (
	"fmt"
	"hash/fnv"
	"strings"
)

// maxEntryName leaves room for an extension within the kernel's 255 bytes.
const maxEntryName = 240

var entryEscapes = strings.NewReplacer("/", "%2F", "\x00", "%00", "%2F", "%252F", "%00", "%2500", "%2E", "%252E", "%25", "%2525")

// EntryName is a variable's name as a folder's entry. Most names stay as they
// are, and no two become one. A slash becomes %2F, and a name that is too long
// ends in a hash.
func EntryName(name string) string {
	entry := entryEscapes.Replace(name)
	switch {
	case name == "":
		return "%25"
	case name == "." || name == "..":
		return strings.Repeat("%2E", len(name))
	case len(entry) > maxEntryName:
		hash := fnv.New64a()
		hash.Write([]byte(name))
		suffix := fmt.Sprintf("~%016x", hash.Sum64())
		return strings.ToValidUTF8(entry[:maxEntryName-len(suffix)], "") + suffix
	}
	return entry
}
