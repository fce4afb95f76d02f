package detect

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
)

// vendorsWithHardware lists the vendors that may have a GPU here, by the cards on the bus and by the device nodes.
// It errs towards "present", since that costs a needless mask, and "absent" could leave a device visible.
func (p *prober) vendorsWithHardware(cards []machine.Card) []uint32 {
	var present []uint32
	for _, card := range cards {
		present = append(present, card.VendorID)
	}
	busIsListed := len(p.root.Names(machine.PCIDevices)) > 0
	for _, node := range p.root.Nodes() {
		owner, hasOneOwner := hardware.FamilyOfNode(node.Path)
		for _, family := range hardware.GPUFamilies() {
			isOwner := hasOneOwner && owner.Type == hardware.GPU && owner.VendorID == family.VendorID
			// Without the bus, nothing says whose a node of a common kind is.
			mayBeOwner := !hasOneOwner && !busIsListed && computesThroughCommonNodes(family)
			if isOwner || mayBeOwner || node.Path == hardware.WSLNode {
				present = append(present, family.VendorID)
			}
		}
	}
	return present
}

// computesThroughCommonNodes reports whether a family's GPUs compute through a kind of node that any vendor's may have.
func computesThroughCommonNodes(family hardware.Family) bool {
	unknownVendor := hardware.GPUFamily(0)
	return len(family.OwnNodes) > 0 && slices.Contains(unknownVendor.OwnNodes, family.OwnNodes[0])
}

// vendorsPresent lists the vendors that have hardware here, or only a compute driver.
func (p *prober) vendorsPresent(cards []machine.Card) []uint32 {
	present := p.vendorsWithHardware(cards)
	for _, driver := range p.compute {
		if owner := hardware.DriverOf(driver.Kind).VendorID; owner != 0 {
			present = append(present, owner)
			continue
		}
		// An unknown driver of a vendor's native API may obey that vendor's mask.
		for _, family := range hardware.GPUFamilies() {
			if family.API == driver.API && family.API != hardware.OpenCL {
				present = append(present, family.VendorID)
			}
		}
	}
	slices.Sort(present)
	return slices.Compact(present)
}
