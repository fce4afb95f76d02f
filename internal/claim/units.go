package claim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

const partBits = 16

// unit is a card, or with a part other than 0 a tile, a slice or a partition of it.
type unit struct{ card, part int64 }

// Device is what a claim takes of one choice, by names that hold under any mask.
type Device struct {
	card  string
	parts []int64
}

// DeviceOf takes the tiles that were chosen of a card that is listed whole, or nil.
func DeviceOf(device hardware.Device, tiles []int) Device {
	own, _ := device.Route(hardware.GPUFamily(device.VendorID).API)
	if routes := device.ComputeRoutes(); own.API == "" && len(routes) > 0 {
		own = routes[0]
	}
	d := Device{card: device.PCI}
	if d.card == "" { // as under WSL2. An entry of these masks is a number from before any mask.
		entry, _, _ := strings.Cut(own.Mask, ".")
		if device.VendorID == pciid.NVIDIA || entry == "" {
			entry = cmp.Or(device.UUID, device.Name)
		}
		d.card = fmt.Sprintf("%x %s", device.VendorID, entry)
	}
	hashed := func(name string) []int64 { return []int64{1 + digest(partBits-1, name)} }
	switch {
	case strings.HasPrefix(device.UUID, "MIG-"):
		d.parts = hashed(device.UUID)
	case device.Partition:
		d.parts = hashed(strings.Join(device.Nodes, " "))
	case own.Driver == hardware.IntelGPU:
		if tiles == nil {
			tiles = intelTiles(device, own)
		}
		for _, tile := range tiles {
			d.parts = append(d.parts, int64(1+tile))
		}
	}
	return d
}

// intelTiles reads a route's entry in the mask. It is nil for a whole card.
func intelTiles(device hardware.Device, route hardware.Route) (tiles []int) {
	const tilesOfACard = 2
	for _, entry := range mask.Entries(route.Mask) {
		card, tile, dotted := strings.Cut(entry, ".")
		if number, err := strconv.Atoi(tile); dotted && err == nil {
			tiles = append(tiles, number)
		} else if number, err := strconv.Atoi(card); err == nil && route.Tiles == 0 && (device.Part != "" || pciid.HasTiles(device.DeviceID)) {
			tiles = append(tiles, number%tilesOfACard) // the driver lists the tiles as devices, one card after the other
		}
	}
	return tiles
}

func (d Device) unitsIn(scope string) []unit {
	card := digest(31, scope, d.card)
	if d.parts == nil {
		return []unit{{card, 0}}
	}
	units := make([]unit, len(d.parts))
	for i, part := range d.parts {
		units[i] = unit{card, part}
	}
	return units
}

func (u unit) offset(zone int64, s seat) int64 {
	return zone | u.card<<(partBits+seatBits) | u.part<<seatBits | int64(s)
}

// seatsOn lists the seats that hold, or wait for, anything that overlaps the units.
func (b board) seatsOn(zone int64, units []unit) (seats []seat) {
	for _, offset := range b.list(unit{card: units[0].card}.offset(zone, 0), 1<<(partBits+seatBits)) {
		s, part := seat(offset%seatCount), offset>>seatBits%(1<<partBits)
		overlaps := func(u unit) bool { return u.part == 0 || part == 0 || u.part == part }
		if slices.ContainsFunc(units, overlaps) && !slices.Contains(seats, s) {
			seats = append(seats, s)
		}
	}
	return seats
}
