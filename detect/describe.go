package detect

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// describe adds to joined devices what only the kernel and the environment can say, and sorts them.
func (s *prober) describe(devices []hardware.Device, cards []machine.Card) []hardware.Device {
	cpu := s.root.HostCPU()
	devices[0].Name, devices[0].VendorID, devices[0].Memory = cpu.Name, cpu.VendorID, cpu.Memory
	sharing, numbered := map[string]int{}, map[string]int{}
	for _, device := range devices {
		sharing[device.PCI]++
	}
	nodes := s.root.CardNodes()
	s.inventory.CardNodes = slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(nodes))...)))
	for i := range devices {
		device := &devices[i]
		if i > 0 {
			device.UUID, device.Nodes = bestUUID(*device), nodes[device.PCI]
			s.placeInKFD(device)
		}
		if device.IsRealGPU() {
			device.Denied = s.outsideAllocation(*device)
		}
		if device.PCI == "" {
			continue
		}
		if found := slices.IndexFunc(cards, func(card machine.Card) bool {
			return card.Address == device.PCI && card.VendorID == device.VendorID
		}); found >= 0 {
			device.DeviceID = cmp.Or(device.DeviceID, cards[found].DeviceID)
		}
		device.NearCPUs = s.root.NearCPUs(device.PCI)
		if sharing[device.PCI] > 1 {
			device.Part = device.Family().Part + " " + strconv.Itoa(numbered[device.PCI])
			numbered[device.PCI]++
		}
	}
	slices.SortStableFunc(devices, func(a, b hardware.Device) int {
		return cmp.Or(cmp.Compare(a.Class(), b.Class()), pciid.CompareAddresses(a.PCI, b.PCI))
	})
	return devices
}

func bestUUID(device hardware.Device) (uuid string) {
	for _, route := range device.Routes {
		uuid = cmp.Or(uuid, route.UUID)
	}
	return uuid
}

// placeInKFD knows that a partition of an AMD card has a render node of its own, which only the topology names.
func (s *prober) placeInKFD(device *hardware.Device) {
	node, found := kfdNodeOf(*device, s.amdNodes)
	if !found {
		return
	}
	isSibling := func(other machine.KFDNode) bool { return other.Address == node.Address && other != node }
	device.Partition = slices.ContainsFunc(s.amdNodes, isSibling)
	if device.Partition || !slices.Contains(device.Nodes, node.RenderNode) {
		device.Nodes = []string{node.RenderNode}
	}
}

func kfdNodeOf(device hardware.Device, usable []machine.KFDNode) (node machine.KFDNode, found bool) {
	hip, _ := device.Route(hardware.HIP)
	if number, err := strconv.Atoi(hip.Mask); err == nil {
		return usable[number], true
	}
	return node, false
}

// outsideAllocation catches a GPU that its vendor's mask hides, and that a driver which obeys no
// mask, such as Mesa's, shows all the same.
func (s *prober) outsideAllocation(device hardware.Device) string {
	vendor := device.Family()
	if slices.ContainsFunc(device.Routes, func(route hardware.Route) bool { return route.Driver == vendor.Driver }) {
		return ""
	}
	for _, name := range vendor.Masks {
		reaches := name != mask.CUDA || !s.ignoresCUDAMask(vendor)
		if reaches && mask.InForce(s.inherited, name) {
			return "is outside " + name + "=" + s.inherited.Get(name)
		}
	}
	return ""
}
