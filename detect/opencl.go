package detect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/icd"
	"github.com/accel/accel/internal/variables"
)

func (s *prober) findOpenCL() {
	sources := s.places.sources
	// Containers are given NVIDIA's library, and seldom its .icd file.
	if s.inherited.Get(variables.OpenCLVendors) == "" && s.find(nvidiaOpenCL) != "" {
		sources = append(slices.Clone(sources), icd.Source{Library: nvidiaOpenCL})
	}
	entries := icd.Read(sources, s.inherited)
	for i, entry := range entries {
		s.watch(entry.Library, entry.Path)
		s.watch(entry.PrefixDirs()...)
		if entry.IsLoader || entry.Repeats >= 0 {
			continue
		}
		var files []string
		for j, other := range entries {
			if other.File != "" && (j == i || other.Repeats == i) {
				files = append(files, other.File)
			}
		}
		// One that was not found is still tried, for the linker's own words.
		library := cmp.Or(entry.Path, entry.Library)
		l := s.add(hardware.OpenCL, library, files, child.Question{Through: binding.OpenCLDriver, Library: library, Env: s.env})
		l.missing = entry.Path == ""
		if entry.Err != nil && !l.Skipped {
			l.failure = strings.TrimPrefix(entry.Err.Error(), entry.File+" ")
			if l.failure == entry.Err.Error() {
				l.failure = "cannot be read: " + l.failure
			}
		}
	}
}

// learnPoCL notes the word in POCL_DEVICES for each device. "pthread" is the one for the CPU that
// every version knows.
func (s *prober) learnPoCL() {
	for _, l := range s.of(hardware.PoCL) {
		for i := range l.devices {
			seen := &l.devices[i]
			if hardware.Type(seen.Type) != hardware.CPU {
				seen.route.Mask = hardware.GPUFamily(seen.VendorID).PoCLDriver
				continue
			}
			seen.route.Mask = "pthread"
			for _, word := range []string{"basic", "cpu-minimal", "cpu-tbb"} {
				if strings.HasPrefix(seen.Name, word) {
					seen.route.Mask = word
				}
			}
		}
	}
}

// learnRusticl tries RUSTICL_ENABLE=DRIVER:INDEX for each Mesa driver that may be behind a device.
func (s *prober) learnRusticl() {
	for _, l := range s.of(hardware.Rusticl) {
		if len(l.devices) == 1 {
			continue
		}
		var values []string
		for _, seen := range l.devices {
			for index := range len(l.devices) + spareIndices {
				if value := mesaDriver(seen) + ":" + strconv.Itoa(index); !slices.Contains(values, value) {
					values = append(values, value)
				}
			}
		}
		s.runner.learnMasks(l, variables.RusticlDevices, values)
	}
}

func mesaDriver(seen reportedDevice) string {
	if strings.HasPrefix(seen.Name, "zink") {
		return "zink"
	}
	return cmp.Or(hardware.GPUFamily(seen.VendorID).MesaDriver, "llvmpipe")
}
