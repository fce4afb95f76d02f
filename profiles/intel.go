package profiles

import (
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/pciid"
)

// intelProductLine is the device's value for the key "family", or "". It goes by the PCI id, because some integrated
// GPUs are named Arc and old drivers name no card.
func intelProductLine(device *hardware.Device) string {
	if device.VendorID != pciid.Intel || device.Type != hardware.GPU {
		return ""
	}
	known := pciid.IntelFamily(device.DeviceID)
	if known == "" && !device.Integrated && strings.Contains(device.Name, "Arc") {
		return "arc"
	}
	return known
}

func (u unseen) couldBeIntels() bool { return u.vendorID == 0 || u.vendorID == pciid.Intel }
