package detect

import (
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/variables"
)

// learnPoCL gives each of PoCL's devices its word for POCL_DEVICES.
func (p *prober) learnPoCL() {
	for _, driver := range p.driversWithDevices(hardware.PoCL) {
		for i, device := range driver.devices {
			driver.devices[i].route.Mask = poclWord(device)
		}
	}
}

func poclWord(device reportedDevice) string {
	if device.deviceType() != hardware.CPU {
		return hardware.GPUFamily(device.VendorID).PoCLDriver
	}
	for _, word := range []string{"basic", "cpu-minimal", "cpu-tbb"} {
		if strings.HasPrefix(device.Name, word) {
			return word
		}
	}
	return "pthread" // the word for the CPU that every version knows
}

// poclIsSwitchedOn reports whether POCL_DEVICES lets PoCL list the CPU.
func poclIsSwitchedOn(env environ.List) bool {
	value, set := env.Lookup(variables.PoCLDevices)
	return !set || mentionsAny(value, "pthread", "cpu", "basic")
}
