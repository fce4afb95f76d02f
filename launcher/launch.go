package launcher

import (
	"fmt"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/plan"
	"github.com/accel/accel/internal/program"
	"github.com/accel/accel/internal/seal"
	"github.com/accel/accel/profiles"
)

// Launch is a request as far as the pipeline has taken it.
type Launch struct {
	Target    program.Program
	Selection profiles.Selection
	Lease     Lease
	Seal      seal.Seal
	// Plan is nil until the last step. Under a seal, its own selection is that of the inside.
	Plan *plan.Plan
	// PassedOver lists the earlier profiles of the chain, which were not available.
	PassedOver []Attempt

	// probe is how the drivers were asked.
	probe detect.Options
}

// Start finds devices for the request, claims them if it asks for that, and plans the environment. Exec comes next.
func (h *Host) Start(request Request) (Launch, error) {
	launch, err := h.resolveAndPlan(request, h.lockClaim)
	if err != nil {
		return launch, err
	}
	if launch.Lease, err = h.claimAtLeastNothing(launch); err != nil {
		return launch, err
	}
	launch.Plan = launch.Plan.InClaim(launch.Lease.record)
	return launch, nil
}

// Preview says what Start would do now, and claims nothing. Beside a Refusal it returns how far it came.
func (h *Host) Preview(request Request) (Launch, error) {
	request.Thorough = true
	return h.resolveAndPlan(request, h.previewClaim)
}

// Export plans for a command that can hand on nothing but variables.
func (h *Host) Export(request Request) (Launch, error) {
	if err := h.checkExportable(request); err != nil {
		return Launch{}, err
	}
	return h.resolveAndPlan(request, takeByCount)
}

// Choose finds devices for the request, and neither claims nor plans. Devices that cannot be planned together may
// well be planned one by one.
func (h *Host) Choose(request Request) (Launch, error) {
	j, err := h.newJob(request)
	if err != nil {
		return Launch{}, err
	}
	return h.resolve(j, func(launch Launch) (Launch, error) { return h.choose(j, launch, takeByCount) })
}

func (h *Host) resolveAndPlan(request Request, take takeFunc) (Launch, error) {
	j, err := h.newJob(request)
	if err != nil {
		return Launch{}, err
	}
	launch, err := h.resolve(j, func(launch Launch) (Launch, error) { return h.pipeline(j, launch, take) })
	if err != nil {
		return launch, err
	}
	launch.Plan = launch.Plan.With(h.describe(request, launch)...)
	return launch, launch.Plan.Prepare()
}

// Warnings lists what the user should be told of a launch that goes ahead.
func (l Launch) Warnings() []string {
	var warnings []string
	if len(l.PassedOver) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s; falling back on %q", summarize(l.PassedOver), l.Selection.Profile.Name))
	}
	if l.Plan != nil {
		warnings = append(warnings, l.Plan.Warnings...)
	}
	return warnings
}
