package claim

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
)

const partBits = 16

// unit is a card, or with a part other than 0 a tile, a slice or a partition of it.
type unit struct{ card, part int64 }

// Device is what a claim takes of one device.
type Device struct {
	ID hardware.ID
	// parts is nil for a whole card.
	parts []int64
}

// DeviceOf takes the tiles that were chosen of a card that is listed whole, or nil for all of the device.
func DeviceOf(device hardware.Device, tiles []int) Device {
	if tiles == nil {
		tiles = device.Tiles
	}
	d := Device{ID: device.ID}
	for _, tile := range tiles {
		d.parts = append(d.parts, int64(1+tile))
	}
	if tiles == nil && device.ID.Part != "" {
		d.parts = []int64{1 + digest(partBits-1, device.ID.Part)}
	}
	return d
}

func (d Device) unitsIn(scope string) []unit {
	card := digest(31, scope, d.ID.Card)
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
