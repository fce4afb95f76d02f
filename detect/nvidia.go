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

// findNVIDIA has the drivers list the GPUs in the order in which the program would see them.
func (s *prober) findNVIDIA() {
	if path := s.find(cudaDriver); path != "" {
		s.add(hardware.CUDA, path, nil, child.Question{Through: binding.CUDA, Library: path, Env: s.env})
	}
}

// learnNVIDIA gives each device its entry for CUDA_VISIBLE_DEVICES.
func (s *prober) learnNVIDIA() {
	listings := s.of(hardware.NVIDIA)
	if len(listings) == 0 {
		return
	}
	first := listings[0] // CUDA's, if that answered
	entries := mask.Entries(s.inherited.Get(mask.CUDA))
	if len(s.root.MIGInstances()) > 0 || slices.ContainsFunc(first.devices, isMIG) {
		if entries == nil {
			entries = s.everyUUID(first)
		}
		for _, l := range listings {
			s.listOneByOne(l, entries)
		}
		return
	}
	if first.API != hardware.CUDA {
		if entries == nil { // the plan will number them by bus; an inherited mask keeps the order that it was written for
			first.question.Env = environ.List(first.question.Env).With(mask.CUDAOrder, "PCI_BUS_ID")
			entries = mask.Indices(len(first.devices))
		}
		s.runner.learnMasks(first, mask.CUDA, entries)
		return
	}
	if entries == nil {
		entries = cudaEntries(first.devices, underMPS(s.inherited))
	}
	for i := range min(len(entries), len(first.devices)) { // CUDA lists in the order of its mask
		first.devices[i].route.Mask = entries[i]
	}
}

// cudaEntries gives each GPU its place on the bus, which is its number under PCI_BUS_ID. MPS renumbers
// them, and there, as without addresses, only a UUID will do.
func cudaEntries(sightings []reportedDevice, renumbered bool) []string {
	addresses := make([]string, len(sightings))
	for i, seen := range sightings {
		addresses[i] = seen.PCI
	}
	slices.SortFunc(addresses, pciid.CompareAddresses)
	addresses = slices.Compact(addresses)
	placed := len(sightings) == 1 || len(addresses) == len(sightings) && !slices.Contains(addresses, "")
	entries := make([]string, len(sightings))
	for i, seen := range sightings {
		if entries[i] = seen.UUID; placed && !renumbered {
			entries[i] = strconv.Itoa(slices.Index(addresses, seen.PCI))
		}
	}
	return entries
}

func (s *prober) everyUUID(l *driverResult) []string {
	var uuids []string
	nvml := child.Question{Through: binding.NVML, Library: nvmlLibrary, Env: s.env}
	for _, seen := range slices.Concat(s.runner.again(&driverResult{Driver: hardware.Driver{Library: nvmlLibrary}, question: nvml}, nil), l.devices) {
		if (strings.HasPrefix(seen.UUID, "GPU-") || isMIG(seen)) && !slices.Contains(uuids, seen.UUID) {
			uuids = append(uuids, seen.UUID)
		}
	}
	return uuids
}

// listOneByOne replaces a listing on a node with MIG slices, of which a process is shown only some.
func (s *prober) listOneByOne(l *driverResult, entries []string) {
	together := l.devices
	l.devices = nil
	for i, left := range s.runner.under(l, mask.CUDA, entries) {
		if len(left) != 1 {
			continue
		}
		seen := left[0]
		seen.route.Index = slices.IndexFunc(together, func(other reportedDevice) bool { return other.UUID == seen.UUID })
		seen.route.Mask, seen.route.Alone = entries[i], l.API == hardware.CUDA && seen.route.Index < 0
		if seen.route.Index < 0 || seen.UUID == "" {
			seen.route.Index = len(together) + i
		}
		l.devices = append(l.devices, seen)
	}
}

func isMIG(seen reportedDevice) bool { return strings.HasPrefix(seen.UUID, "MIG-") }

// leadsToNVIDIACard reports whether a node is that of a card. WSL2's counts, because Windows supplies NVIDIA's library
// only when it has such a card.
func leadsToNVIDIACard(node machine.Node) bool {
	return node.IsNVIDIACard() || node.Path == hardware.WSLNode
}

// addNVIDIAToKey covers what changes CUDA's answer and no file's time: the cards, their MIG slices, and MPS.
func addNVIDIAToKey(key *cache.Key, root machine.Root, env environ.List) {
	if root.Exists(hardware.GPUFamily(pciid.NVIDIA).ControlNode) {
		key.Text(root.NVIDIACards()...)
		key.Text(root.MIGInstances()...)
		key.Text(strconv.FormatBool(underMPS(env)))
	}
}

// underMPS looks for either way in which a CUDA program finds the MPS daemon.
func underMPS(env environ.List) bool {
	return env.Has("CUDA_MPS_PIPE_DIRECTORY") || machine.Root("").Exists("/tmp/nvidia-mps/control")
}
