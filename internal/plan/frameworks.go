package plan

import (
	"slices"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/variables"
	"github.com/accel/accel/profiles"
)

// steerJAX keeps JAX from looking for a device where none that it runs on is chosen. Finding none, it prints a
// traceback and blames its installation.
func (p *planner) steerJAX() {
	runsJAX := func(choice profiles.Choice) bool { return !choice.Device.Family().NoJAX && !choice.Device.IsHost() }
	if !p.env.Has("JAX_PLATFORM_NAME") && !slices.ContainsFunc(p.used, runsJAX) && !p.leavesJAXAnAccelerator() {
		p.setDefault(variables.JAXPlatforms, "cpu", "keeps JAX from failing on a GPU that is hidden")
	}
}

// steerRay tells Ray that there is no TPU. It takes the directory of an NPU's node for one, and since it keeps only one
// kind of accelerator, it may then lose the GPUs.
func (p *planner) steerRay() {
	hasTPU := slices.ContainsFunc(p.request.Selection.Inventory.Unsupported, func(other hardware.Unsupported) bool {
		return other.Family().HideAll == variables.TPUChips
	})
	if p.request.Origin.HasNPUNodes && !hasTPU {
		p.setDefault(variables.TPUChips, "", "keeps Ray from taking an NPU for a TPU")
	}
}

// stopPreallocation keeps JAX and TensorFlow from taking most of a shared device's memory at start-up. It sets no
// fraction: JAX has two names for that, and falls back on the CPU if a script sets the other.
func (p *planner) stopPreallocation() {
	if p.request.SharesMemory {
		p.setDefault(variables.JAXPreallocate, "false", "has JAX take memory as it needs it, on a shared device")
		p.setDefault(variables.TensorFlowGrowth, "true", "has TensorFlow take memory as it needs it")
	}
}

// setDefault sets a variable unless the user has set it, or the profile unsets it.
func (p *planner) setDefault(name, value, reason string) {
	if !p.env.Has(name) && !environ.Touches(p.profile.Edits(), name) {
		p.set(name, value, reason)
	}
}
