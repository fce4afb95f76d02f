package launcher

import (
	"errors"
	"fmt"

	"github.com/accel/accel/internal/assign"
	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/words"
	"github.com/accel/accel/profiles"
)

// lockClaim is the takeFunc of a run: it claims free devices, and waits for them if the request allows.
func (h *Host) lockClaim(j job, launch Launch) (Launch, error) {
	return h.takeFree(j, launch, func(request claim.Request, launch Launch) (Launch, error) {
		var wait *claim.Wait
		if j.Wait != nil {
			wait = &claim.Wait{Timeout: j.Wait.Timeout, Announce: func(busy *claim.Busy) {
				wanted := words.Count(request.Count, "device") + " of " + launch.Selection.Title
				h.settings.Progress("waiting for " + wanted + ": " + firstBusyReason(launch.Selection, busy))
			}}
		}
		held, err := claim.Take(request, wait)
		if err != nil {
			return launch, err
		}
		launch.Lease = launch.Lease.with(held)
		launch.Selection = assign.Claimed(launch.Selection, held.Devices, "is claimed")
		return launch, nil
	})
}

// previewClaim is the takeFunc of a report: it says what a run would claim now, and locks nothing.
func (h *Host) previewClaim(j job, launch Launch) (Launch, error) {
	return h.takeFree(j, launch, func(request claim.Request, launch Launch) (Launch, error) {
		free, err := claim.Preview(request)
		if busy, isBusy := errors.AsType[*claim.Busy](err); isBusy && j.Wait != nil {
			best, _ := assign.Claimable(launch.Selection)
			note := "a run would wait: " + firstBusyReason(launch.Selection, busy)
			launch.Selection = assign.Claimed(launch.Selection, profiles.IDs(best[:request.Count]), "would be waited for").
				WithNotes(note)
			return launch, nil
		}
		if err == nil {
			launch.Selection = assign.Claimed(launch.Selection, free, "would be claimed")
		}
		return launch, err
	})
}

// takeFree asks for the best devices that are free. The CPU makes up for busy ones where the profile has it, but a
// job that can wait gets the best.
func (h *Host) takeFree(j job, launch Launch, take func(claim.Request, Launch) (Launch, error)) (Launch, error) {
	selection := launch.Selection
	if !selection.Profile.Claims() {
		return takeByCount(j, launch)
	}
	if err := assign.Enough(selection); err != nil {
		return launch, err
	}
	pool, host := assign.Claimable(selection)
	wanted := max(1, selection.Count)
	var notes []string
	request := claim.Request{Scope: h.Scope, Slots: selection.Profile.Slots, Pool: claimDevices(pool)}
	request.Measure = func(shared func(hardware.ID) bool) (busy map[hardware.ID]string) {
		busy, notes = h.measure(launch, shared)
		return busy
	}
	busy := &claim.Busy{}
	for request.Count = min(wanted, len(pool)); request.Count > 0 && request.Count+len(host) >= wanted; request.Count-- {
		taken, err := take(request, launch)
		switch {
		case err == nil:
			taken.Selection = taken.Selection.WithNotes(notes...)
			return taken, nil
		case !errors.As(err, &busy):
			return launch, &assign.Shortage{Message: err.Error(), Busy: true, Final: true}
		case j.Wait != nil:
			launch.Selection = selection.WithReasons(busy.Reasons)
			message := fmt.Sprintf("%s within %s", assign.NotFree(selection), *j.Wait.Timeout)
			return launch, &assign.Shortage{Message: message, Busy: true, Final: true}
		}
	}
	if len(host) < wanted {
		launch.Selection = selection.WithReasons(busy.Reasons)
		return launch, assign.NotFree(selection)
	}
	launch.Selection = assign.Claimed(selection, nil, "").WithReasons(busy.Reasons)
	if len(pool) > 0 {
		launch.Selection = launch.Selection.WithNotes("going on without a GPU: " + firstBusyReason(selection, busy))
	}
	return launch, nil
}

// firstBusyReason describes the first busy device in one line.
func firstBusyReason(selection profiles.Selection, busy *claim.Busy) string {
	labels := selection.Inventory.Labels()
	for _, id := range profiles.IDs(profiles.BestFirst(selection.Kept)) {
		if reason := busy.Reasons[id]; reason != "" {
			return labels[id] + " " + reason + " (see `accel status`)"
		}
	}
	return "see `accel status`"
}

// claimAtLeastNothing gives a claim of no device to a run that asked for a claim and has come to the CPU. That keeps
// an accel inside it from taking other jobs' GPUs.
func (h *Host) claimAtLeastNothing(launch Launch) (Lease, error) {
	asked := launch.Selection.Profile.Claims()
	for _, attempt := range launch.PassedOver {
		asked = asked || attempt.Selection.Profile.Claims()
	}
	if claimable, _ := assign.Claimable(launch.Selection); !asked || len(claimable) > 0 {
		return launch.Lease, nil
	}
	held, err := claim.Nothing(h.Scope)
	if err != nil {
		return launch.Lease, err
	}
	return launch.Lease.with(held), nil
}

func claimDevices(choices []profiles.Choice) []claim.Device {
	devices := make([]claim.Device, len(choices))
	for i, choice := range choices {
		devices[i] = claim.DeviceOf(choice.Device, choice.Tiles)
	}
	return devices
}
