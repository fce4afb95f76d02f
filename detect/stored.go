package detect

import (
	"slices"
	"time"

	"github.com/accel/accel/detect/internal/cache"
	"github.com/accel/accel/internal/hardware"
)

// A failure may pass, so it is believed only long enough to spare a burst of launches its timeout.
const failureLifetime = 30 * time.Second

// trust starts each record.
type trust struct {
	// Unsettled means that something failed which might work next time.
	Unsettled bool
	// Doubted lists the drivers that listed nothing though they should have.
	Doubted []suspectDriver
}

// read unpacks contents into a record, of which its is a part. It reports whether the answer still holds, and
// whether the drivers were asked before this process began.
func read(contents []byte, entry cache.Entry, options Options, record any, its *trust) (holds, predates bool) {
	probed, sound := entry.Unpack(contents, record)
	if !sound {
		return false, false
	}
	age := time.Since(probed)
	predates = options.Started.IsZero() || probed.Before(options.Started) || age < 0
	matters := func(d suspectDriver) bool { return options.Matters == nil || options.Matters(d.Kind, d.Source) }
	runOut := (its.Unsettled || slices.ContainsFunc(its.Doubted, matters)) && (age < 0 || age > failureLifetime)
	return !runOut && (!options.Refresh || !predates), predates
}

// stored is an Inventory in the cache. Like devices share one Route, which keeps a large node's
// file, and so the time to decode it, near that of a small one.
type stored struct {
	Trust      trust
	Watched    watched
	WatchedKey string
	Inventory  hardware.Inventory
	Shared     []hardware.Route
	Routes     [][]storedRoute
}

type storedRoute struct {
	Shared, Index int
	Mask, UUID    string
}

func remember(entry cache.Entry, result result) {
	record := stored{
		Trust:      trust{result.unsettled, result.doubted},
		Watched:    result.watched,
		WatchedKey: result.watchedKey,
		Inventory:  *result.inventory,
	}
	record.Inventory.Devices = slices.Clone(record.Inventory.Devices)
	for i, device := range record.Inventory.Devices {
		var routes []storedRoute
		for _, route := range device.Routes {
			own := storedRoute{Index: route.Index, Mask: route.Mask, UUID: route.UUID}
			route.Index, route.Mask, route.UUID = 0, "", ""
			if own.Shared = slices.Index(record.Shared, route); own.Shared < 0 {
				own.Shared, record.Shared = len(record.Shared), append(record.Shared, route)
			}
			routes = append(routes, own)
		}
		record.Routes, record.Inventory.Devices[i].Routes = append(record.Routes, routes), nil
	}
	entry.Write(entry.Pack(record))
}

// recall returns nil where the cache has no answer that still holds.
func recall(entry cache.Entry, options Options) *hardware.Inventory {
	var inventory *hardware.Inventory
	entry.Read(func(contents []byte) bool {
		var record stored
		holds, predates := read(contents, entry, options, &record, &record.Trust)
		if !holds || record.WatchedKey != record.Watched.key(options.Env) {
			return false
		}
		record.Inventory.Cached = predates
		inventory = record.unpack()
		return inventory != nil
	})
	return inventory
}

func (s *stored) unpack() *hardware.Inventory {
	if len(s.Routes) == 0 || len(s.Routes) != len(s.Inventory.Devices) {
		return nil
	}
	for i, routes := range s.Routes {
		device := &s.Inventory.Devices[i]
		device.Routes = slices.Grow(device.Routes, len(routes))
		for _, own := range routes {
			if own.Shared < 0 || own.Shared >= len(s.Shared) {
				return nil
			}
			route := s.Shared[own.Shared]
			route.Index, route.Mask, route.UUID = own.Index, own.Mask, own.UUID
			device.Routes = append(device.Routes, route)
		}
	}
	return &s.Inventory
}
