package detect

import (
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/variables"
)

// suspectDriver is a driver whose empty answer is believed no longer than a failure.
type suspectDriver struct {
	Kind   hardware.DriverKind
	Source string
}

func (s *prober) doubts(cards []machine.Card) []suspectDriver {
	var doubts []suspectDriver
	for _, l := range s.compute {
		served := slices.ContainsFunc(s.of(l.Kind), func(other *driverResult) bool { return other.API == l.API }) // as beside a legacy driver
		if l.Skipped || l.failure != "" || l.question.Through == "" || len(l.devices) > 0 {
			continue
		}
		if driver := hardware.DriverOf(l.Kind); driver.VendorID != 0 && !served && s.hasUsableGPU(hardware.GPUFamily(driver.VendorID), cards) ||
			driver.VendorID == 0 && s.isSwitchedOn(driver, cards) {
			doubts = append(doubts, suspectDriver{l.Kind, l.source()})
		}
	}
	return doubts
}

// isSwitchedOn tells whether a driver that no GPU's maker wrote has been given a device to list.
func (s *prober) isSwitchedOn(driver hardware.DriverInfo, cards []machine.Card) bool {
	names := func(variable string, words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(s.inherited.Get(variable), word) })
	}
	switch driver.Kind {
	case hardware.PoCL:
		return !s.inherited.Has(variables.PoCLDevices) || names(variables.PoCLDevices, "pthread", "cpu", "basic")
	case hardware.Rusticl:
		return names(variables.RusticlDevices, "llvmpipe", "swrast") || slices.ContainsFunc(cards, func(card machine.Card) bool {
			return names(variables.RusticlDevices, hardware.GPUFamily(card.VendorID).MesaDriver)
		})
	}
	return driver.Type == hardware.CPU || driver.Emulator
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

// maskHidesAll reports whether an inherited mask is meant to hide every device of a family.
func (p *prober) maskHidesAll(family hardware.Family) bool {
	return slices.ContainsFunc(family.Masks, func(name string) bool {
		return mask.InForce(p.inherited, name) && mask.NamesNothing(p.inherited.Get(name))
	})
}
