// Package linker finds shared libraries where the dynamic linker would, without loading them.
package linker

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/accel/accel/internal/environ"
)

// CacheFile is the index of libraries that ldconfig writes.
const CacheFile = "/etc/ld.so.cache"

// LibraryPath lists the directories of LD_LIBRARY_PATH.
func LibraryPath(env environ.List) []string {
	value := env.Get("LD_LIBRARY_PATH")
	if value == "" {
		return nil
	}
	dirs := strings.Split(strings.ReplaceAll(value, ";", ":"), ":")
	for i, dir := range dirs {
		dirs[i] = filepath.Clean(dir) // an empty element is the working directory
	}
	return dirs
}

// SystemDirs lists the directories that the linker searches last.
func SystemDirs() []string {
	multiarch := "/usr/lib/x86_64-linux-gnu"
	if runtime.GOARCH == "arm64" {
		multiarch = "/usr/lib/aarch64-linux-gnu"
	}
	return []string{multiarch, "/usr/lib64", "/usr/lib"}
}

// Find returns the absolute path of the library that dlopen(name) would load with dirs as its
// library path, or "" if there is none.
func Find(name string, dirs []string) string {
	if strings.Contains(name, "/") {
		return FindIn(name, []string{""})
	}
	if path := FindIn(name, dirs); path != "" {
		return path
	}
	if path := cached(name); path != "" {
		return path
	}
	return FindIn(name, SystemDirs())
}

// FindIn is Find, but looks in dirs alone.
func FindIn(name string, dirs []string) string {
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if !isRegular(path) || Is32Bit(path) {
			continue
		}
		if absolute, err := filepath.Abs(path); err == nil {
			return absolute
		}
	}
	return ""
}

// FindHIP finds the HIP runtime of any release, also in ROCm's usual place.
func FindHIP(dirs []string) string {
	for _, version := range []string{"", ".7", ".6", ".5"} {
		if path := Find("libamdhip64.so"+version, append(slices.Clone(dirs), "/opt/rocm/lib")); path != "" {
			return path
		}
	}
	return ""
}

// Is32Bit tells the libraries that the linker passes over on a machine that holds both kinds.
func Is32Bit(path string) bool {
	if !isRegular(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [5]byte
	_, err = io.ReadFull(file, start[:])
	return err == nil && string(start[:]) == "\x7fELF\x01"
}

// cached looks name up in CacheFile: a header, a table of entries, then the strings they point at.
func cached(name string) string {
	const (
		magic      = "glibc-ld.so.cache1.1"
		headerSize = 48
		entrySize  = 24
		valueAt    = 8
	)
	file, _ := os.ReadFile(CacheFile)
	start := bytes.Index(file, []byte(magic)) // before glibc 2.32, an older table comes first
	if start < 0 || len(file) < start+headerSize {
		return ""
	}
	cache := file[start:]
	entries := cache[headerSize:]
	for count := binary.NativeEndian.Uint32(cache[len(magic):]); count > 0 && len(entries) >= entrySize; count-- {
		value := min(int(binary.NativeEndian.Uint32(entries[valueAt:])), len(cache))
		if path := unix.ByteSliceToString(cache[value:]); filepath.Base(path) == name && FindIn(path, []string{""}) != "" {
			return path
		}
		entries = entries[entrySize:]
	}
	return ""
}
