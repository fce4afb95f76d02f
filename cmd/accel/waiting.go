package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/accel/accel/launcher"
)

// showWait says what a job waits for: on a terminal in one live line, and elsewhere once.
func (inv *invocation) showWait(queued launcher.Queued) (stop func()) {
	joined := time.Now()
	var place int
	var placeDue time.Time
	stop = inv.log.Live(func() string {
		if start := time.Now(); start.After(placeDue) { // a long queue takes long to read, so it is read less often
			place = cmp.Or(queued.Place(), place)
			placeDue = start.Add(50 * time.Since(start))
		}
		waited := ageText(int(time.Since(joined).Seconds()))
		return fmt.Sprintf("number %d in the queue, for %s: %s; %s", max(1, place), waited, queued.Wants, queued.Why)
	})
	if stop != nil {
		return stop
	}
	inv.log.Notef("waiting for %s: %s", queued.Wants, queued.Why)
	return func() {}
}

// announceTurn says which devices a job has got, if it had to wait for them.
func (inv *invocation) announceTurn(host *launcher.Host, launch launcher.Launch) {
	if launch.Lease.Waited == 0 {
		return
	}
	refs := host.Set.Refs(launch.Selection.Inventory)
	var got []string
	for _, choice := range launch.Selection.Kept {
		got = append(got, deviceText(choice.Device, refs))
	}
	inv.log.Notef("got %s after waiting %s", strings.Join(got, ", "), ageText(int(launch.Lease.Waited.Seconds())))
}
