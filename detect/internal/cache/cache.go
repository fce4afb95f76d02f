// Package cache keeps probe results between launches. It is disposable: nothing here reports an
// error, because whatever goes wrong, probing again puts it right.
package cache

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/accel/accel/internal/privatedir"
	"github.com/accel/accel/internal/smallfile"
)

const (
	entryPrefix = "inventory-"
	entryLimit  = 16 << 20
)

// Entry is where one key's result is stored: in the first of some directories that can be written.
type Entry struct {
	Dirs []string
	Key  string
	// Variant is 0 for a complete result. Results that leave something out each have another number.
	Variant uint
}

func (e Entry) path(dir, extension string) string {
	if e.Variant != 0 {
		extension = "-" + strconv.FormatUint(uint64(e.Variant), 10) + extension
	}
	return filepath.Join(dir, entryPrefix+e.Key+extension)
}

// Read passes the contents of each stored copy to accept, until that returns true. Decode makes sense of them.
func (e Entry) Read(accept func(contents []byte) bool) (taken bool) {
	for _, candidate := range e.Dirs {
		dir, err := privatedir.Open(candidate)
		if err != nil || privatedir.Check(e.path(dir, ".bin")) != nil {
			continue
		}
		if contents, err := smallfile.Read(e.path(dir, ".bin"), entryLimit); err == nil && accept(contents) {
			return true
		}
	}
	return false
}

// Write stores a value in the first directory that takes it, and prunes that directory.
func (e Entry) Write(value any) {
	contents, err := e.encode(value)
	if err != nil {
		return
	}
	for _, candidate := range e.Dirs {
		dir, err := privatedir.Make(candidate)
		if err != nil {
			continue
		}
		if privatedir.WriteFile(dir, e.path(dir, ".bin"), contents) == nil {
			prune(dir, time.Now())
			return
		}
		// On a full disk, the outdated copy here would otherwise be read before the new one in the next directory.
		_ = os.Remove(e.path(dir, ".bin"))
	}
}

// Forget removes the stored results of every variant of the key or, without a key, all.
func (e Entry) Forget() {
	for _, candidate := range e.Dirs {
		dir, err := privatedir.Open(candidate)
		if err != nil {
			continue
		}
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			name := file.Name()
			isResult := isEntry(name) && filepath.Ext(name) == ".bin" && !file.IsDir()
			if isResult && strings.HasPrefix(name, entryPrefix+e.Key) {
				_ = os.Remove(filepath.Join(dir, name))
			}
		}
	}
}
