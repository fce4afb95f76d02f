package detect

import (
	"slices"
	"time"

	"github.com/accel/accel/detect/internal/cache"
	"github.com/accel/accel/internal/hardware"
)

// A failure may go away by itself, so it is cached only long enough to spare a burst of launches the same timeout.
const failureLifetime = 30 * time.Second

// expiry holds the reasons for which a cached result may be kept only for failureLifetime.
type expiry struct {
	// Failed means that something failed which might work next time.
	Failed bool
	// Suspects lists the drivers that listed nothing though they should have.
	Suspects []suspectDriver
}

// allows reports whether a result that was written at some time may be used for these options.
func (e expiry) allows(options Options, written time.Time) bool {
	if options.Refresh && options.startedAfter(written) {
		return false
	}
	hasSuspect := slices.ContainsFunc(e.Suspects, func(suspect suspectDriver) bool {
		return options.Matters == nil || options.Matters(suspect.Kind, suspect.Source)
	})
	if !e.Failed && !hasSuspect {
		return true
	}
	age := time.Since(written)
	return 0 <= age && age <= failureLifetime
}

// startedAfter reports whether a result is from before this process began. One from the future counts as such,
// since the clock must have been set back.
func (o Options) startedAfter(written time.Time) bool {
	return o.Started.IsZero() || written.Before(o.Started) || written.After(time.Now())
}

// probeResult is an Inventory with what the cache needs to know of it.
type probeResult struct {
	Inventory hardware.Inventory
	Expiry    expiry
	// Watched is looked at again on each launch, and its key must still be WatchedKey.
	Watched    watched
	WatchedKey string
}

// cachedInventory returns nil where the cache has no result that is still valid.
func cachedInventory(entry cache.Entry, options Options) *hardware.Inventory {
	var inventory *hardware.Inventory
	entry.Read(func(contents []byte) bool {
		var result probeResult
		written, ok := entry.Decode(contents, &result)
		if !ok || !result.Expiry.allows(options, written) || result.WatchedKey != result.Watched.key(options.Env) {
			return false
		}
		inventory = &result.Inventory
		inventory.Cached = options.startedAfter(written)
		return true
	})
	return inventory
}
