package hardware

import (
	"path/filepath"
	"strings"

	"github.com/accel/accel/internal/pciid"
)

// DriverKind says whose driver a library is. The values are those of the profile key "driver".
type DriverKind string

// The kinds. OtherDriver is a driver that accel does not know.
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

// DriverInfo is what accel knows of one kind of driver.
type DriverInfo struct {
	// Kind is the value of the profile key "driver".
	Kind DriverKind
	// Libraries holds the prefixes of its libraries' file names, in lower case and separated by spaces.
	Libraries string
	// Type is the type of the devices that people install it for.
	Type Type
	// VendorID is set for a driver that lists only this vendor's GPUs.
	VendorID uint32
	// GPUsOnly means that it lists nothing but GPUs, and AnyGPU that it may list those of any vendor.
	GPUsOnly, AnyGPU bool
	// Rank orders the drivers of one device, the best and lowest first. The vendors' own have 0.
	Rank int
	// BannedByDPCPP means that DPC++ leaves out its OpenCL platform, whatever the allowlist says.
	BannedByDPCPP bool
	// Emulator means that it presents the CPU as another device.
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

// KnownDrivers lists the drivers that accel knows. The caller must not change the result.
func KnownDrivers() []DriverInfo { return knownDrivers }

var knownDrivers = []DriverInfo{
	{Kind: PoCL, Libraries: "libpocl", Type: CPU, AnyGPU: true, Rank: 1},
	{Kind: IntelCPU, Libraries: "libintelocl", Type: CPU},
	{Kind: IntelGPU, Libraries: "libigdrcl libze_intel_gpu", Type: GPU, GPUsOnly: true, VendorID: pciid.Intel},
	{Kind: IntelFPGAEmu, Libraries: "libintelocl_emu libalteracl", Type: Accelerator, Emulator: true},
	{
		Kind: NVIDIA, Libraries: "libcuda libnvidia-opencl", Type: GPU,
		GPUsOnly: true, VendorID: pciid.NVIDIA, BannedByDPCPP: true,
	},
	{Kind: ROCm, Libraries: "libamdocl", Type: GPU, GPUsOnly: true, VendorID: pciid.AMD, BannedByDPCPP: true},
	{Kind: Rusticl, Libraries: "librusticlopencl", Type: GPU, AnyGPU: true, Rank: 3},
	{Kind: Clover, Libraries: "libmesaopencl", Type: GPU, GPUsOnly: true, AnyGPU: true, Rank: 4},

	{Kind: "anv", Libraries: "libvulkan_intel", Type: GPU, GPUsOnly: true, VendorID: pciid.Intel, Graphics: true},
	{Kind: "radv", Libraries: "libvulkan_radeon", Type: GPU, GPUsOnly: true, VendorID: pciid.AMD, Graphics: true},
	{Kind: "amdvlk", Libraries: "amdvlk", Type: GPU, GPUsOnly: true, VendorID: pciid.AMD, Graphics: true},
	{Kind: "nvk", Libraries: "libvulkan_nouveau", Type: GPU, GPUsOnly: true, VendorID: pciid.NVIDIA, Graphics: true},
	{
		Kind: NVIDIAGraphics, Libraries: "libglx_nvidia libegl_nvidia", Type: GPU,
		GPUsOnly: true, VendorID: pciid.NVIDIA, Graphics: true,
	},
	{Kind: "dozen", Libraries: "libvulkan_dzn", Type: GPU, GPUsOnly: true, Graphics: true},
	{Kind: "lavapipe", Libraries: "libvulkan_lvp", Type: CPU, Graphics: true},
	{Kind: MesaGL, Libraries: "libegl_mesa", Graphics: true},
	{Kind: OtherGraphics, Graphics: true},
}

func unknownDriver() DriverInfo { return DriverInfo{Kind: OtherDriver, AnyGPU: true, Rank: 2} }

// DriverOf returns the row of a kind.
func DriverOf(kind DriverKind) DriverInfo {
	for _, driver := range KnownDrivers() {
		if driver.Kind == kind {
			return driver
		}
	}
	return unknownDriver()
}

// DriverIn guesses a driver from its library's file name, for when it has said nothing of itself.
// The longest prefix that matches wins.
func DriverIn(library string) DriverInfo {
	name := strings.ToLower(filepath.Base(library))
	found := unknownDriver()
	longest := 0
	for _, driver := range KnownDrivers() {
		for prefix := range strings.FieldsSeq(driver.Libraries) {
			if strings.HasPrefix(name, prefix) && len(prefix) > longest {
				found = driver
				longest = len(prefix)
			}
		}
	}
	return found
}

// Family returns the row of the GPUs that a vendor's own driver is for.
func (d DriverInfo) Family() Family { return GPUFamily(d.VendorID) }
