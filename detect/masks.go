package detect

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/mask"
)

// A driver may give numbers to devices that it does not report, so a few indices past its count are tried too.
const spareIndices = 4

// learnMasks tries each value of a variable, and gives a device the value that leaves it alone as its route's Mask.
// It reports whether every device now has one. Devices that look alike get the values in order.
//
// The order of the driver's list is no guide: Intel's 22.49 driver lists an Arc first, and masks it as 1.
func (r *runner) learnMasks(driver *driverResult, variable string, values []string) (allLearnt bool) {
	lacksMask := func(device reportedDevice) bool { return device.route.Mask == "" }
	for i, visible := range r.askUnderEach(driver, variable, values) {
		if len(visible) != 1 {
			continue
		}
		found := slices.IndexFunc(driver.devices, func(device reportedDevice) bool {
			return lacksMask(device) && device.looksLike(visible[0])
		})
		if found >= 0 {
			driver.devices[found].route.Mask = values[i]
		}
	}
	return !slices.ContainsFunc(driver.devices, lacksMask)
}

// looksLike reports whether two answers of one driver may be about the same device.
// It does not compare UUIDs, since that of a device without a PCI address changes with the mask.
func (r reportedDevice) looksLike(other reportedDevice) bool {
	return r.PCI == other.PCI && r.DeviceID == other.DeviceID && r.Name == other.Name
}

// maskHidesAll reports whether an inherited mask is meant to hide every device of a family.
func (p *prober) maskHidesAll(family hardware.Family) bool {
	return slices.ContainsFunc(family.Masks, func(name string) bool {
		return mask.InForce(p.inherited, name) && mask.NamesNothing(p.inherited.Get(name))
	})
}

// outsideAllocation says why a GPU must not be chosen, or is "". It catches one that an inherited mask hides from
// its vendor's driver, and that a driver which obeys no mask, such as Mesa's, reports all the same.
func (p *prober) outsideAllocation(device hardware.Device) string {
	family := device.Family()
	if slices.ContainsFunc(device.Routes, func(route hardware.Route) bool { return route.Driver == family.Driver }) {
		return ""
	}
	for _, name := range family.Masks {
		if name == mask.CUDA && p.ignoresCUDAMask(family) {
			continue
		}
		if mask.InForce(p.inherited, name) {
			return "is outside " + name + "=" + p.inherited.Get(name)
		}
	}
	return ""
}
