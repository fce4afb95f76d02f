package detect

import (
	"cmp"
	"os"
	"slices"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/variables"
)

const levelZeroLoader = "libze_loader.so.1"

// findLevelZero looks for the drivers that the loader would, and asks each alone through the loader.
func (s *prober) findLevelZero() {
	names := mask.Entries(s.inherited.Get(variables.LevelZeroDrivers))
	if len(names) == 0 {
		names = []string{"libze_intel_gpu.so.1", "libze_intel_gpu_legacy1.so.1", "libze_intel_vpu.so.1", "libze_intel_npu.so.1"}
		s.env = s.env.Without(variables.LevelZeroDrivers) // the loader crashes on an empty one
	}
	loader := s.find(cmp.Or(s.places.levelZeroLoader, levelZeroLoader))
	var found []os.FileInfo
	for _, name := range names {
		path := s.find(name)
		file, err := os.Stat(path)
		if err != nil || slices.ContainsFunc(found, func(other os.FileInfo) bool { return os.SameFile(file, other) }) {
			continue
		}
		found = append(found, file)
		var question child.Question
		if loader != "" {
			question = child.Question{Through: binding.LevelZero, Library: loader, Env: s.env.With(variables.LevelZeroDrivers, path)}
		}
		s.add(hardware.LevelZero, path, nil, question)
	}
}
