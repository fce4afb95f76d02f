// Package launcher works out the environment in which a program sees a selection of devices and no
// others, and becomes that program.
package launcher

import (
	"errors"
	"slices"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/variables"
	"github.com/accel/accel/profiles"
)

// Request is all that a Plan depends on.
type Request struct {
	Origin    Origin
	Inventory *hardware.Inventory
	Selection profiles.Selection
	Target    Target
	// Affinity lists the CPUs to choose the nearest from. It is empty to leave the affinity alone.
	Affinity []int
	// Claim is the record of the claim that the program is to run in, or "".
	Claim string

	vulkan vulkanVerdict
}

// Plan is how to start a program on a selection. Until Prepare, its environment hides all of OpenCL.
type Plan struct {
	// Visible is everything that the program will be shown.
	Visible []Sight
	// CPUs is the affinity to run with, or empty for the inherited one.
	CPUs     []int
	Warnings []string
	// Unrestricted names the graphics APIs that are not held to the selection, and Unheld says what comes of that.
	Unrestricted, Unheld []string

	origin Origin
	// probed is the original environment with the profile's own variables.
	probed environ.List
	// edits apply to the original environment.
	edits []Edit
	// openCLDrivers lists the libraries to register.
	openCLDrivers []string
}

// Edit sets or removes one variable.
type Edit struct {
	Name   string
	Value  string
	Unset  bool
	Reason string
}

// Sight is a device, by its place in the inventory, as one route shows it.
type Sight struct {
	Position int
	Route    hardware.Route
	// SYCL means that a SYCL program is shown this route too.
	SYCL bool
}

// NewPlan reads no file and asks no driver. It fails where no environment would show the program
// exactly the selection.
func NewPlan(request Request) (*Plan, error) {
	if request.Selection.Profile.Seals() && !request.Origin.sealed {
		return nil, errors.New("the profile asks for a seal, and the request is for none")
	}
	p := newPlanner(request)
	if err := p.applyControls(); err != nil {
		return nil, err
	}
	if err := p.checkLeaks(); err != nil {
		return nil, err
	}
	// The runtimes choose among what is left, and so cannot make a leak pass.
	if err := p.steerSYCL(); err != nil {
		return nil, err
	}
	p.steerJAX()
	p.planFP64()
	p.planAffinity()
	p.warnOfFailedDrivers()
	p.set(variables.Profile, p.profile.Name, "names the profile in force")
	if request.Claim != "" {
		p.set(variables.Claim, request.Claim, "keeps a later accel on the claimed devices")
	}
	if request.Origin.sealed {
		p.set(variables.Seal, "1", "tells a later accel that the kernel holds the allocation, and no mask")
	}
	return &p.Plan, nil
}

// Env is the environment to start the program in.
func (p *Plan) Env() []string {
	env := apply(p.origin.original, p.edits)
	env.Set(variables.Saved, p.origin.record(p.edits, env))
	return slices.Clip(env)
}

// Changes lists the edits that take the current environment to Env.
func (p *Plan) Changes() []Edit {
	record := environ.List(p.Env()).Get(variables.Saved)
	edits := append(slices.Clone(p.edits), Edit{Name: variables.Saved, Value: record, Reason: "lets a later accel start from the original values"})
	return append(slices.DeleteFunc(p.origin.Undo(), func(undo Edit) bool { return editsName(edits, undo.Name) }), edits...)
}

// apply leaves room for more edits.
func apply(env environ.List, edits []Edit) environ.List {
	const room = 24
	edited := append(make(environ.List, 0, len(env)+room), env...)
	for _, edit := range edits {
		edit.applyTo(&edited)
	}
	return edited
}

func (e Edit) applyTo(env *environ.List) {
	if e.Unset {
		env.Unset(e.Name)
	} else {
		env.Set(e.Name, e.Value)
	}
}

func editsName(edits []Edit, name string) bool {
	return slices.ContainsFunc(edits, func(edit Edit) bool { return edit.Name == name })
}

func profileEdits(profile profiles.Profile) []Edit {
	var edits []Edit
	for _, variable := range profile.Env {
		edits = append(edits, Edit{Name: variable.Name, Value: variable.Value, Unset: variable.Unset, Reason: "the profile says so"})
	}
	return edits
}
