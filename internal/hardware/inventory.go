package hardware

import (
	"strconv"
	"strings"
)

// Inventory is what a process with a given environment can reach.
type Inventory struct {
	// Devices runs from discrete GPUs to the CPU, which is always there, each class in PCI order.
	Devices  []Device
	Drivers  []Driver
	Problems []Problem
	// SystemRuntimes lists the releases of libsycl, and of HIP before 6, that the linker finds with no path given.
	SystemRuntimes []string
	// CardNodes lists the device nodes whose card the kernel names, chosen or not.
	CardNodes []string
	// Gaps lists the GPUs that may be missing from Devices, which would shift the numbers of those after them.
	Gaps []Gap
	// Vendors holds the PCI id of each GPU vendor that has hardware, a driver or a device node here.
	Vendors []uint32
	// AMDUUIDs has an entry for each GPU that ROCm numbers, inside the allocation or not.
	AMDUUIDs []string
	// AMDUnlike means that those GPUs differ in ISA.
	AMDUnlike bool
	// IntelPCIOrder means that the Intel masks hold only under ZE_ENABLE_PCI_ID_DEVICE_ORDER=1.
	IntelPCIOrder bool
	// IntelConfigFile is a file in the working directory that makes Intel's driver ignore its mask.
	IntelConfigFile string
	// IntelCountsUnlikeSlurm means that the inherited mask would show other devices under the
	// settings that Slurm counts with.
	IntelCountsUnlikeSlurm bool
	// Cached means that the drivers were asked before this process began.
	Cached bool
	// Stamp changes with anything that the answers depend on. It is "" where that cannot be known.
	Stamp string
}

// Driver is a library that was found, whatever came of asking it.
type Driver struct {
	API API
	// DriverKind goes by what the driver reported, or by its file's name if it reported nothing.
	Kind    DriverKind
	Library string
	// Files lists the .icd files or manifests that name it, with those of its 32-bit twin.
	Files   []string
	Skipped bool
	// EmptyPlatforms names the OpenCL platforms that it offers without a device.
	EmptyPlatforms []string
}

// Gap is a GPU whose driver failed, was skipped, or listed nothing.
type Gap struct {
	VendorID uint32
	// PCI is "" where the bus is not listed.
	PCI string
	// Integrated is false where it is not known.
	Integrated bool
	// Vulkan means that it is missing from that, and not from the compute APIs.
	Vulkan bool
	// Skipped means that the driver was not asked.
	Skipped bool
	Cause   string
}

// Problem is a driver that gave no usable answer.
type Problem struct {
	API API
	// DriverKind is a guess from the file's name. It serves advice, and never a choice.
	Kind DriverKind
	// Source is the .icd file, or the library where there is none.
	Source  string
	Library string
	// Cause completes a sentence that starts with Source.
	Cause string
}

// Find returns the device with an ID.
func (inv *Inventory) Find(id ID) (device Device, found bool) {
	for _, device := range inv.Devices {
		if device.ID == id {
			return device, true
		}
	}
	return Device{}, false
}

// Labels gives each device the shortest name that tells it from the others.
func (inv *Inventory) Labels() map[ID]string {
	namesakes, numbered := map[string]int{}, map[string]int{}
	for _, device := range inv.Devices {
		namesakes[device.Name]++
	}
	labels := map[ID]string{}
	for _, device := range inv.Devices {
		numbered[device.Name]++
		switch {
		case namesakes[device.Name] == 1:
			labels[device.ID] = device.Name
		case device.PCI == "":
			labels[device.ID] = device.Name + " #" + strconv.Itoa(numbered[device.Name])
		default:
			labels[device.ID] = strings.TrimSpace(device.Name + " " + device.PCI + " " + device.Part)
		}
	}
	return labels
}
