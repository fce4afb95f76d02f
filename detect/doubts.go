package detect

import (
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
	"github.com/accel/accel/internal/variables"
)

// doubt is a driver whose empty answer is believed no longer than a failure.
type doubt struct {
	Kind   hardware.DriverKind
	Source string
}

func (s *survey) doubts(cards []machine.Card) []doubt {
	var doubts []doubt
	for _, l := range s.listings {
		served := slices.ContainsFunc(s.of(l.Kind), func(other *listing) bool { return other.API == l.API }) // as beside a legacy driver
		if l.Skipped || l.failure != "" || l.question.Through == "" || len(l.sightings) > 0 {
			continue
		}
		if driver := hardware.DriverOf(l.Kind); driver.VendorID != 0 && !served && s.hasUsableGPU(driver.VendorID, cards) ||
			driver.VendorID == 0 && s.isSwitchedOn(driver, cards) {
			doubts = append(doubts, doubt{l.Kind, l.source()})
		}
	}
	return doubts
}

// isSwitchedOn tells whether a driver that no GPU's maker wrote has been given a device to list.
func (s *survey) isSwitchedOn(driver hardware.DriverInfo, cards []machine.Card) bool {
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

// hasUsableGPU looks for a card that is bound, whose node may be opened, and that no mask hides outright.
func (s *survey) hasUsableGPU(vendorID uint32, cards []machine.Card) bool {
	vendor := hardware.GPUFamily(vendorID)
	bound := func(card machine.Card) bool {
		return card.VendorID == vendorID && slices.Contains(vendor.KernelDrivers, card.KernelDriver)
	}
	switch {
	case s.hidesAll(vendor):
		return false
	case vendorID == pciid.AMD:
		return len(s.amdNodes) > 0
	}
	nodes := s.root.CardNodes()
	return slices.ContainsFunc(s.root.Nodes(), func(node machine.Node) bool {
		if s.sealDenies(node.Path) {
			return false
		}
		if vendorID == pciid.NVIDIA { // under WSL2, Windows brings NVIDIA's library only with a card
			return node.Denied == nil && (node.IsNVIDIACard() || node.Path == "/dev/dxg")
		}
		own := slices.ContainsFunc(cards, func(card machine.Card) bool {
			return bound(card) && (nodes[card.Address] == nil || slices.Contains(nodes[card.Address], node.Path))
		})
		return node.Denied == nil && strings.HasPrefix(node.Path, vendor.Node) && own
	})
}

func (s *survey) hidesAll(vendor hardware.Family) bool {
	return slices.ContainsFunc(vendor.Masks, func(name string) bool {
		return mask.InForce(s.inherited, name) && mask.NamesNothing(s.inherited.Get(name))
	})
}
