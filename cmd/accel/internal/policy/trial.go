package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/launcher"
)

// tryDrivers refuses a plan whose OpenCL drivers, each sound alone, would end the program together.
func (r *Resolution) tryDrivers(plan *launcher.Plan, options detect.Options) error {
	var libraries []string
	for _, sight := range plan.Visible {
		if sight.Route.API == hardware.OpenCL && !slices.Contains(libraries, sight.Route.Library) {
			libraries = append(libraries, sight.Route.Library)
		}
	}
	if len(libraries) < 2 {
		return nil
	}
	options.Env = r.ProbeEnv(plan.Env())
	together := r.Host.together(options, r.Planned.Inventory, libraries)
	if !together.Fatal {
		return nil
	}
	names := make([]string, len(libraries))
	for i, library := range libraries {
		names[i] = filepath.Base(library)
	}
	return hint.Errorf("%s needs the OpenCL drivers %s, and a process that loaded them together %s",
		r.Selection.Profile.Title(), strings.Join(names, " and "), together.Failure).
		Hintf("each works alone: choose the devices of one, or see `accel doctor`")
}
