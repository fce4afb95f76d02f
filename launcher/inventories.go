package launcher

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/variables"
	"github.com/accel/accel/profiles"
)

// InventoriesFor lists the devices for each of some profiles. One profile is probed just as for a launch. Several share
// a probe unless they differ in a variable that is known to bear on drivers.
func (h *Host) InventoriesFor(all []profiles.Profile) []*hardware.Inventory {
	inventories := make([]*hardware.Inventory, len(all))
	byVariables := map[string]*hardware.Inventory{}
	for i, profile := range all {
		if len(all) > 1 {
			profile.Env = slices.DeleteFunc(slices.Clone(profile.Env), isIgnoredByDrivers)
		}
		key := fmt.Sprintf("%#v", append([]profiles.Variable{}, profile.Env...))
		if byVariables[key] == nil {
			byVariables[key] = h.Probe(h.OptionsFor(profile))
		}
		inventories[i] = byVariables[key]
	}
	return inventories
}

func isIgnoredByDrivers(variable profiles.Variable) bool {
	name := variable.Name
	movesSearch := name == "HOME" || name == "CONDA_PREFIX" || name == "VIRTUAL_ENV" || strings.HasPrefix(name, "XDG_")
	return !movesSearch && !variables.All().Of(name).Is(variables.ChangesAnswers)
}
