package launcher

import (
	"slices"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/hardware"
)

// Status is who has what.
type Status struct {
	Inventory *hardware.Inventory
	// Devices lists those that can be claimed.
	Devices         []hardware.Device
	Uses            map[hardware.ID]detect.Use
	Claims, Waiters []claim.Party
}

// Status reads the whole machine's claims, also from inside one.
func (h *Host) Status() (status Status, err error) {
	options := h.Options(h.Origin.Env())
	status.Inventory = h.ask(options)
	status.Devices = slices.DeleteFunc(slices.Clone(status.Inventory.Devices), hardware.Device.IsHost)
	status.Uses = map[hardware.ID]detect.Use{}
	var claimable []claim.Device
	for i, use := range detect.Measure(options, status.Devices) {
		status.Uses[status.Devices[i].ID] = use
		claimable = append(claimable, claim.DeviceOf(status.Devices[i], nil))
	}
	status.Claims, status.Waiters, err = claim.Survey(h.Scope.Outermost(), claimable)
	return status, err
}
