package detect

import (
	"strings"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/internal/hardware"
)

// reportedKind recognises a driver by the name of its platform. The vendor id alone will not do: PoCL before 6.0
// reports that of the PCI host bridge.
func reportedKind(api hardware.API, platform binding.Platform, device binding.Device) hardware.DriverKind {
	named := func(part string) bool { return strings.Contains(platform.Name, part) }
	intelGPU := hardware.FamilyOf(hardware.Type(device.Type), device.VendorID).Driver == hardware.IntelGPU
	switch {
	case api == hardware.CUDA, named("NVIDIA CUDA"):
		return hardware.NVIDIA
	case api == hardware.HIP, named("AMD Accelerated Parallel Processing"):
		return hardware.ROCm
	case named("Portable Computing Language"), strings.Contains(strings.ToLower(platform.Version), "pocl"):
		return hardware.PoCL
	case named("rusticl"):
		return hardware.Rusticl
	case named("Clover"):
		return hardware.Clover
	case named("Intel") && named("FPGA Emulation"):
		return hardware.IntelFPGAEmu
	case intelGPU && (api == hardware.LevelZero || named("Intel")):
		return hardware.IntelGPU
	case named("Intel") && hardware.Type(device.Type) == hardware.CPU:
		return hardware.IntelCPU
	}
	return hardware.OtherDriver
}

// isEmulator reports whether a route leads to the CPU, though the driver presents it as another device.
func isEmulator(route hardware.Route, reportedType hardware.Type) bool {
	isSoftwareGPU := reportedType == hardware.GPU && strings.Contains(route.Name, "llvmpipe")
	return isSoftwareGPU || hardware.DriverOf(route.Driver).Emulator || strings.Contains(route.Platform, "Oclgrind")
}
