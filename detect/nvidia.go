package detect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/cache"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

const (
	cudaDriver   = "libcuda.so.1"
	nvidiaOpenCL = "libnvidia-opencl.so.1"
	nvmlLibrary  = "libnvidia-ml.so.1"
)

// findNVIDIA looks for CUDA's driver. It is asked in the inherited order, so it reports GPUs as a program sees them.
func (p *prober) findNVIDIA() {
	if path := p.findLibrary(cudaDriver); path != "" {
		p.addCompute(hardware.CUDA, path, nil, child.Question{Through: binding.CUDA, Library: path, Env: p.env})
	}
}

// learnNVIDIA gives each device its entry for CUDA_VISIBLE_DEVICES.
func (p *prober) learnNVIDIA() {
	drivers := p.driversWithDevices(hardware.NVIDIA)
	if len(drivers) == 0 {
		return
	}
	first := drivers[0] // CUDA's, if that answered, and otherwise OpenCL's
	entries := mask.Entries(p.inherited.Get(mask.CUDA))
	reportsSlice := slices.ContainsFunc(first.devices, func(device reportedDevice) bool { return isMIG(device.UUID) })
	switch {
	case reportsSlice || len(p.root.MIGInstances()) > 0:
		if entries == nil {
			entries = p.everyNVIDIAUUID(first)
		}
		for _, driver := range drivers {
			p.askOneByOne(driver, entries)
		}
	case first.API != hardware.CUDA:
		// A plan numbers the GPUs in PCI order. An inherited mask keeps the order that it was written for.
		if entries == nil {
			first.question.Env = environ.List(first.question.Env).With(mask.CUDAOrder, "PCI_BUS_ID")
			entries = mask.Indices(len(first.devices))
		}
		p.runner.learnMasks(first, mask.CUDA, entries)
	default:
		if entries == nil {
			entries = cudaEntries(first.devices, underMPS(p.inherited))
		}
		for i := range min(len(entries), len(first.devices)) { // CUDA reports GPUs in the order of its mask
			first.devices[i].route.Mask = entries[i]
		}
	}
}

// cudaEntries gives each GPU its rank in PCI order, which is its number under CUDA_DEVICE_ORDER=PCI_BUS_ID.
// It gives UUIDs where the addresses do not settle that order, and under MPS, which numbers the GPUs anew.
func cudaEntries(devices []reportedDevice, underMPS bool) []string {
	var addresses []string
	for _, device := range devices {
		addresses = append(addresses, device.PCI)
	}
	slices.SortFunc(addresses, pciid.CompareAddresses)
	addresses = slices.Compact(addresses)
	eachHasOwnAddress := len(addresses) == len(devices) && !slices.Contains(addresses, "")
	numbersHold := !underMPS && (len(devices) == 1 || eachHasOwnAddress)

	var entries []string
	for _, device := range devices {
		if numbersHold {
			entries = append(entries, strconv.Itoa(slices.Index(addresses, device.PCI)))
		} else {
			entries = append(entries, device.UUID)
		}
	}
	return entries
}

// everyNVIDIAUUID lists the whole cards and MIG slices that NVML knows, and any more that a driver reported.
func (p *prober) everyNVIDIAUUID(driver *driverResult) []string {
	nvml := &driverResult{
		Driver:   hardware.Driver{Library: nvmlLibrary},
		question: child.Question{Through: binding.NVML, Library: nvmlLibrary, Env: p.env},
	}
	var uuids []string
	for _, device := range slices.Concat(p.runner.askAgain(nvml, nil), driver.devices) {
		fitsInMask := strings.HasPrefix(device.UUID, "GPU-") || isMIG(device.UUID)
		if fitsInMask && !slices.Contains(uuids, device.UUID) {
			uuids = append(uuids, device.UUID)
		}
	}
	return uuids
}

// askOneByOne replaces a driver's devices with those that it reports under each entry of the mask alone.
// On a machine with MIG slices, one process is shown only some of the devices at a time.
func (p *prober) askOneByOne(driver *driverResult, entries []string) {
	together := driver.devices
	driver.devices = nil
	for i, visible := range p.runner.askUnderEach(driver, mask.CUDA, entries) {
		if len(visible) != 1 {
			continue
		}
		device := visible[0]
		index := slices.IndexFunc(together, func(other reportedDevice) bool { return other.UUID == device.UUID })
		device.route.Mask = entries[i]
		device.route.Alone = driver.API == hardware.CUDA && index < 0
		if index < 0 || device.UUID == "" {
			index = len(together) + i
		}
		device.route.Index = index
		driver.devices = append(driver.devices, device)
	}
}

// isMIG reports whether a UUID is that of a MIG slice.
func isMIG(uuid string) bool { return strings.HasPrefix(uuid, "MIG-") }

// underMPS looks for either way in which a CUDA program finds the MPS daemon.
func underMPS(env environ.List) bool {
	return env.Has("CUDA_MPS_PIPE_DIRECTORY") || machine.Root("").Exists("/tmp/nvidia-mps/control")
}

// leadsToNVIDIACard reports whether a node is that of a card. WSL2's counts, because Windows supplies NVIDIA's library
// only when it has such a card.
func leadsToNVIDIACard(node machine.Node) bool {
	return node.IsNVIDIACard() || node.Path == hardware.WSLNode
}

// addNVIDIAToKey covers what changes CUDA's answer without changing any file: the cards, their MIG slices, and MPS.
func addNVIDIAToKey(key *cache.Key, root machine.Root, env environ.List) {
	if root.Exists(hardware.GPUFamily(pciid.NVIDIA).ControlNode) {
		key.Text(root.NVIDIACards()...)
		key.Text(root.MIGInstances()...)
		key.Text(strconv.FormatBool(underMPS(env)))
	}
}
