package linker

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/accel/accel/internal/environ"
)

// Library is one that the linker loads with a program.
type Library struct {
	Object
	// Name is the file name under which it was asked for, such as "libvulkan.so.1".
	Name string
	// Path is "" if it is not found.
	Path string
	// Direct means that the program itself needs it.
	Direct bool
}

// Stem is a library's name without its version, such as "libvulkan".
func Stem(name string) string {
	stem, _, _ := strings.Cut(name, ".so")
	return stem
}

// Dependencies lists the libraries that a program needs, directly or not, in the linker's order. It does not look into
// those whose stems are in leaves. It leaves out the C and C++ runtimes, so that a plain program costs no search.
func Dependencies(program Object, env environ.List, leaves []string) []Library {
	var libraries []Library
	libraryPath := LibraryPath(env)
	cached := sync.OnceValue(readCache)
	seen := map[string]bool{}
	addNeeds := func(parent Object, direct bool) {
		for _, name := range parent.Needed {
			if seen[name] || isLanguageRuntime(name) {
				continue
			}
			seen[name] = true
			library := Library{Name: filepath.Base(name), Path: find(name, parent.Dirs, cached), Direct: direct}
			library.Object = inspect(library.Path, libraryPath, parent.rpath)
			libraries = append(libraries, library)
		}
	}
	addNeeds(program, true)
	for i := 0; i < len(libraries); i++ { // the list grows
		if !slices.Contains(leaves, Stem(libraries[i].Name)) {
			addNeeds(libraries[i].Object, false)
		}
	}
	return libraries
}

func isLanguageRuntime(name string) bool {
	stems := []string{"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++"}
	return slices.Contains(stems, Stem(name)) || strings.HasPrefix(name, "ld-linux")
}
