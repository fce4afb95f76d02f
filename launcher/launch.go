package launcher

import (
	"fmt"
	"slices"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/claim"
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
	// stale means that a reading has shown the inventory to be out of date.
	stale bool
	// busy is what stood in the way of a claim, if anything.
	busy claim.Busy
}

// Start finds devices for the request, claims them if it asks for that, and plans the environment. Exec comes next.
func (h *Host) Start(request Request) (Launch, error) {
	launch, err := h.resolveAndPlan(request, lockClaims)
	if err != nil {
		return launch, err
	}
	if launch.Lease, err = h.claimAtLeastNothing(launch); err != nil {
		return launch, err
	}
	launch.Plan = launch.Plan.InClaim(launch.Lease.inside.Variable())
	return launch, nil
}

// Preview says what Start would do now, and claims nothing. Beside a Refusal it returns how far it came.
func (h *Host) Preview(request Request) (Launch, error) {
	request.Thorough = true
	return h.resolveAndPlan(request, previewClaims)
}

// Export plans for a command that can hand on nothing but variables.
func (h *Host) Export(request Request) (Launch, error) {
	if err := h.checkExportable(request); err != nil {
		return Launch{}, err
	}
	return h.resolveAndPlan(request, ignoreClaims)
}

// Choose finds devices for the request, and neither claims nor plans. Devices that cannot be planned together may
// well be planned one by one.
func (h *Host) Choose(request Request) (Launch, error) {
	j, err := h.newJob(request, ignoreClaims)
	if err != nil {
		return Launch{}, err
	}
	j.quiet = true
	return h.resolve(j, func(launch Launch) (Launch, error) { return h.choose(j, launch) })
}

func (h *Host) resolveAndPlan(request Request, claims claimMode) (Launch, error) {
	j, err := h.newJob(request, claims)
	if err != nil {
		return Launch{}, err
	}
	if claims != ignoreClaims && slices.ContainsFunc(j.chain, profiles.Profile.Claims) {
		h.Scope = h.Scope.Recovered()
	}
	launch, err := h.resolve(j, func(launch Launch) (Launch, error) { return h.pipeline(j, launch) })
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
		const format = "%s; falling back on %q"
		warnings = append(warnings, fmt.Sprintf(format, summarize(l.PassedOver), l.Selection.Profile.Name))
	}
	if l.Plan != nil {
		warnings = append(warnings, l.Plan.Warnings...)
	}
	return warnings
}
