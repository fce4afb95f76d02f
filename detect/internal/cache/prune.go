package cache

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/accel/accel/internal/privatedir"
)

const (
	// Each node and boot has entries of its own, and a shared home collects those of them all.
	keepEntries   = 4096
	keepFor       = 7 * 24 * time.Hour
	unfinishedFor = time.Hour
)

// prune removes only what has the very form of accel's own files, since the user may keep theirs in the
// same directory. It leaves the .icd directories alone, which a running program may yet read.
func prune(dir string, now time.Time) {
	entries, _ := os.ReadDir(dir)
	var kept []os.FileInfo
	for _, entry := range entries {
		number, unfinished := strings.CutPrefix(entry.Name(), privatedir.UnfinishedPrefix)
		unfinished = unfinished && consistsOf(number, digits)
		if !unfinished && (!isEntry(entry.Name()) || !entry.Type().IsRegular()) {
			continue
		}
		switch info, err := entry.Info(); {
		case err != nil:
		case unfinished && now.Sub(info.ModTime()) > unfinishedFor, now.Sub(info.ModTime()) > keepFor:
			privatedir.Discard(filepath.Join(dir, entry.Name()))
		case !unfinished:
			kept = append(kept, info)
		}
	}
	slices.SortFunc(kept, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range kept[min(len(kept), keepEntries):] {
		_ = os.Remove(filepath.Join(dir, info.Name()))
	}
}

const digits = "0123456789"

// isEntry reports whether a file's name is one that Entry.path makes.
func isEntry(name string) bool {
	const keyLength = 32
	extension := filepath.Ext(name)
	stem, hasPrefix := strings.CutPrefix(strings.TrimSuffix(name, extension), entryPrefix)
	if !hasPrefix || extension != ".bin" && extension != ".lock" {
		return false
	}
	key, variant, hasVariant := strings.Cut(stem, "-")
	isKey := len(key) == keyLength && consistsOf(key, digits+"abcdef")
	return isKey && (!hasVariant || consistsOf(variant, digits))
}

func consistsOf(text, characters string) bool {
	return text != "" && strings.Trim(text, characters) == ""
}
