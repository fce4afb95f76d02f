package profiles

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
)

// filter holds all that a device must pass: a profile's own keys, and those of the profiles that enclose it.
type filter struct {
	conditions []condition
	backends   []hardware.API
	// excepted maps a device to the term that takes it away.
	excepted map[hardware.ID]string
	// lenient lets through the devices that a profile must otherwise ask for: emulators, and those that only Vulkan
	// reaches. The terms of "except" are matched so.
	lenient bool
	// graphicsOnly lets through the devices that only Vulkan reaches.
	graphicsOnly bool
	// counting lets through the devices that are out of service, since those keep their numbers.
	counting bool
}

// apply judges every device of the inventory.
func (f filter) apply(inventory *hardware.Inventory) matches {
	found := matches{verdicts: make(map[hardware.ID]verdict, len(inventory.Devices))}
	for _, device := range inventory.Devices {
		routes, v := f.judge(device, inventory.Drivers)
		found.verdicts[device.ID] = v
		if v.outcome == matched {
			found.kept = append(found.kept, Choice{Device: device, Routes: routes})
		}
	}
	return found
}

// judge returns the compute routes of a device that passes, or why it does not.
func (f filter) judge(device hardware.Device, drivers []hardware.Driver) ([]hardware.Route, verdict) {
	compute := device.ComputeRoutes()
	wantsVulkan := f.lenient || f.graphicsOnly || asks(f.conditions, "require", "vulkan")
	onlyGraphics := len(compute) == 0 && len(device.Routes) > 0 && device.Type != hardware.CPU

	candidates := compute
	if len(compute) == 0 {
		candidates = []hardware.Route{{}}
		if vulkan, found := device.Route(hardware.Vulkan); found && (wantsVulkan || onlyGraphics) {
			candidates[0] = vulkan
		}
	}
	routes, nearestMiss := f.matchingRoutes(&device, candidates, drivers)
	inBackends := func(route hardware.Route) bool { return slices.Contains(f.backends, route.API) }
	switch {
	case len(routes) == 0:
		return nil, nearestMiss
	case device.Denied != "" && (!f.counting || !device.OutOfService):
		return nil, verdict{outcome: denied, subject: subject{device: &device}}
	case onlyGraphics && !wantsVulkan:
		return nil, verdict{outcome: onlyVulkan}
	case len(f.backends) > 0 && !slices.ContainsFunc(routes, inBackends):
		return nil, verdict{outcome: lacksBackend}
	case f.excepted[device.ID] != "":
		return nil, verdict{outcome: excepted, term: f.excepted[device.ID]}
	case len(compute) == 0:
		return nil, verdict{outcome: matched}
	}
	return routes, verdict{outcome: matched}
}

// matchingRoutes returns the routes that meet every condition, and why the nearest of the others fails.
func (f filter) matchingRoutes(
	device *hardware.Device, candidates []hardware.Route, drivers []hardware.Driver,
) (routes []hardware.Route, nearestMiss verdict) {
	isDriverKey := func(c condition) bool { return c.key.name == "driver" }
	allowsEmulators := f.lenient || slices.ContainsFunc(f.conditions, isDriverKey)
	mostMet := -1
	for i, route := range candidates {
		miss := verdict{subject: subject{device, &candidates[i], drivers}}
		met := 0
		for met < len(f.conditions) && f.conditions[met].matches(miss.subject) {
			met++
		}
		switch {
		case met < len(f.conditions):
			miss.outcome, miss.failed = failedKey, &f.conditions[met]
		case route.Emulator && !allowsEmulators:
			miss.outcome = unnamedEmulator
		default:
			routes = append(routes, route)
			continue
		}
		if met > mostMet {
			nearestMiss, mostMet = miss, met
		}
	}
	return routes, nearestMiss
}
