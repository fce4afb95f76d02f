package detect

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/accel/accel/internal/hardware"
)

// identify gives each device its ID, and notes the tiles that it stands for.
func (s *prober) identify(devices []hardware.Device) {
	earlier := map[hardware.ID]int{}
	for i := range devices {
		device := &devices[i]
		route := ownRoute(*device)
		id := hardware.ID{Card: cmp.Or(device.PCI, s.cardWithoutAddress(*device, route))}
		switch {
		case device.Type == hardware.CPU && !device.IsEmulator():
			id.Card = string(hardware.CPU)
		case strings.HasPrefix(device.UUID, "MIG-"):
			id.Part = device.UUID
		case device.Partition:
			id.Part = strings.Join(device.Nodes, " ")
		case route.Driver == hardware.IntelGPU:
			id.Part, device.Tiles = intelPart(*device, route)
		}
		device.ID = hardware.ID{Card: id.Card, Part: id.Part, Twin: earlier[id]}
		earlier[id]++
	}
}

// ownRoute is the one through the vendor's own API, or else the first compute route, or else the zero Route.
func ownRoute(device hardware.Device) hardware.Route {
	if route, found := device.Route(device.Family().API); found {
		return route
	}
	if routes := device.ComputeRoutes(); len(routes) > 0 {
		return routes[0]
	}
	return hardware.Route{}
}

// cardWithoutAddress serves WSL2. An entry in Intel's or AMD's mask is a number from before any mask, and so lasts.
func (s *prober) cardWithoutAddress(device hardware.Device, route hardware.Route) string {
	entry, _, _ := strings.Cut(route.Mask, ".")
	if entry == "" && route.Driver == hardware.ROCm {
		entry = s.amdNumberUnderMask(route)
	}
	if entry == "" || device.Family().PreferUUID {
		entry = cmp.Or(device.UUID, device.Name)
	}
	return fmt.Sprintf("%x %s", device.VendorID, entry)
}
