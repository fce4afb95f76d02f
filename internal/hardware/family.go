package hardware

import (
	"fmt"

	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// Family is a maker of GPUs.
type Family struct {
	VendorID uint32
	// Word is how a profile spells it, and Name how a message does.
	Word, Name string
	// Driver is the kind of its own compute driver, API is that driver's own, and Masks are what it obeys.
	Driver        DriverKind
	API           API
	Masks         []string
	KernelDrivers []string
	// Node starts the path of a device node that the driver cannot do without.
	Node string
	// ContainerFlags give a container every one of its GPUs.
	ContainerFlags string
	// Part is its word for a piece of a card that drivers treat as a device.
	Part string
	// MesaDriver stands for its GPUs in RUSTICL_ENABLE, and PoCLDriver, if any, in POCL_DEVICES.
	MesaDriver, PoCLDriver string
	// RunsJAX means that JAX may have a plugin for it, and so must not be sent to the CPU.
	RunsJAX bool
	// Unscheduled means that Slurm does not hand it out, so a job that was granted no GPU may use it.
	Unscheduled bool
}

// GPUFamilies lists the vendors, and must not be changed.
func GPUFamilies() []Family { return families[:] }

// The linker lays this out, so that asking for a row allocates nothing.
var families = [...]Family{
	{
		VendorID: pciid.Intel, Word: "intel", Name: "Intel", Driver: "intel-gpu", API: "level_zero",
		Masks: []string{mask.Intel}, KernelDrivers: []string{"i915", "xe"},
		Node: "/dev/dri/renderD", ContainerFlags: "--device /dev/dri",
		RunsJAX: true, Part: "tile", MesaDriver: "iris", PoCLDriver: "level0",
	},
	{
		VendorID: pciid.NVIDIA, Word: "nvidia", Name: "NVIDIA", Driver: "nvidia", API: "cuda",
		Masks: []string{mask.CUDA}, KernelDrivers: []string{"nvidia"},
		Node: "/dev/nvidiactl", ContainerFlags: "--gpus all",
		RunsJAX: true, Part: "slice", MesaDriver: "nouveau", PoCLDriver: "cuda",
	},
	{
		VendorID: pciid.AMD, Word: "amd", Name: "AMD", Driver: "rocm", API: "hip",
		Masks: []string{mask.ROCR, mask.HIP, mask.Ordinal, mask.CUDA}, KernelDrivers: []string{"amdgpu"},
		Node: "/dev/kfd", ContainerFlags: "--device /dev/kfd --device /dev/dri",
		RunsJAX: true, Part: "partition", MesaDriver: "radeonsi",
	},
}

// GPUFamily returns a vendor's row. One that accel does not know has only an ID, a Word and a Part.
func GPUFamily(id uint32) Family {
	for _, vendor := range GPUFamilies() {
		if vendor.VendorID == id {
			return vendor
		}
	}
	return Family{VendorID: id, Word: fmt.Sprintf("0x%04x", id), Part: "partition", RunsJAX: true}
}

// Family returns the device's row.
func (d Device) Family() Family {
	if d.Type == GPU {
		return GPUFamily(d.VendorID)
	}
	return Family{VendorID: d.VendorID, Part: "partition", Unscheduled: true}
}
