package detect

import (
	"cmp"
	"slices"

	"github.com/accel/accel/internal/hardware"
)

// join turns what each driver listed into devices. The first device is the CPU, still unnamed.
func join(listings []*driverResult) []hardware.Device {
	// The vendors' own drivers come first, so that a device is described by the one that knows best.
	listings = slices.Clone(listings)
	slices.SortStableFunc(listings, func(a, b *driverResult) int { return cmp.Compare(authority(a), authority(b)) })
	devices := []hardware.Device{{Type: hardware.CPU}}
	for _, l := range listings {
		known := len(devices)
		for _, seen := range l.devices {
			same := sameDevices(devices[:known], l, seen)
			if len(same) == 0 {
				same = []int{len(devices)}
				devices = append(devices, hardware.Device{
					Name: seen.Name, Type: hardware.Type(seen.Type), Integrated: seen.Integrated && hardware.Type(seen.Type) == hardware.GPU,
					VendorID: seen.VendorID, Memory: seen.Memory,
				})
			}
			for _, i := range same {
				device := &devices[i]
				if device.Type != hardware.CPU {
					device.PCI, device.DeviceID = cmp.Or(device.PCI, seen.PCI), cmp.Or(device.DeviceID, seen.DeviceID)
					device.Memory = cmp.Or(device.Memory, seen.Memory)
				}
				device.Routes = append(device.Routes, seen.route)
			}
		}
	}
	return devices
}

func authority(l *driverResult) int {
	switch {
	case l.API != hardware.OpenCL:
		return 0
	case hardware.DriverOf(l.Kind).VendorID != 0:
		return 1
	}
	return 2
}

// sameDevices finds the known device that a sighting is of. There are several only where this
// driver shows as one card what another shows in parts.
func sameDevices(devices []hardware.Device, l *driverResult, seen reportedDevice) []int {
	if hardware.Type(seen.Type) == hardware.CPU && !seen.route.Emulator {
		return []int{0}
	}
	var kin, candidates []int
	for i, device := range devices {
		if device.Type != hardware.Type(seen.Type) || device.VendorID != seen.VendorID || seen.route.Emulator || device.Type == hardware.CPU || device.IsEmulator() {
			continue
		}
		kin = append(kin, i)
		if !slices.ContainsFunc(device.Routes, func(route hardware.Route) bool { return route.API == l.API && route.Library == l.Library }) {
			candidates = append(candidates, i)
		}
	}
	candidates = slices.DeleteFunc(candidates, func(i int) bool {
		switch device := devices[i]; {
		case device.DeviceID != 0 && seen.DeviceID != 0 && device.DeviceID != seen.DeviceID:
			return true
		case device.PCI != "" && seen.PCI != "":
			return device.PCI != seen.PCI
		case device.DeviceID != 0 && seen.DeviceID != 0:
			return false
		default: // only order is left, which means something only if both list all of the vendor's
			return device.Name != seen.Name && len(kin) != l.count(func(other reportedDevice) bool { return other.VendorID == seen.VendorID })
		}
	})
	if len(candidates) > 1 && seen.PCI != "" && devices[candidates[0]].PCI == seen.PCI && seen.route.Driver != hardware.NVIDIA &&
		seen.route.Driver != hardware.ROCm && l.count(func(other reportedDevice) bool { return other.PCI == seen.PCI }) == 1 {
		return candidates
	}
	for _, i := range candidates {
		if slices.ContainsFunc(devices[i].Routes, func(route hardware.Route) bool {
			return route.Driver == seen.route.Driver && route.Mask != "" && route.Mask == seen.route.Mask
		}) {
			return []int{i}
		}
	}
	return candidates[:min(1, len(candidates))]
}

func (l *driverResult) count(counts func(reportedDevice) bool) int {
	total := 0
	for _, seen := range l.devices {
		if counts(seen) {
			total++
		}
	}
	return total
}
