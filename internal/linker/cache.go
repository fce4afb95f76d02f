package linker

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// CacheFile is the index of libraries that ldconfig writes.
const CacheFile = "/etc/ld.so.cache"

// findInCache returns the path that CacheFile gives for a 64-bit library's name, or "".
// The file has a header, a table of entries, and then the strings that the entries point at.
func findInCache(name string) string {
	const (
		magic      = "glibc-ld.so.cache1.1"
		headerSize = 48
		entrySize  = 24
		pathField  = 8 // where an entry holds the offset of its path
	)
	file, _ := os.ReadFile(CacheFile)
	start := bytes.Index(file, []byte(magic)) // before glibc 2.32, an older table comes first
	if start < 0 || len(file) < start+headerSize {
		return ""
	}
	cache := file[start:]
	count := binary.NativeEndian.Uint32(cache[len(magic):])
	entries := cache[headerSize:]
	for i := range min(int(count), len(entries)/entrySize) {
		offset := binary.NativeEndian.Uint32(entries[i*entrySize+pathField:])
		path := unix.ByteSliceToString(cache[min(int(offset), len(cache)):])
		if filepath.Base(path) == name && isRegular(path) && !Is32Bit(path) {
			return path
		}
	}
	return ""
}
