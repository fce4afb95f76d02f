package detect

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/pciid"
)

// describe adds to joined devices what only the kernel and the environment can say, and sorts them.
func (p *prober) describe(devices []hardware.Device, cards []machine.Card) []hardware.Device {
	cpu := p.root.HostCPU()
	devices[cpuIndex].Name = cpu.Name
	devices[cpuIndex].VendorID = cpu.VendorID
	devices[cpuIndex].Memory = cpu.Memory

	cardNodes := p.root.CardNodes()
	for _, nodes := range cardNodes {
		p.inventory.CardNodes = append(p.inventory.CardNodes, nodes...)
	}
	slices.Sort(p.inventory.CardNodes)

	for i := range devices {
		device := &devices[i]
		if i != cpuIndex {
			device.UUID = bestUUID(*device)
			device.Nodes = cardNodes[device.PCI]
			p.addKFDDetails(device)
		}
		if device.IsRealGPU() {
			device.Denied = p.outsideAllocation(*device)
		}
		if device.PCI != "" {
			device.DeviceID = cmp.Or(device.DeviceID, deviceIDOnBus(*device, cards))
			device.NearCPUs = p.root.NearCPUs(device.PCI)
		}
	}
	labelParts(devices)
	slices.SortStableFunc(devices, func(a, b hardware.Device) int {
		return cmp.Or(cmp.Compare(a.Class(), b.Class()), pciid.CompareAddresses(a.PCI, b.PCI))
	})
	return devices
}

// bestUUID is the first that any route gives. The routes come in order of their drivers' authority.
func bestUUID(device hardware.Device) string {
	for _, route := range device.Routes {
		if route.UUID != "" {
			return route.UUID
		}
	}
	return ""
}

// deviceIDOnBus is the PCI device id of a device's card, or 0.
func deviceIDOnBus(device hardware.Device, cards []machine.Card) uint32 {
	for _, card := range cards {
		if card.Address == device.PCI && card.VendorID == device.VendorID {
			return card.DeviceID
		}
	}
	return 0
}

// labelParts numbers the devices that share an address, in their vendor's word: "tile 0", "slice 1".
func labelParts(devices []hardware.Device) {
	total := map[string]int{}
	for _, device := range devices {
		total[device.PCI]++
	}
	labelled := map[string]int{}
	for i, device := range devices {
		if device.PCI != "" && total[device.PCI] > 1 {
			devices[i].Part = device.Family().Part + " " + strconv.Itoa(labelled[device.PCI])
			labelled[device.PCI]++
		}
	}
}
