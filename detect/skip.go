package detect

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
)

// skips reports whether a driver is not to be asked: its kind is of no interest, or skip_drivers names it.
func (o Options) skips(driver hardware.Driver) bool {
	if slices.Contains(o.Unasked, driver.Kind) {
		return true
	}
	for _, path := range append([]string{driver.Library}, driver.Files...) {
		if slices.ContainsFunc(o.SkipDrivers, func(entry string) bool { return namesFile(entry, path) }) {
			return true
		}
	}
	return false
}

// namesFile reports whether an entry of skip_drivers is a file's path, or its name in any case.
// The name may leave out .icd or .json.
func namesFile(entry, path string) bool {
	rest, isPrefix := strings.CutPrefix(strings.ToLower(filepath.Base(path)), strings.ToLower(entry))
	return entry == path || isPrefix && slices.Contains([]string{"", ".icd", ".json"}, rest)
}
