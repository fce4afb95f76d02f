package policy

import (
	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/hardware"
)

// Status is who has what.
type Status struct {
	Inventory *hardware.Inventory
	// Positions lists the devices that can be claimed. Uses, and the places in a Party, go by this list.
	Positions       []int
	Uses            []detect.Use
	Claims, Waiters []claim.Party
}

// Status reads the whole machine's claims, also from inside one.
func (h *Host) Status() (status Status, err error) {
	options := h.Options(h.Origin.Env())
	status.Inventory = h.ask(options)
	var devices []hardware.Device
	for position, device := range status.Inventory.Devices {
		if isClaimable(device) {
			status.Positions, devices = append(status.Positions, position), append(devices, device)
		}
	}
	status.Uses = detect.Measure(options, devices)
	status.Claims, status.Waiters, err = claim.Survey(h.Scope.Outermost(), claimables(devices))
	return status, err
}
