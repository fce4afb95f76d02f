package hardware

import (
	"cmp"
	"slices"

	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// Family is a kind of hardware: one vendor's devices of one type. Code that would test a vendor id or a path under /dev
// reads a field of this instead.
//
// A new row needs Type, VendorID, Word, Name and OwnNodes. Every other field may be left out. Its zero value
// errs towards keeping programs away from the device.
type Family struct {
	Type     Type
	VendorID uint32
	// OtherVendorIDs lists more ids that mean this vendor in a profile. They do not put a device in the family.
	OtherVendorIDs []uint32
	// Word is how a profile spells the vendor, and Name how a message does.
	Word, Name string
	// Part is the vendor's word for a piece of a card that drivers treat as a device. The default is "partition".
	Part string

	// PCIClasses lists the base classes under which its GPUs appear on the bus, even when no driver reaches them.
	PCIClasses []uint32
	// IgnoredDeviceIDs lists the devices in those classes that cannot compute.
	IgnoredDeviceIDs []uint32
	// IntegratedAddress is the PCI address at which its integrated GPU always sits, or "".
	IntegratedAddress string
	// KernelDrivers lists the modules that a card must be bound to for the vendor's driver to use it.
	KernelDrivers []string

	// Driver is the kind of the vendor's own compute driver, and API is that driver's native API.
	Driver DriverKind
	API    API
	// Masks lists the variables with which that driver hides devices. An inherited one is taken for an allocation.
	Masks []string
	// MesaDriver is the word for its GPUs in RUSTICL_ENABLE, and PoCLDriver, if any, the one in POCL_DEVICES.
	MesaDriver, PoCLDriver string

	// OwnNodes describes the device nodes that belong to one device alone, the one for compute first.
	// A seal denies those of every device that was not chosen.
	OwnNodes []NodePattern
	// ControlNode is the path of a node that serves all its devices, and that Driver cannot do without, or "".
	// A seal denies it unless a chosen device needs it.
	ControlNode string
	// SealSparesControlNode means that a seal leaves an existing ControlNode open.
	SealSparesControlNode bool
	// ControlNodeReachesAll means that ControlNode gives a program every device of the family, whatever other nodes
	// are denied. A seal can then keep all of the devices or none.
	ControlNodeReachesAll bool
	// CreatesNodes means that the driver creates its nodes on first use, so a seal must also deny absent ones.
	CreatesNodes bool
	// WatchedNodes describes other nodes that the driver opens. No seal denies them, but the cache notices when
	// access to one changes, and doctor reports one that cannot be opened.
	WatchedNodes []NodePattern
	// ContainerFlags give a container every one of its devices.
	ContainerFlags string

	// PreferUUID means that a UUID follows a card to another slot and under any mask, while its number in a mask does
	// not. A saved profile then names the UUID rather than the address.
	PreferUUID bool
	// UUIDNeedsAddress means that the driver makes up UUIDs from PCI addresses. The UUID of a device without an
	// address changes with the mask, and must not be saved.
	UUIDNeedsAddress bool
	// NoJAX means that JAX has no plugin for it. Where only such devices are chosen, JAX is sent to the CPU.
	NoJAX bool
	// Unscheduled means that Slurm does not hand it out, so a job that was granted no GPU may use it.
	Unscheduled bool
}

// Base classes of PCI devices.
const (
	displayClass     = 0x03
	acceleratorClass = 0x12
)

// The nodes that the kernel names alike for every vendor.
var (
	RenderNodes  = NodePattern{Glob: "/dev/dri/renderD*", Class: "drm"}
	displayNodes = NodePattern{Glob: "/dev/dri/card*", Class: "drm", Display: true}
	accelNodes   = NodePattern{Glob: "/dev/accel/*", Class: "accel"}
)

// families is the table. The rows without a VendorID take whatever no other row of their type does.
var families = []Family{
	{
		Type: GPU, VendorID: pciid.Intel, Word: "intel", Name: "Intel", Part: "tile",
		PCIClasses:        []uint32{displayClass}, // its devices of the accelerator class are NPUs
		IntegratedAddress: "0000:00:02.0",
		KernelDrivers:     []string{"i915", "xe"},
		Driver:            IntelGPU,
		API:               LevelZero,
		Masks:             []string{mask.Intel},
		MesaDriver:        "iris",
		PoCLDriver:        "level0",
		OwnNodes:          []NodePattern{RenderNodes, displayNodes},
		ContainerFlags:    "--device /dev/dri",
		UUIDNeedsAddress:  true,
	},
	{
		Type: GPU, VendorID: pciid.NVIDIA, Word: "nvidia", Name: "NVIDIA", Part: "slice",
		PCIClasses:            []uint32{displayClass},
		KernelDrivers:         []string{"nvidia"},
		Driver:                NVIDIA,
		API:                   CUDA,
		Masks:                 []string{mask.CUDA},
		MesaDriver:            "nouveau",
		PoCLDriver:            "cuda",
		OwnNodes:              []NodePattern{{Glob: "/dev/nvidia[0-9]*", API: CUDA}, RenderNodes, displayNodes},
		ControlNode:           "/dev/nvidiactl",
		SealSparesControlNode: true,
		CreatesNodes:          true,
		WatchedNodes: []NodePattern{
			{Glob: "/dev/nvidia*"},
			{Glob: "/dev/nvidia-uvm", Essential: true},
			{Glob: "/dev/nvidia-caps/*", ReadOnly: true}, // read access is what grants a MIG slice
		},
		ContainerFlags: "--gpus all",
		PreferUUID:     true,
	},
	{
		Type: GPU, VendorID: pciid.AMD, Word: "amd", Name: "AMD", Part: "partition",
		OtherVendorIDs:        []uint32{0x1022},                         // its CPUs and chipsets
		PCIClasses:            []uint32{displayClass, acceleratorClass}, // the MI300 has the second
		IgnoredDeviceIDs:      []uint32{0x515e},                         // the ES1000, a server's display chip
		KernelDrivers:         []string{"amdgpu"},
		Driver:                ROCm,
		API:                   HIP,
		Masks:                 []string{mask.ROCR, mask.HIP, mask.Ordinal, mask.CUDA},
		MesaDriver:            "radeonsi",
		OwnNodes:              []NodePattern{RenderNodes, displayNodes},
		ControlNode:           "/dev/kfd",
		ControlNodeReachesAll: true,
		ContainerFlags:        "--device /dev/kfd --device /dev/dri",
	},
	{
		Type: Accelerator, VendorID: pciid.Intel, Word: "intel", Name: "Intel", // the NPU, which obeys no mask
		KernelDrivers:    []string{"intel_vpu"},
		API:              LevelZero,
		OwnNodes:         []NodePattern{accelNodes},
		UUIDNeedsAddress: true,
		NoJAX:            true,
		Unscheduled:      true,
	},

	{Type: GPU, OwnNodes: []NodePattern{RenderNodes, displayNodes}},
	{Type: Accelerator, OwnNodes: []NodePattern{accelNodes}, Unscheduled: true},
	{Type: CPU, NoJAX: true, Unscheduled: true},
}

// Families lists every row, including those for unknown vendors, whose VendorID is 0.
func Families() []Family { return slices.Clone(families) }

// GPUFamilies lists the rows of the GPU vendors that accel knows.
func GPUFamilies() []Family {
	return slices.DeleteFunc(Families(), func(family Family) bool { return family.Type != GPU || family.VendorID == 0 })
}

// GPUFamily returns the row for a vendor's GPUs.
func GPUFamily(vendorID uint32) Family { return FamilyOf(GPU, vendorID) }

// Family returns the device's row.
func (d Device) Family() Family { return FamilyOf(d.Type, d.VendorID) }

// FamilyOf returns the row for a vendor's devices of a type. For a vendor without one, that is the type's
// fall-back row, with VendorID and Word filled in.
func FamilyOf(deviceType Type, vendorID uint32) Family {
	family, found := findFamily(deviceType, vendorID)
	if !found || vendorID == 0 {
		family, _ = findFamily(deviceType, 0)
		family.VendorID = vendorID
		family.Word = VendorWord(vendorID)
	}
	family.Part = cmp.Or(family.Part, "partition")
	return family
}

func findFamily(deviceType Type, vendorID uint32) (family Family, found bool) {
	for _, family := range families {
		if family.Type == deviceType && family.VendorID == vendorID {
			return family, true
		}
	}
	return Family{}, false
}

// HasCard reports whether a PCI device of the family's vendor, with this base class and device id, is one of its cards.
func (f Family) HasCard(class, deviceID uint32) bool {
	return slices.Contains(f.PCIClasses, class) && !slices.Contains(f.IgnoredDeviceIDs, deviceID)
}

// Has reports whether a device is of the family.
func (f Family) Has(device Device) bool {
	return device.Type == f.Type && device.VendorID == f.VendorID
}
