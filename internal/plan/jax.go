package plan

import (
	"slices"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/variables"
	"github.com/accel/accel/profiles"
)

// steerJAX keeps JAX from looking for a device where none that it runs on is chosen. Finding none, it prints a traceback
// and blames its installation.
func (p *planner) steerJAX() {
	runsJAX := func(choice profiles.Choice) bool { return choice.Device.Family().RunsJAX }
	// An unset in the profile is the user's word too.
	decided := p.env.Has(variables.JAXPlatforms) || p.env.Has("JAX_PLATFORM_NAME") ||
		environ.Touches(p.profile.Edits(), variables.JAXPlatforms)
	if !decided && !slices.ContainsFunc(p.used, runsJAX) {
		p.set(variables.JAXPlatforms, "cpu", "keeps JAX from failing on a GPU that is hidden")
	}
}
