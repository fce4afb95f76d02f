package detect

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
)

// gaps looks for the cards that a driver which gave no list might have listed, in compute and in Vulkan.
func (s *prober) gaps(cards []machine.Card, doubts []suspectDriver) (gaps []hardware.Gap) {
	for _, vendor := range hardware.GPUFamilies() {
		for _, vulkan := range []bool{false, true} {
			gap := s.silence(vendor, vulkan, doubts)
			if gap.Cause == "" || s.maskHidesAll(vendor) {
				continue
			}
			for _, card := range cards {
				gap.PCI, gap.Integrated = card.Address, card.Address == vendor.IntegratedAddress
				if card.VendorID == vendor.VendorID && card.IsBound() && !s.fills(gap) {
					gaps = append(gaps, gap)
				}
			}
			if len(cards) == 0 && slices.Contains(s.vendorsWithHardware(nil), vendor.VendorID) && !s.fills(gap) {
				gaps = append(gaps, gap)
			}
		}
	}
	return gaps
}

// silence returns a gap without a place, whose Cause is "" if each driver for the vendor's GPUs has answered.
func (s *prober) silence(vendor hardware.Family, vulkan bool, doubts []suspectDriver) hardware.Gap {
	gap := hardware.Gap{VendorID: vendor.VendorID, Vulkan: vulkan}
	for _, l := range slices.Concat(s.compute, s.graphics) {
		driver := hardware.DriverOf(l.Kind)
		own, mesas := driver.VendorID == vendor.VendorID, driver.AnyGPU && driver.Type == hardware.GPU
		switch {
		case l.API == hardware.EGL || (l.API == hardware.Vulkan) != vulkan || gap.Cause != "" && !gap.Skipped:
		case l.failure != "" && (own || mesas):
			gap.Cause, gap.Skipped = l.source()+" "+l.failure, false
		case own && l.Skipped:
			gap.Cause, gap.Skipped = l.source()+" is skipped", true
		case own && slices.Contains(doubts, suspectDriver{l.Kind, l.source()}):
			gap.Cause, gap.Skipped = l.source()+" lists nothing", false
		}
	}
	return gap
}

// fills reports whether another driver has listed the card.
func (s *prober) fills(gap hardware.Gap) bool {
	return slices.ContainsFunc(s.inventory.Devices, func(device hardware.Device) bool {
		_, listed := device.Route(hardware.Vulkan)
		if !gap.Vulkan {
			listed = len(device.ComputeRoutes()) > 0
		}
		return listed && device.IsRealGPU() && device.VendorID == gap.VendorID && (device.PCI == gap.PCI || device.PCI == "" || gap.PCI == "")
	})
}
