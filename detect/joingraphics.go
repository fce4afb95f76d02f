package detect

import (
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
)

// joinGraphics adds graphics routes to the devices that compute drivers reported, and adds the GPUs that only Vulkan
// reaches.
func joinGraphics(devices []hardware.Device, drivers []*driverResult) []hardware.Device {
	for d, driver := range drivers {
		fromEarlierDrivers := len(devices)
		for index, reported := range driver.devices {
			same := samePhysicalDevices(devices[:fromEarlierDrivers], driver, index)
			if len(same) == 0 && driver.API == hardware.Vulkan {
				same = []int{len(devices)}
				devices = append(devices, hardware.Device{
					Name:       reported.Name,
					Type:       hardware.GPU,
					Integrated: reported.Integrated,
					VendorID:   reported.VendorID,
					DeviceID:   reported.DeviceID,
					PCI:        reported.PCI,
					Memory:     reported.Memory,
				})
			}
			for _, i := range same {
				route := reported.route
				route.Replaced = isReplaced(driver, drivers[:d], devices[i])
				devices[i].Routes = append(devices[i].Routes, route)
			}
		}
	}
	return devices
}

// isReplaced reports whether, for one device, an installed driver gives way to an earlier one that the user has named.
func isReplaced(driver *driverResult, earlier []*driverResult, device hardware.Device) bool {
	return !driver.fromVariable && slices.ContainsFunc(earlier, func(other *driverResult) bool {
		return other.fromVariable && other.API == driver.API && slices.ContainsFunc(device.Routes, other.provides)
	})
}

// samePhysicalDevices returns the indices of the known devices that are a graphics driver's device at an index.
// It goes by address, then by UUID, then by model and order. There are several where a card is known in parts.
func samePhysicalDevices(known []hardware.Device, driver *driverResult, index int) []int {
	reported := driver.devices[index]
	if reported.deviceType() == hardware.CPU {
		return []int{cpuIndex}
	}
	matching := func(test func(hardware.Device) bool) []int {
		return indicesWhere(known, func(device hardware.Device) bool {
			elsewhere := device.PCI != "" && reported.PCI != "" && device.PCI != reported.PCI
			return device.IsRealGPU() && device.VendorID == reported.VendorID && !elsewhere && test(device)
		})
	}

	byAddress := matching(func(device hardware.Device) bool { return device.PCI == reported.PCI })
	if reported.PCI != "" && len(byAddress) > 0 {
		return byAddress
	}

	sharingUUID := countWhere(driver.devices, func(other reportedDevice) bool { return other.UUID == reported.UUID })
	byUUID := matching(func(device hardware.Device) bool { return hasUUID(device, reported.UUID) })
	if reported.UUID != "" && sharingUUID == 1 && len(byUUID) == 1 {
		return byUUID
	}
	if reported.UUID != "" && reported.route.Driver == hardware.NVIDIAGraphics {
		return nil // this driver gives the same UUIDs as CUDA, so the card is another one
	}

	// Pairing by order means something only if both sides have all the devices of this model.
	byModel := matching(func(device hardware.Device) bool {
		return device.DeviceID == reported.DeviceID || device.DeviceID == 0 && device.Name == reported.Name
	})
	isSameModel := func(other reportedDevice) bool {
		return other.VendorID == reported.VendorID && other.DeviceID == reported.DeviceID
	}
	if len(byModel) != countWhere(driver.devices, isSameModel) {
		return nil
	}
	return []int{byModel[countWhere(driver.devices[:index], isSameModel)]}
}

// hasUUID reports whether any route gives the device a UUID, with or without CUDA's prefix.
func hasUUID(device hardware.Device, uuid string) bool {
	return slices.ContainsFunc(device.Routes, func(route hardware.Route) bool {
		return strings.TrimPrefix(route.UUID, "GPU-") == uuid
	})
}
