package profiles

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/pciid"
)

// keepNumbers counts among all that the part's own keys admit, and keeps of what is left those that its list names.
func (j *judgement) keepNumbers(part part, inventory *hardware.Inventory) {
	counted := part.profile.admit(inventory, narrowing{})
	left := j.Chosen
	j.Chosen, j.Lacking, j.doubt = nil, counted.Lacking, counted.doubt
	for position, v := range counted.verdicts {
		if v.outcome != matched {
			j.verdicts[position] = v
		}
	}
	for number, choice := range counted.Chosen {
		place := slices.Index(part.numbers, number)
		if place < 0 {
			j.verdicts[choice.Position] = verdict{outcome: notNamed, term: part.name, number: number}
			continue
		}
		j.doubt = cmp.Or(j.doubt, part.doubt(inventory, choice.Position))
		if kept := slices.IndexFunc(left, func(other Choice) bool { return other.Position == choice.Position }); kept >= 0 {
			j.Chosen = append(j.Chosen, Choice{Position: choice.Position, Routes: left[kept].Routes, Place: place})
		}
	}
	if highest := len(counted.Chosen) - 1; highest >= 0 && slices.Max(part.numbers) > highest {
		there := part.name + ":0"
		if highest > 0 {
			there += " to " + part.name + ":" + strconv.Itoa(highest)
		}
		j.Lacking = fmt.Sprintf("there is no %s:%d, only %s", part.name, slices.Max(part.numbers), there)
	}
	j.Lacking = cmp.Or(j.doubt, j.Lacking)
}

// doubt says why the device at a position may not have its true number, or is "".
func (p part) doubt(inventory *hardware.Inventory, position int) string {
	device := inventory.Devices[position]
	for _, gap := range inventory.Gaps {
		class := hardware.Device{Type: hardware.GPU, Integrated: gap.Integrated}.Class()
		before := class < device.Class() || class == device.Class() && (gap.PCI == "" || pciid.CompareAddresses(gap.PCI, device.PCI) < 0)
		missing := unseen{deviceType: hardware.GPU, vendorID: gap.VendorID, integrated: gap.Integrated}
		if before && gap.Vulkan == p.profile.Asks("require", "vulkan") && p.profile.couldMatch(missing) {
			return fmt.Sprintf("%s might name another card, since %s is missing from the count: %s",
				p.text, strings.TrimSuffix(hardware.GPUFamily(gap.VendorID).Name+"'s GPU at "+gap.PCI, " at "), gap.Cause)
		}
	}
	return ""
}

// Numbered lists the positions of the devices that NAME:0, NAME:1 and so on stand for. One that is in doubt is -1.
func (p Profile) Numbered(inventory *hardware.Inventory) (positions []int) {
	for _, choice := range p.admit(inventory, narrowing{}).Chosen {
		if (part{profile: p}).doubt(inventory, choice.Position) != "" {
			choice.Position = -1
		}
		positions = append(positions, choice.Position)
	}
	return positions
}

// Refs gives each device an expression that names it alone, or "" if none does.
func (s *Set) Refs(inventory *hardware.Inventory) []string {
	refs := make([]string, len(inventory.Devices))
	for _, name := range []string{"gpu", "cpu", "nvidia", "amd", "intel-gpu", "vulkan", "fpga-emu", "all"} {
		profile, _ := s.find(name)
		if len(profile.Env) > 0 { // it would probe for itself
			continue
		}
		for number, position := range profile.Numbered(inventory) {
			if position >= 0 && refs[position] == "" {
				refs[position] = name + ":" + strconv.Itoa(number)
			}
		}
	}
	return refs
}
