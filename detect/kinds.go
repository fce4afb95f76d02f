package detect

import (
	"path/filepath"
	"strings"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/internal/pciid"
)

// reportedKind tells a driver by what it says of itself. Vendor ids will not do: PoCL before 6.0
// reports the PCI host bridge's.
func reportedKind(api API, platform binding.Platform, device binding.Device) Kind {
	named := func(part string) bool { return strings.Contains(platform.Name, part) }
	intelGPU := Type(device.Type) == GPU && device.VendorID == pciid.Intel
	switch {
	case api == CUDA, named("NVIDIA CUDA"):
		return NVIDIA
	case api == HIP, named("AMD Accelerated Parallel Processing"):
		return ROCm
	case named("Portable Computing Language"), strings.Contains(strings.ToLower(platform.Version), "pocl"):
		return PoCL
	case named("rusticl"):
		return Rusticl
	case named("Clover"):
		return Clover
	case named("Intel") && named("FPGA Emulation"):
		return IntelFPGAEmu
	case intelGPU && (api == LevelZero || named("Intel")):
		return IntelGPU
	case named("Intel") && Type(device.Type) == CPU:
		return IntelCPU
	}
	return Other
}

// guessKind is for a driver that says nothing, because it failed or has no device to show.
func guessKind(library string) Kind {
	name := strings.ToLower(filepath.Base(library))
	for _, known := range []struct {
		prefix string
		kind   Kind
	}{
		{"libigdrcl", IntelGPU}, {"libze_intel_gpu", IntelGPU},
		{"libintelocl_emu", IntelFPGAEmu}, {"libalteracl", IntelFPGAEmu}, {"libintelocl", IntelCPU},
		{"libcuda", NVIDIA}, {"libnvidia-opencl", NVIDIA}, {"libamdocl", ROCm},
		{"libpocl", PoCL}, {"librusticlopencl", Rusticl}, {"libmesaopencl", Clover},
	} {
		if strings.HasPrefix(name, known.prefix) {
			return known.kind
		}
	}
	return Other
}

// isEmulator tells the drivers that pass the CPU off as something else.
func isEmulator(route Route, claimed Type) bool {
	return route.Driver == IntelFPGAEmu || strings.Contains(route.Platform, "Oclgrind") ||
		claimed == GPU && strings.Contains(route.Name, "llvmpipe")
}
