package verify

import (
	"slices"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/plan"
)

// whyDead says how an API is broken that is the vendor's own for a chosen GPU, or is "". The plan expects nothing
// of such an API, so no comparison would show it. One that is not installed is not broken.
func whyDead(request plan.Request, observation detect.Observation) string {
	inventory, api := request.Selection.Inventory, observation.API
	hasRoute := func(device hardware.Device) bool {
		_, found := device.Route(api)
		return found
	}
	for _, choice := range request.Selection.Kept {
		device := choice.Device
		maker := hardware.GPUFamily(device.VendorID)
		own := maker.Driver
		if !device.IsRealGPU() || maker.API != api || hasRoute(device) || !request.Selection.Profile.CouldUse(own, "") {
			continue
		}
		lost := device.Name + " cannot be used through " + string(api) + ": "
		failed := slices.IndexFunc(inventory.Problems, func(p hardware.Problem) bool { return p.API == api && p.Kind == own })
		switch {
		case failed >= 0:
			return lost + inventory.Problems[failed].Source + " " + inventory.Problems[failed].Cause
		case api != hardware.CUDA || observation.Library == "": // the other APIs leave out old GPUs, and their loaders may have no driver
		case observation.Failure != "":
			return lost + observation.Library + " " + observation.Failure
		case len(observation.Devices) == 0 && !slices.ContainsFunc(inventory.Devices, hasRoute):
			return lost + observation.Library + " lists no device"
		}
	}
	return ""
}
