package detect

import (
	"cmp"
	"slices"

	"github.com/accel/accel/internal/hardware"
)

// cpuIndex is where the CPU stands among the joined devices, until they are sorted.
const cpuIndex = 0

// join merges what the compute drivers reported into devices, each with a route through every driver that reaches it.
// The CPU is always among them, still unnamed.
func join(drivers []*driverResult) []hardware.Device {
	drivers = slices.Clone(drivers)
	slices.SortStableFunc(drivers, func(a, b *driverResult) int { return cmp.Compare(joinOrder(a), joinOrder(b)) })
	devices := []hardware.Device{cpuIndex: {Type: hardware.CPU}}
	for _, driver := range drivers {
		fromEarlierDrivers := len(devices)
		for _, reported := range driver.devices {
			same := sameDevices(devices[:fromEarlierDrivers], driver, reported)
			if len(same) == 0 {
				same = []int{len(devices)}
				devices = append(devices, hardware.Device{
					Name:       reported.Name,
					Type:       reported.deviceType(),
					Integrated: reported.Integrated && reported.deviceType() == hardware.GPU,
					VendorID:   reported.VendorID,
					Memory:     reported.Memory,
				})
			}
			for _, i := range same {
				addComputeRoute(&devices[i], reported)
			}
		}
	}
	return devices
}

// joinOrder puts the vendors' own drivers first, so that a device is described by the driver that knows it best.
func joinOrder(driver *driverResult) int {
	switch {
	case driver.API != hardware.OpenCL:
		return 0
	case hardware.DriverOf(driver.Kind).VendorID != 0:
		return 1
	}
	return 2
}

// addComputeRoute also fills in what earlier drivers did not say of the device.
func addComputeRoute(device *hardware.Device, reported reportedDevice) {
	if device.Type != hardware.CPU {
		device.PCI = cmp.Or(device.PCI, reported.PCI)
		device.DeviceID = cmp.Or(device.DeviceID, reported.DeviceID)
		device.Memory = cmp.Or(device.Memory, reported.Memory)
	}
	device.Routes = append(device.Routes, reported.route)
}

// sameDevices returns the index of the known device that a driver has reported again, or nothing for a new device.
// There are several only where this driver reports as one card what another reported in parts.
func sameDevices(known []hardware.Device, driver *driverResult, reported reportedDevice) []int {
	switch {
	case reported.route.Emulator: // each emulator is a device of its own
		return nil
	case reported.deviceType() == hardware.CPU:
		return []int{cpuIndex}
	}
	candidates := possibleMatches(known, driver, reported)
	if len(candidates) > 1 && known[candidates[0]].PCI == reported.PCI && isWholeCard(driver, reported) {
		return candidates
	}
	hasSameMaskEntry := func(route hardware.Route) bool {
		return route.Driver == reported.route.Driver && route.Mask != "" && route.Mask == reported.route.Mask
	}
	for _, i := range candidates {
		if slices.ContainsFunc(known[i].Routes, hasSameMaskEntry) {
			return []int{i}
		}
	}
	return candidates[:min(1, len(candidates))] // devices that nothing tells apart are paired in order
}

// possibleMatches returns the indices of the known devices that a reported one could be.
func possibleMatches(known []hardware.Device, driver *driverResult, reported reportedDevice) []int {
	isSameKind := func(device hardware.Device) bool {
		return device.Type == reported.deviceType() && device.VendorID == reported.VendorID && !device.IsEmulator()
	}
	isSameVendor := func(other reportedDevice) bool { return other.VendorID == reported.VendorID }
	// Pairing by order alone means something only if both sides have all of the vendor's devices.
	bothHaveAll := countWhere(known, isSameKind) == countWhere(driver.devices, isSameVendor)

	return indicesWhere(known, func(device hardware.Device) bool {
		alreadyPaired := slices.ContainsFunc(device.Routes, driver.provides)
		bothHaveIDs := device.DeviceID != 0 && reported.DeviceID != 0
		switch {
		case !isSameKind(device), alreadyPaired, bothHaveIDs && device.DeviceID != reported.DeviceID:
			return false
		case device.PCI != "" && reported.PCI != "":
			return device.PCI == reported.PCI
		}
		return bothHaveIDs || device.Name == reported.Name || bothHaveAll
	})
}

// isWholeCard reports whether a reported device stands for everything at its address.
// NVIDIA's and AMD's drivers report a slice or a partition under its card's address, even when they show only one.
func isWholeCard(driver *driverResult, reported reportedDevice) bool {
	mayBePart := reported.route.Driver == hardware.NVIDIA || reported.route.Driver == hardware.ROCm
	atAddress := countWhere(driver.devices, func(other reportedDevice) bool { return other.PCI == reported.PCI })
	return reported.PCI != "" && !mayBePart && atAddress == 1
}
