package detect

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
)

// suspectDriver is a driver that reported no device though it should have. Its answer is cached no longer than a
// failure.
type suspectDriver struct {
	Kind   hardware.DriverKind
	Source string
}

// suspects lists the compute drivers that reported no device though they should have.
func (p *prober) suspects(cards []machine.Card) []suspectDriver {
	var suspects []suspectDriver
	for _, driver := range p.compute {
		if driver.canBeAsked() && len(driver.devices) == 0 && p.shouldHaveDevices(driver, cards) {
			suspects = append(suspects, suspectDriver{driver.Kind, driver.source()})
		}
	}
	return suspects
}

// shouldHaveDevices reports whether the hardware and the variables give a driver something to report.
func (p *prober) shouldHaveDevices(driver *driverResult, cards []machine.Card) bool {
	info := hardware.DriverOf(driver.Kind)
	switch {
	case info.VendorID != 0:
		// A vendor's current and legacy drivers are installed side by side, and one of them may have all the cards.
		anotherHasThem := slices.ContainsFunc(p.driversWithDevices(driver.Kind), func(other *driverResult) bool {
			return other.API == driver.API
		})
		return !anotherHasThem && p.hasUsableGPU(hardware.GPUFamily(info.VendorID), cards)
	case info.Kind == hardware.PoCL:
		return poclIsSwitchedOn(p.inherited)
	case info.Kind == hardware.Rusticl:
		return rusticlIsSwitchedOn(p.inherited, cards)
	}
	return info.Type == hardware.CPU || info.Emulator
}

// hasUsableGPU reports whether a family's own driver has a GPU to list: one that is bound to its kernel driver, whose
// node may be opened, and that no mask hides outright.
func (p *prober) hasUsableGPU(family hardware.Family, cards []machine.Card) bool {
	switch {
	case p.maskHidesAll(family):
		return false
	case family.Driver == hardware.ROCm:
		return len(p.amdNodes) > 0
	case family.Driver == hardware.NVIDIA:
		return slices.ContainsFunc(p.usableNodes(), leadsToNVIDIACard)
	}
	cardNodes := p.root.CardNodes()
	for _, node := range p.usableNodes() {
		if !hardware.AnyMatches(family.OwnNodes, node.Path) {
			continue
		}
		for _, card := range cards {
			own := cardNodes[card.Address]
			mayOwnNode := own == nil || slices.Contains(own, node.Path)
			if card.VendorID == family.VendorID && card.IsBound() && mayOwnNode {
				return true
			}
		}
	}
	return false
}

// usableNodes lists the device nodes that a probe child can open.
func (p *prober) usableNodes() []machine.Node {
	return slices.DeleteFunc(p.root.Nodes(), func(node machine.Node) bool {
		return node.Denied != nil || p.sealDenies(node.Path)
	})
}
