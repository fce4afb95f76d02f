// Package linker finds shared libraries where the dynamic linker would, without loading them.
package linker

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/accel/accel/internal/environ"
)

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
	if path := findInCache(name); path != "" {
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

// FindHIP finds the HIP runtime of any release. It also looks in ROCm's default directory.
func FindHIP(dirs []string) string {
	for _, version := range []string{"", ".7", ".6", ".5"} {
		if path := Find("libamdhip64.so"+version, append(slices.Clone(dirs), "/opt/rocm/lib")); path != "" {
			return path
		}
	}
	return ""
}

// Is32Bit reports whether a file is a 32-bit library, which the linker passes over for a 64-bit program.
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
