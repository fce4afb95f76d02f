package launcher

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/assign"
	"github.com/accel/accel/internal/bytesize"
	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/words"
	"github.com/accel/accel/profiles"
)

// withMemoryFree serves min_free without a claim: it drops the devices that have too little free just now.
func (h *Host) withMemoryFree(launch Launch) profiles.Selection {
	selection := launch.Selection
	if !selection.Profile.MinFree.IsSet() || selection.Profile.Claims() || selection.Lacking != "" {
		return selection
	}
	busy, notes := h.measure(launch, func(hardware.ID) bool { return true })
	return assign.WithoutBusy(selection, busy).WithNotes(notes...)
}

// measure says why each busy device is not free. Slot holders, or the claim that this process is in, excuse its use.
func (h *Host) measure(launch Launch, shared func(hardware.ID) bool) (busy map[hardware.ID]string, notes []string) {
	busy = map[hardware.ID]string{}
	minFree := launch.Selection.Profile.MinFree
	if !minFree.IsSet() && h.Scope.IsClaim() {
		return busy, nil
	}
	pool, _ := assign.Claimable(launch.Selection)
	var devices []hardware.Device
	for _, choice := range pool {
		devices = append(devices, choice.Device)
	}
	for i, use := range detect.Measure(launch.probe, devices) {
		switch device := devices[i]; {
		case minFree.IsSet() && use.Total == 0:
			why := cmp.Or(use.Unknown, "it has none of its own")
			notes = append(notes, "--min-free goes by the total memory of "+device.Name+": "+why)
		case minFree.IsSet() && use.Free < minFree.Bytes:
			free := cmp.Or(strings.Trim(bytesize.Format(use.Free), "-"), "nothing")
			busy[device.ID] = fmt.Sprintf("has %s free, less than %s", free, minFree.Text)
		case use.Failed:
			notes = append(notes, "the claims alone decide what is free: "+use.Unknown)
		case !minFree.IsSet() && (use.Computing > 0 || use.Used > use.Total/10) && !shared(device.ID):
			busy[device.ID] = describeUse(use)
		}
	}
	return busy, notes
}

func describeUse(use detect.Use) string {
	text := "is in use"
	if use.Used > 0 {
		text = "has " + bytesize.Format(use.Used) + " in use"
	}
	var users []string
	for _, pid := range slices.Sorted(maps.Keys(use.Processes)) {
		users = append(users, claim.ProcessOf(pid).String())
	}
	return strings.TrimSuffix(text+" by "+words.List(users), " by ")
}
