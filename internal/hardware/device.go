// Package hardware describes devices, the drivers that reach them, and the families that they belong to.
// It reads no file and asks no driver.
package hardware

import (
	"slices"
	"strings"
)

// Type is what a device is.
type Type string

// The types.
const (
	GPU         Type = "gpu"
	CPU         Type = "cpu"
	Accelerator Type = "accelerator"
)

// ID is the only way to refer to a device. It is the same under any mask or seal, and in any process.
type ID struct {
	// Card is the PCI address. A card without one goes by its vendor and the most lasting name that its driver gives.
	// Claims are locked by this text, so every release must spell it alike.
	Card string
	// Part names a tile, a slice or a partition that the driver lists as a device. It is "" for a whole card.
	Part string
	// Twin counts the earlier devices that nothing tells from this one. It is almost always 0.
	Twin int
}

// Device is a physical device, or a part of one that drivers treat as a device.
type Device struct {
	ID         ID
	Name       string
	Type       Type
	Integrated bool
	VendorID   uint32
	DeviceID   uint32
	// PCI is "" where no driver gives an address, as under WSL2.
	PCI string
	// Part is a label for one of the listed devices that share an address: "tile 1", "slice 0", "partition 3".
	Part string
	// Tiles lists those of its card's tiles that the device stands for. It is empty for a whole card.
	Tiles []int
	// Partition marks one of an AMD card, also where a mask hides the others.
	Partition bool
	Memory    uint64
	// NearCPUs is the CPU list of the device's NUMA node, or "".
	NearCPUs string
	// Denied is why the device must not be chosen though a driver shows it, or "".
	Denied string
	// UUID is the one that its best driver gives, or "".
	UUID string
	// Nodes lists the device nodes that are its own, or its card's.
	Nodes []string
	// Routes has those of graphics last.
	Routes []Route
}

// ComputeRoutes leaves out those of graphics.
func (d Device) ComputeRoutes() []Route {
	count := len(d.Routes)
	for count > 0 && d.Routes[count-1].API.IsGraphics() {
		count--
	}
	return d.Routes[:count:count]
}

// Route returns the device's way in an API that its best driver gives.
func (d Device) Route(api API) (route Route, found bool) {
	if i := slices.IndexFunc(d.Routes, func(route Route) bool { return route.API == api }); i >= 0 {
		return d.Routes[i], true
	}
	return Route{}, false
}

// IsRealGPU leaves out the emulators that pass the CPU off as one.
func (d Device) IsRealGPU() bool { return d.Type == GPU && !d.IsEmulator() }

// IsEmulator reports whether the device is the CPU passed off as something else.
func (d Device) IsEmulator() bool {
	return slices.ContainsFunc(d.Routes, func(route Route) bool { return route.Emulator })
}

// Class orders devices from the most to the least able: discrete GPU, other accelerator,
// integrated GPU, CPU.
func (d Device) Class() int {
	switch {
	case d.Type == GPU && !d.Integrated:
		return 0
	case d.Type == Accelerator:
		return 1
	case d.Type == GPU:
		return 2
	}
	return 3
}

// IsHost reports whether the device is the CPU, or an emulator that runs on it. Those are never claimed or busy.
func (d Device) IsHost() bool { return d.Type == CPU || d.IsEmulator() }

// Label names the device in a message, where twins must be told apart.
func (d Device) Label() string {
	if where := strings.TrimSpace(d.PCI + " " + d.Part); where != "" {
		return d.Name + " at " + where
	}
	return d.Name
}
