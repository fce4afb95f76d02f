package detect

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
)

// withAccelerators adds the accelerators that the kernel shows and no driver reported. Programs bring their own
// runtimes for those, so such a device has no route.
func (p *prober) withAccelerators(devices []hardware.Device) []hardware.Device {
	for _, card := range p.root.Accelerators() {
		family := hardware.FamilyOf(hardware.Accelerator, card.VendorID)
		reported := slices.IndexFunc(devices, func(device hardware.Device) bool {
			return device.PCI == card.Address || device.PCI == "" && family.Has(device) && !device.IsEmulator()
		})
		switch {
		case family.Unsupported:
		case reported >= 0:
			devices[reported].PCI = card.Address
			devices[reported].DeviceID = card.DeviceID
		case p.canOpenAccelerator(family, card):
			devices = append(devices, hardware.Device{
				Name:     family.ProductName(),
				Type:     hardware.Accelerator,
				VendorID: card.VendorID,
				DeviceID: card.DeviceID,
				PCI:      card.Address,
			})
		}
	}
	return devices
}

// canOpenAccelerator reports whether a card has a node that a program may open. Where the kernel does not say which is
// the card's, any will do that only its family has.
func (p *prober) canOpenAccelerator(family hardware.Family, card machine.Card) bool {
	own := p.root.CardNodes()[card.Address]
	return slices.ContainsFunc(p.usableNodes(), func(node machine.Node) bool {
		owner, _ := hardware.FamilyOfNode(node.Path)
		return slices.Contains(own, node.Path) || len(own) == 0 && owner.VendorID == family.VendorID
	})
}

// skipDriversThatOpenAnyNode keeps an accelerator's Level Zero driver away from unsupported accelerators. It opens
// every node of its kind to see whose it is, which would reset a Gaudi.
func (p *prober) skipDriversThatOpenAnyNode() {
	for _, family := range hardware.Families() {
		wouldOpen := slices.ContainsFunc(p.inventory.Unsupported, func(other hardware.Unsupported) bool {
			return slices.ContainsFunc(other.Nodes, family.UsesNode)
		})
		for _, driver := range p.compute {
			if wouldOpen && family.HasLevelZeroDriver(driver.Library) {
				driver.Skipped = true
			}
		}
	}
}
