package policy

import (
	"slices"
	"strconv"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/variables"
)

// InForce is the profile that an earlier accel applied to this environment.
type InForce struct {
	Profile string
	// Hidden lists the positions, in the original inventory, of the devices that a program started here cannot reach.
	Hidden []int
}

// Hides reports whether the device at a position is hidden.
func (f *InForce) Hides(position int) bool { return slices.Contains(f.Hidden, position) }

// ProfileInForce is its name, or "".
func (h *Host) ProfileInForce() string { return environ.List(h.settings.Env).Get(variables.Profile) }

// InForce is nil where no profile is in force. It asks the drivers under the variables as they stand, and does not
// read the profile: flags may have narrowed that, and it or the variables may have changed since.
func (h *Host) InForce(original *hardware.Inventory) *InForce {
	inForce := &InForce{Profile: h.ProfileInForce()}
	if inForce.Profile == "" {
		return nil
	}
	options := h.Options(h.settings.Env)
	options.ICDPaths = nil // no loader reads them
	options.Refresh = !original.Cached
	shown := pairOff(original.Devices, h.ask(options).Devices)
	// A probe lists the AMD GPUs that every mask allows, and HIP reads only some of the masks.
	inHIP := mask.AMD(original.AMDUUIDs).HIPView(h.settings.Env)
	for position, device := range original.Devices {
		hip, _ := device.Route(hardware.HIP)
		number, err := strconv.Atoi(hip.Mask)
		if _, has := device.Route(hardware.Vulkan); has && len(device.ComputeRoutes()) == 0 && device.Type != hardware.CPU {
			listed := detect.ObserveVulkan(options, original, nil).Devices
			if !slices.ContainsFunc(listed, func(seen hardware.Device) bool { return seen.UUID == device.UUID && seen.Name == device.Name }) {
				inForce.Hidden = append(inForce.Hidden, position)
			}
		} else if len(device.ComputeRoutes()) > 0 && !shown[position] && (err != nil || !slices.Contains(inHIP, number)) {
			inForce.Hidden = append(inForce.Hidden, position)
		}
	}
	return inForce
}

// pairOff says which of the original devices are among those left. Parts of a card, and twins without an address,
// are renumbered when some are hidden, so their entries in the mask are tried first.
func pairOff(original, left []hardware.Device) []bool {
	shown := make([]bool, len(original))
	for _, same := range []func(a, b hardware.Device) bool{sameEntry, alike} {
		left = slices.DeleteFunc(slices.Clone(left), func(seen hardware.Device) bool {
			for position, device := range original {
				if !shown[position] && same(device, seen) {
					shown[position] = true
					return true
				}
			}
			return false
		})
	}
	return shown
}

func alike(a, b hardware.Device) bool {
	switch {
	case a.Type != b.Type || len(b.ComputeRoutes()) == 0:
		return false
	case a.PCI != "" && b.PCI != "":
		return a.PCI == b.PCI
	}
	return a.Type == hardware.CPU || shareRoute(a, b, func(route hardware.Route) string { return route.Name })
}

func sameEntry(a, b hardware.Device) bool {
	return alike(a, b) && shareRoute(a, b, func(route hardware.Route) string { return route.Mask })
}

func shareRoute(a, b hardware.Device, key func(hardware.Route) string) bool {
	return slices.ContainsFunc(a.Routes, func(first hardware.Route) bool {
		return key(first) != "" && slices.ContainsFunc(b.Routes, func(second hardware.Route) bool {
			return first.Driver == second.Driver && key(first) == key(second)
		})
	})
}
