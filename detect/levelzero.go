package detect

import (
	"cmp"
	"os"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/variables"
)

const levelZeroLoader = "libze_loader.so.1"

// findLevelZero looks for the drivers that the loader would load. Each is to be asked alone, through the loader.
func (p *prober) findLevelZero() {
	names := mask.Entries(p.inherited.Get(variables.LevelZeroDrivers))
	if len(names) == 0 {
		names = intelLevelZeroDrivers
		p.env = p.env.Without(variables.LevelZeroDrivers) // the loader crashes if it is set and empty
	}
	loader := p.findLibrary(cmp.Or(p.paths.levelZeroLoader, levelZeroLoader))
	var found []os.FileInfo
	for _, name := range names {
		path := p.findLibrary(name)
		file, err := os.Stat(path)
		if err != nil || containsFile(found, file) {
			continue
		}
		found = append(found, file)
		var question child.Question
		if loader != "" {
			env := p.env.With(variables.LevelZeroDrivers, path)
			question = child.Question{Through: binding.LevelZero, Library: loader, Env: env}
		}
		p.addCompute(hardware.LevelZero, path, nil, question)
	}
}
