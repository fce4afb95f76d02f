package profiles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/pciid"
)

// Selection is what a profile makes of an inventory.
type Selection struct {
	Profile Profile
	// Chosen is empty if the profile cannot be had.
	Chosen []Choice
	// Reasons says for each of the inventory's devices why it was chosen or passed over.
	Reasons []string
	// Matching is how many devices match, which may be fewer than the profile's count.
	Matching int
	// Notes holds what the user should be told even so.
	Notes []string
}

// Choice is one chosen device.
type Choice struct {
	// Position is the device's place in the inventory.
	Position int
	// Routes holds those of its routes on which every key holds.
	Routes []detect.Route
	// Tiles lists the tiles that were chosen of a card that is listed whole, or is empty for all.
	Tiles []int
}

// Select picks the devices that the profile describes.
func Select(profile Profile, inventory *detect.Inventory) Selection {
	selection := matchAll(profile, inventory)
	if profile.Count == 0 {
		return selection
	}
	if selection.Matching < profile.Count {
		selection.Chosen = nil
		return selection
	}
	slices.SortStableFunc(selection.Chosen, func(a, b Choice) int {
		first, second := &inventory.Devices[a.Position], &inventory.Devices[b.Position]
		return cmp.Or(cmp.Compare(first.Class(), second.Class()), cmp.Compare(wholeGiB(second), wholeGiB(first)),
			pciid.CompareAddresses(first.PCI, second.PCI))
	})
	for _, spare := range selection.Chosen[profile.Count:] {
		selection.Reasons[spare.Position] = fmt.Sprintf("matches, but is not among the best %d", profile.Count)
	}
	selection.Chosen = selection.Chosen[:profile.Count]
	slices.SortFunc(selection.Chosen, func(a, b Choice) int { return a.Position - b.Position })
	return selection
}

// wholeGiB rounds, so that like cards which differ by a few reserved MiB count as equal.
func wholeGiB(device *detect.Device) uint64 { return (device.Memory + 1<<29) >> 30 }

func matchAll(profile Profile, inventory *detect.Inventory) Selection {
	selection := Selection{Profile: profile, Reasons: make([]string, len(inventory.Devices))}
	conditions := slices.Clone(profile.conditions)
	order := MatchKeys()
	slices.SortStableFunc(conditions, func(a, b condition) int { return slices.Index(order, a.key) - slices.Index(order, b.key) })
	for position := range inventory.Devices {
		routes, reason := profile.match(conditions, &inventory.Devices[position], inventory.Drivers)
		if selection.Reasons[position] = cmp.Or(reason, "matches"); reason == "" {
			selection.Chosen = append(selection.Chosen, Choice{Position: position, Routes: routes})
		}
	}
	selection.Matching = len(selection.Chosen)
	return selection
}

// match returns the routes on which every condition holds, or why the route that came nearest fails.
func (p Profile) match(conditions []condition, device *detect.Device, drivers []detect.Driver) (routes []detect.Route, reason string) {
	candidates := device.Routes
	if len(candidates) == 0 {
		candidates = []detect.Route{{}}
	}
	namesDriver := slices.ContainsFunc(conditions, func(c condition) bool { return c.key == "driver" })
	nearest := -1
	for i := range candidates {
		held, miss := 0, ""
		for ; held < len(conditions) && miss == ""; held++ {
			miss = conditions[held].miss(subject{device, &candidates[i], drivers})
		}
		if miss == "" && candidates[i].Emulator && !namesDriver {
			miss = `is an emulator, which only the key "driver" can choose`
		}
		if miss == "" {
			routes = append(routes, candidates[i])
		} else if held > nearest {
			nearest, reason = held, miss
		}
	}
	switch {
	case len(routes) == 0:
		return nil, reason
	case device.Barred != "":
		return nil, device.Barred
	case len(p.Backends) > 0 && !slices.ContainsFunc(routes, func(route detect.Route) bool { return slices.Contains(p.Backends, route.API) }):
		return nil, "has no matching route through " + strings.Join(p.backendNames(), " or ")
	}
	return routes[:min(len(routes), len(device.Routes))], ""
}

// CouldUse reports whether a driver that is missing or has failed might have served the profile.
// file is its .icd file, if it has one.
func (p Profile) CouldUse(kind detect.Kind, file string) bool {
	var device detect.Device
	switch kind {
	case detect.IntelGPU:
		device = detect.Device{Type: detect.GPU, VendorID: pciid.Intel}
	case detect.NVIDIA:
		device = detect.Device{Type: detect.GPU, VendorID: pciid.NVIDIA}
	case detect.ROCm:
		device = detect.Device{Type: detect.GPU, VendorID: pciid.AMD}
	case detect.Rusticl, detect.Clover:
		device = detect.Device{Type: detect.GPU}
	case detect.IntelCPU, detect.PoCL:
		device = detect.Device{Type: detect.CPU}
	case detect.IntelFPGAEmu:
		return p.Asks("driver", string(kind))
	}
	allows := func(key string, v value) bool {
		switch key {
		case "driver":
			return v.text == string(kind) || namesFile(v, file) || kind == detect.Other && !strings.HasSuffix(v.text, ".icd")
		case "type":
			return device.Type == "" || string(device.Type) == v.text
		case "vendor":
			return device.VendorID == 0 || uint64(device.VendorID) == v.number
		case "family":
			return device.Type != detect.CPU && (device.VendorID == 0 || device.VendorID == pciid.Intel)
		case "kind", "pci", "device_id":
			return device.Type != detect.CPU
		}
		return true
	}
	return !slices.ContainsFunc(p.conditions, func(c condition) bool {
		return c.key != "require" && !slices.ContainsFunc(c.values, func(v value) bool { return allows(c.key, v) })
	})
}
