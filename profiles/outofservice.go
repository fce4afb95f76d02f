package profiles

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
)

// namedOutOfService describes a card that the profile names and cannot do without, but that is drained or lost.
// It is "" if there is none. A profile that takes only some of the cards that it names passes over such a one.
func (p Profile) namedOutOfService(inventory *hardware.Inventory) string {
	anyIsOut := slices.ContainsFunc(inventory.Devices, func(device hardware.Device) bool { return device.OutOfService })
	takesAll := p.Count == 0 && (!p.Claims() || p.countOf(1) == 1)
	if !anyIsOut || !takesAll || !p.NamesNumbers() {
		return ""
	}
	counting := filter{counting: true}
	var named []Choice
	hasNamingPart := false
	for _, part := range p.parts {
		if part.numbers != nil || part.profile.NamesNumbers() {
			hasNamingPart = true
			named = append(named, part.match(inventory, counting, false).kept...)
		}
	}
	for _, choice := range p.match(inventory, counting).kept {
		if device := choice.Device; device.OutOfService && (!hasNamingPart || indexOf(named, device.ID) >= 0) {
			return device.Label() + " " + device.Denied
		}
	}
	return ""
}
