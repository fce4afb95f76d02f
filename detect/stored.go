package detect

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/accel/accel/detect/internal/cache"
)

// A failure may pass, so it is believed only long enough to spare a burst of launches its timeout.
const failureLifetime = 30 * time.Second

// stored is an Inventory in the cache. Like devices share one Route, which keeps a large node's
// file, and so the time to decode it, near that of a small one.
type stored struct {
	Key          string
	Libraries    []string
	LibrariesKey string
	Probed       int64 // in Unix nanoseconds
	Unsettled    bool
	Inventory    Inventory
	Shared       []Route
	Routes       [][]storedRoute
}

type storedRoute struct {
	Shared, Index int
	Mask, UUID    string
}

func remember(entry cache.Entry, result result) {
	record := stored{
		Key:          entry.Key,
		Libraries:    result.libraries,
		LibrariesKey: result.librariesKey,
		Probed:       time.Now().UnixNano(),
		Unsettled:    result.unsettled,
		Inventory:    *result.inventory,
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
	if contents, err := json.Marshal(record); err == nil {
		entry.Write(contents)
	}
}

// recall returns nil where the cache has no answer that still holds.
func recall(entry cache.Entry, options Options) *Inventory {
	var inventory *Inventory
	entry.Read(func(contents []byte) bool {
		var record stored
		if json.Unmarshal(contents, &record) != nil || record.Key != entry.Key ||
			record.LibrariesKey != librariesKey(record.Libraries, options.Env) {
			return false
		}
		probed := time.Unix(0, record.Probed)
		age := time.Since(probed)
		cached := options.Started.IsZero() || probed.Before(options.Started) || age < 0
		if cached && options.Refresh || record.Unsettled && (age < 0 || age > failureLifetime) {
			return false
		}
		record.Inventory.Cached = cached
		inventory = record.unpack()
		return inventory != nil
	})
	return inventory
}

func (s *stored) unpack() *Inventory {
	if len(s.Routes) == 0 || len(s.Routes) != len(s.Inventory.Devices) {
		return nil
	}
	for i, routes := range s.Routes {
		device := &s.Inventory.Devices[i]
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
