package launcher

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/variables"
	"github.com/accel/accel/profiles"
)

// steerJAX keeps JAX from looking for a GPU where none is chosen. Finding none, it prints a traceback
// and blames its installation.
func (p *planner) steerJAX() {
	isGPU := func(choice profiles.Choice) bool { return p.devices[choice.Position].Type == hardware.GPU }
	// An unset in the profile is the user's word too.
	decided := p.env.Has(variables.JAXPlatforms) || p.env.Has("JAX_PLATFORM_NAME") ||
		editsName(profileEdits(p.profile), variables.JAXPlatforms)
	if !decided && !slices.ContainsFunc(p.used, isGPU) {
		p.set(variables.JAXPlatforms, "cpu", "keeps JAX from failing on a GPU that is hidden")
	}
}
