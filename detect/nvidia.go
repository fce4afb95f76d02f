package detect

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
)

const (
	cudaDriver   = "libcuda.so.1"
	nvidiaOpenCL = "libnvidia-opencl.so.1"
	nvmlLibrary  = "libnvidia-ml.so.1"
)

func (s *survey) findNVIDIA() {
	if !s.inherited.Has(mask.CUDA) { // an inherited mask keeps the order that it was written for
		s.env = s.env.With(mask.CUDAOrder, "PCI_BUS_ID")
	}
	if path := s.find(cudaDriver); path != "" {
		s.add(CUDA, path, nil, child.Question{Through: binding.CUDA, Library: path, Env: s.env})
	}
}

// learnNVIDIA gives each device its entry for CUDA_VISIBLE_DEVICES.
func (s *survey) learnNVIDIA() {
	listings := s.of(NVIDIA)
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
	if entries == nil {
		renumbered := first.API == CUDA && underMPS(s.inherited)
		for i, seen := range first.sightings {
			if entries = append(entries, strconv.Itoa(i)); renumbered {
				entries[i] = seen.UUID
			}
		}
	}
	if first.API != CUDA {
		s.asker.learnMasks(first, mask.CUDA, entries)
		return
	}
	for i := range min(len(entries), len(first.sightings)) { // CUDA lists in the order of its mask
		first.sightings[i].route.Mask = entries[i]
	}
}

func (s *survey) everyUUID(l *listing) []string {
	var uuids []string
	nvml := child.Question{Through: binding.NVML, Library: nvmlLibrary, Env: s.env}
	for _, seen := range slices.Concat(s.asker.again(&listing{Driver: Driver{Library: nvmlLibrary}, question: nvml}, nil), l.sightings) {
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
		seen.route.Index, seen.route.Mask = len(l.sightings), entries[i]
		seen.route.Alone = l.API == CUDA && !slices.ContainsFunc(together, func(other sighting) bool { return other.UUID == seen.UUID })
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
