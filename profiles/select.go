package profiles

import (
	"cmp"
	"slices"

	"github.com/accel/accel/internal/hardware"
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
	// Lacking says what is not there, where that is a number or a part of a sum.
	Lacking string
	// Notes holds what the user should be told even so.
	Notes []string

	// parts holds the positions that each part of a sum has given.
	parts [][]int
}

// LostPart names a part of a sum whose devices have all since been taken out of Chosen, or is "".
func (s Selection) LostPart() string {
	for i, positions := range s.parts {
		gave := func(choice Choice) bool { return slices.Contains(positions, choice.Position) }
		if len(positions) > 0 && !slices.ContainsFunc(s.Chosen, gave) {
			return s.Profile.parts[i].text
		}
	}
	return ""
}

// Choice is one chosen device.
type Choice struct {
	// Position is the device's place in the inventory.
	Position int
	// Routes holds those of its compute routes on which every key holds.
	Routes []hardware.Route
	// Tiles lists the tiles that were chosen of a card that is listed whole, or is empty for all.
	Tiles []int
	// Place orders the devices that were named in an order. It is 0 for all where none was given.
	Place int
	// Peer marks a device that is shown beside the rank's own.
	Peer bool
}

// Select picks the devices that the profile describes.
func Select(profile Profile, inventory *hardware.Inventory) Selection {
	j := matchAll(profile, inventory)
	j.keepBest(profile.Count, inventory.Devices)
	return j.worded()
}

// keepBest keeps that many, or none if there are fewer, or with 0 all.
func (j *judgement) keepBest(count int, devices []hardware.Device) {
	if count > len(j.Chosen) {
		j.Chosen = nil
	}
	if count == 0 || j.Chosen == nil {
		return
	}
	BestFirst(j.Chosen, devices)
	for _, spare := range j.Chosen[count:] {
		j.verdicts[spare.Position] = verdict{outcome: notAmongBest, number: count}
	}
	j.Chosen = j.Chosen[:count]
	slices.SortFunc(j.Chosen, func(a, b Choice) int { return a.Position - b.Position })
}

// BestFirst sorts choices as a count takes them.
func BestFirst(choices []Choice, devices []hardware.Device) {
	slices.SortStableFunc(choices, func(a, b Choice) int {
		first, second := &devices[a.Position], &devices[b.Position]
		return cmp.Or(cmp.Compare(first.Class(), second.Class()), cmp.Compare(wholeGiB(second), wholeGiB(first)),
			cmp.Compare(a.Place, b.Place), pciid.CompareAddresses(first.PCI, second.PCI))
	})
}

// wholeGiB rounds, so that like cards which differ by a few reserved MiB count as equal.
func wholeGiB(device *hardware.Device) uint64 { return (device.Memory + 1<<29) >> 30 }

// match returns the routes on which every condition holds, or why the route that came nearest fails.
func (n narrowing) match(device *hardware.Device, drivers []hardware.Driver) ([]hardware.Route, verdict) {
	conditions := n.conditions
	compute, wantsVulkan := device.ComputeRoutes(), n.lenient || asks(conditions, "require", "vulkan")
	onlyGraphics := len(compute) == 0 && len(device.Routes) > 0 && device.Type != hardware.CPU
	candidates := compute
	if vulkan, found := device.Route(hardware.Vulkan); len(compute) == 0 && found && (wantsVulkan || onlyGraphics) {
		candidates = []hardware.Route{vulkan}
	} else if len(compute) == 0 {
		candidates = []hardware.Route{{}}
	}
	namesDriver := n.lenient || slices.ContainsFunc(conditions, func(c condition) bool { return c.key.name == "driver" })
	var routes []hardware.Route
	var nearest verdict
	mostHeld := -1
	for i := range candidates {
		v, held := verdict{subject: subject{device, &candidates[i], drivers}}, 0
		for held < len(conditions) && conditions[held].holds(v.subject) {
			held++
		}
		switch {
		case held < len(conditions):
			v.outcome, v.failed = failedKey, &conditions[held]
		case candidates[i].Emulator && !namesDriver:
			v.outcome = unnamedEmulator
		default:
			routes = append(slices.Grow(routes, len(candidates)-i), candidates[i])
			continue
		}
		if held > mostHeld {
			nearest, mostHeld = v, held
		}
	}
	inBackends := func(route hardware.Route) bool { return slices.Contains(n.backends, route.API) }
	switch {
	case len(routes) == 0:
		return nil, nearest
	case device.Denied != "":
		return nil, verdict{outcome: barred, subject: subject{device: device}}
	case onlyGraphics && !wantsVulkan:
		return nil, verdict{outcome: onlyVulkan}
	case len(n.backends) > 0 && !slices.ContainsFunc(routes, inBackends):
		return nil, verdict{outcome: lacksBackend}
	}
	return routes[:min(len(routes), len(compute))], verdict{outcome: matched}
}
