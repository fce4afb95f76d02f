package hardware

import (
	"path/filepath"
	"strings"

	"github.com/accel/accel/internal/pciid"
)

// DriverKind is whose driver a library is. The values are those of the profile key "driver".
type DriverKind string

// The kinds. Other is a driver that accel does not know.
const (
	IntelGPU     DriverKind = "intel-gpu"
	IntelCPU     DriverKind = "intel-cpu"
	IntelFPGAEmu DriverKind = "intel-fpga-emu"
	NVIDIA       DriverKind = "nvidia"
	ROCm         DriverKind = "rocm"
	PoCL         DriverKind = "pocl"
	Rusticl      DriverKind = "rusticl"
	Clover       DriverKind = "clover"
	OtherDriver  DriverKind = "other"
)

// DriverInfo is a kind of driver.
type DriverInfo struct {
	// Kind is the value of the profile key "driver".
	Kind DriverKind
	// Libraries holds, between spaces, how the names of its files start, in lower case.
	Libraries string
	// Type is that of the devices that it is installed for.
	Type Type
	// VendorID is set for a vendor's own GPU driver, which lists no other's.
	VendorID uint32
	// GPUsOnly means that it lists nothing else, and AnyGPU that it may list any vendor's.
	GPUsOnly, AnyGPU bool
	// Rank orders the drivers of one device, the lowest first. The makers' own have 0.
	Rank int
	// BannedByDPCPP means that DPC++ leaves out its OpenCL platform, whatever the allowlist says.
	BannedByDPCPP bool
	// Emulator means that it passes the CPU off as something else.
	Emulator bool
	// Graphics marks a driver of Vulkan or EGL, which no profile can name.
	Graphics bool
}

// The graphics drivers that have rules of their own.
const (
	NVIDIAGraphics = "nvidia-graphics"
	MesaGL         = "mesa-gl"
	OtherGraphics  = "other-graphics"
)

// KnownDrivers lists the drivers that accel knows, and must not be changed.
func KnownDrivers() []DriverInfo { return knownDrivers }

var knownDrivers = []DriverInfo{
	{Kind: "pocl", Libraries: "libpocl", Type: "cpu", AnyGPU: true, Rank: 1},
	{Kind: "intel-cpu", Libraries: "libintelocl", Type: "cpu"},
	{Kind: "intel-gpu", Libraries: "libigdrcl libze_intel_gpu", Type: "gpu", GPUsOnly: true, VendorID: pciid.Intel},
	{Kind: "intel-fpga-emu", Libraries: "libintelocl_emu libalteracl", Type: "accelerator", Emulator: true},
	{Kind: "nvidia", Libraries: "libcuda libnvidia-opencl", Type: "gpu", GPUsOnly: true, VendorID: pciid.NVIDIA, BannedByDPCPP: true},
	{Kind: "rocm", Libraries: "libamdocl", Type: "gpu", GPUsOnly: true, VendorID: pciid.AMD, BannedByDPCPP: true},
	{Kind: "rusticl", Libraries: "librusticlopencl", Type: "gpu", AnyGPU: true, Rank: 3},
	{Kind: "clover", Libraries: "libmesaopencl", Type: "gpu", GPUsOnly: true, AnyGPU: true, Rank: 4},

	{Kind: "anv", Libraries: "libvulkan_intel", Type: "gpu", GPUsOnly: true, VendorID: pciid.Intel, Graphics: true},
	{Kind: "radv", Libraries: "libvulkan_radeon", Type: "gpu", GPUsOnly: true, VendorID: pciid.AMD, Graphics: true},
	{Kind: "amdvlk", Libraries: "amdvlk", Type: "gpu", GPUsOnly: true, VendorID: pciid.AMD, Graphics: true},
	{Kind: "nvk", Libraries: "libvulkan_nouveau", Type: "gpu", GPUsOnly: true, VendorID: pciid.NVIDIA, Graphics: true},
	{Kind: NVIDIAGraphics, Libraries: "libglx_nvidia libegl_nvidia", Type: "gpu", GPUsOnly: true, VendorID: pciid.NVIDIA, Graphics: true},
	{Kind: "dozen", Libraries: "libvulkan_dzn", Type: "gpu", GPUsOnly: true, Graphics: true},
	{Kind: "lavapipe", Libraries: "libvulkan_lvp", Type: "cpu", Graphics: true},
	{Kind: MesaGL, Libraries: "libegl_mesa", Graphics: true},
	{Kind: OtherGraphics, Graphics: true},
}

func unknownDriver() DriverInfo { return DriverInfo{Kind: "other", AnyGPU: true, Rank: 2} }

// DriverOf returns the row of a kind.
func DriverOf(kind DriverKind) DriverInfo {
	for _, driver := range KnownDrivers() {
		if driver.Kind == kind {
			return driver
		}
	}
	return unknownDriver()
}

// DriverIn goes by a file's name, for a driver that says nothing of itself. The longest match wins.
func DriverIn(library string) DriverInfo {
	name := strings.ToLower(filepath.Base(library))
	found, longest := unknownDriver(), 0
	for _, driver := range KnownDrivers() {
		for prefix := range strings.FieldsSeq(driver.Libraries) {
			if strings.HasPrefix(name, prefix) && len(prefix) > longest {
				found, longest = driver, len(prefix)
			}
		}
	}
	return found
}
