package detect

import (
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/linker"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/pciid"
)

// vendorsWithHardware errs towards "present", since the cost is a needless mask and not a leaked device.
func (s *survey) vendorsWithHardware(cards []machine.Card) []uint32 {
	var present []uint32
	for _, card := range cards {
		present = append(present, card.VendorID)
	}
	listsBus := len(s.root.Names(machine.PCIDevices)) > 0
	for _, node := range s.root.Nodes() {
		switch {
		case node.Path == "/dev/dxg":
			present = append(present, pciid.Intel, pciid.NVIDIA, pciid.AMD)
		case node.Path == "/dev/kfd":
			present = append(present, pciid.AMD)
		case strings.HasPrefix(node.Path, "/dev/nvidia"):
			present = append(present, pciid.NVIDIA)
		case !listsBus:
			present = append(present, pciid.Intel, pciid.AMD) // a render node, and no sysfs to say whose
		}
	}
	return present
}

// vendorsPresent adds those that have only a compute driver here.
func (s *survey) vendorsPresent(cards []machine.Card) []uint32 {
	present := s.vendorsWithHardware(cards)
	for _, l := range s.listings {
		if owner := hardware.DriverOf(l.Kind).VendorID; owner != 0 {
			present = append(present, owner)
		} else if l.API == hardware.LevelZero {
			present = append(present, pciid.Intel)
		}
	}
	slices.Sort(present)
	return slices.Compact(present)
}

// systemRuntimes spares each launch a search of the linker's cache, which the cache's key covers.
func systemRuntimes() []string {
	return slices.DeleteFunc([]string{
		"libsycl.so.5", "libsycl.so.6", "libsycl.so.7", "libsycl.so.8", "libsycl.so.9",
		"libamdhip64.so.3", "libamdhip64.so.4", "libamdhip64.so.5",
	}, func(name string) bool { return linker.Find(name, nil) == "" })
}
