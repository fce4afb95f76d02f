package detect

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/detect/internal/binding"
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
func (s *survey) findNVIDIA() {
	if path := s.find(cudaDriver); path != "" {
		s.add(hardware.CUDA, path, nil, child.Question{Through: binding.CUDA, Library: path, Env: s.env})
	}
}

// learnNVIDIA gives each device its entry for CUDA_VISIBLE_DEVICES.
func (s *survey) learnNVIDIA() {
	listings := s.of(hardware.NVIDIA)
	if len(listings) == 0 {
		return
	}
	first := listings[0] // CUDA's, if that answered
	entries := mask.Entries(s.inherited.Get(mask.CUDA))
	if len(migInstances(s.root)) > 0 || slices.ContainsFunc(first.sightings, isMIG) {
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
			entries = mask.Indices(len(first.sightings))
		}
		s.asker.learnMasks(first, mask.CUDA, entries)
		return
	}
	if entries == nil {
		entries = cudaEntries(first.sightings, underMPS(s.inherited))
	}
	for i := range min(len(entries), len(first.sightings)) { // CUDA lists in the order of its mask
		first.sightings[i].route.Mask = entries[i]
	}
}

// cudaEntries gives each GPU its place on the bus, which is its number under PCI_BUS_ID. MPS renumbers
// them, and there, as without addresses, only a UUID will do.
func cudaEntries(sightings []sighting, renumbered bool) []string {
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

func (s *survey) everyUUID(l *listing) []string {
	var uuids []string
	nvml := child.Question{Through: binding.NVML, Library: nvmlLibrary, Env: s.env}
	for _, seen := range slices.Concat(s.asker.again(&listing{Driver: hardware.Driver{Library: nvmlLibrary}, question: nvml}, nil), l.sightings) {
		if (strings.HasPrefix(seen.UUID, "GPU-") || isMIG(seen)) && !slices.Contains(uuids, seen.UUID) {
			uuids = append(uuids, seen.UUID)
		}
	}
	return uuids
}

// listOneByOne replaces a listing on a node with MIG slices, of which a process is shown only some.
func (s *survey) listOneByOne(l *listing, entries []string) {
	together := l.sightings
	l.sightings = nil
	for i, left := range s.asker.under(l, mask.CUDA, entries) {
		if len(left) != 1 {
			continue
		}
		seen := left[0]
		seen.route.Index = slices.IndexFunc(together, func(other sighting) bool { return other.UUID == seen.UUID })
		seen.route.Mask, seen.route.Alone = entries[i], l.API == hardware.CUDA && seen.route.Index < 0
		if seen.route.Index < 0 || seen.UUID == "" {
			seen.route.Index = len(together) + i
		}
		l.sightings = append(l.sightings, seen)
	}
}

func isMIG(seen sighting) bool { return strings.HasPrefix(seen.UUID, "MIG-") }

func migInstances(root machine.Root) []string {
	instances, _ := filepath.Glob(root.Path("/proc/driver/nvidia/capabilities/gpu*/mig/gi*/ci*"))
	return instances
}

// underMPS looks for either way in which a CUDA program finds the MPS daemon.
func underMPS(env environ.List) bool {
	return env.Has("CUDA_MPS_PIPE_DIRECTORY") || machine.Root("").Exists("/tmp/nvidia-mps/control")
}
