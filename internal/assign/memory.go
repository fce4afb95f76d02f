package assign

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/profiles"
)

// LargeEnough drops the devices that could never have the profile's min_free.
func LargeEnough(selection profiles.Selection) profiles.Selection {
	needed := selection.Profile.MinFree
	tooSmall := map[hardware.ID]string{}
	for _, choice := range selection.Kept {
		if device := choice.Device; !device.IsHost() && 0 < device.Memory && device.Memory < needed.Bytes {
			tooSmall[device.ID] = "has less memory than " + needed.Text + " in all"
		}
	}
	if len(tooSmall) == 0 {
		return selection
	}
	selection = selection.Drop(tooSmall)
	if len(selection.Kept) < max(1, selection.Count) || selection.LostPart() != "" {
		selection.Lacking = "too few have " + needed.Text + " of memory, even when idle"
	}
	return selection
}

// WithoutBusy drops the devices that are in use, each for its reason.
func WithoutBusy(selection profiles.Selection, reasons map[hardware.ID]string) profiles.Selection {
	for _, id := range profiles.IDs(selection.Kept) {
		if reasons[id] != "" {
			selection.Busy = append(slices.Clip(selection.Busy), id)
		}
	}
	return selection.Drop(reasons)
}
