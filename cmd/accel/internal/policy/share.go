package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/accel/accel/cmd/accel/internal/ui"
	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/profiles"
)

// The CPU, and an emulator that runs on it, is never claimed or busy.
func isClaimable(device hardware.Device) bool {
	return device.Type != hardware.CPU && !slices.ContainsFunc(device.Routes, func(route hardware.Route) bool { return route.Emulator })
}

func claimables(devices []hardware.Device) []claim.Device {
	list := make([]claim.Device, len(devices))
	for i, device := range devices {
		list[i] = claim.DeviceOf(device, nil)
	}
	return list
}

// shortage is the error for a profile whose devices are here, and not free.
type shortage struct {
	message string
	// final means that no other profile is to be tried.
	final bool
}

func (s *shortage) Error() string { return s.message }

// sharing narrows a selection, which has every match, to the devices that are free.
type sharing struct {
	*Resolution
	options detect.Options
	// pool holds the devices that can be busy, best first, and spare the rest.
	pool, spare []profiles.Choice
	count       int
}

// share takes the count that was kept from the selection, or 0 for the default.
func (r *Resolution) share(options detect.Options, count int) error {
	s := sharing{Resolution: r, options: options, count: count}
	profile := r.Selection.Profile
	_, spelt := profile.MinFree()
	matches := len(r.Selection.Chosen)
	r.Selection = keep(r.Selection, tooSmall(profile), func(choice profiles.Choice) bool {
		return !isTooSmall(r.Inventory.Devices[choice.Position], profile)
	})
	if len(r.Selection.Chosen) < max(1, count) || r.order.Only == "" && r.rank == nil && r.Selection.LostPart() != "" {
		if len(r.Selection.Chosen) < matches {
			r.Selection.Lacking = "too few have " + spelt + " of memory, even when idle"
		}
		r.Selection.Chosen = nil
		return nil
	}
	s.sortOut()
	if !profile.Claims() {
		return s.narrow()
	}
	s.count = max(1, count)
	return s.claim()
}

func (s *sharing) sortOut() {
	best := slices.Clone(s.Selection.Chosen)
	profiles.BestFirst(best, s.Inventory.Devices)
	for _, choice := range best {
		if isClaimable(s.Inventory.Devices[choice.Position]) {
			s.pool = append(s.pool, choice)
		} else {
			s.spare = append(s.spare, choice)
		}
	}
}

// narrow serves min_free without a claim.
func (s *sharing) narrow() error {
	reasons := s.measure(func(int) bool { return true })
	var free []int
	for place, reason := range reasons {
		if reason == "" {
			free = append(free, place)
		}
	}
	all := s.count == 0
	if all {
		s.count = max(1, len(free)+len(s.spare))
	}
	if len(free)+len(s.spare) < s.count {
		return s.short(reasons)
	}
	s.settle(free[:min(len(free), s.count)], reasons, "has enough memory free")
	if part := s.Selection.LostPart(); all && part != "" {
		return &shortage{message: fmt.Sprintf("no device of %q, a part of %s, is free", part, s.Selection.Profile.Title())}
	}
	return nil
}

func (s *sharing) claim() error {
	order := claim.Order{Scope: s.Host.Scope, Slots: s.Selection.Profile.Slots, Measure: s.measure}
	for _, choice := range s.pool {
		order.Pool = append(order.Pool, claim.DeviceOf(s.Inventory.Devices[choice.Position], choice.Tiles))
	}
	busy, outcome := &claim.Busy{Reasons: make([]string, len(s.pool))}, "would be claimed"
	if s.order.Purpose == ToRun {
		outcome = "is claimed"
	}
	// The CPU makes up for busy devices where the profile has it, but a job that can wait gets the best.
	for order.Count = min(s.count, len(s.pool)); order.Count > 0 && order.Count+len(s.spare) >= s.count; order.Count-- {
		taken, err := s.take(order)
		if err == nil {
			s.settle(taken, nil, outcome)
			return nil
		}
		if !errors.As(err, &busy) {
			return &shortage{err.Error(), true}
		}
		if s.wait != nil && s.order.Purpose == ToReport {
			s.Selection.Notes = append(s.Selection.Notes, "a run would wait: "+s.obstacles(busy))
			s.settle(firstOf(order.Count), nil, "would be waited for")
			return nil
		}
		if s.wait != nil {
			return &shortage{fmt.Sprintf("%s within %s", s.short(busy.Reasons), s.order.WaitTimeout), true}
		}
	}
	if len(s.spare) < s.count {
		return s.short(busy.Reasons)
	}
	s.settle(nil, busy.Reasons, "")
	if len(s.pool) > 0 {
		s.Selection.Notes = append(s.Selection.Notes, "going on without a GPU: "+s.obstacles(busy))
	}
	return nil
}

func firstOf(count int) (places []int) {
	for place := range count {
		places = append(places, place)
	}
	return places
}

func (s *sharing) take(order claim.Order) ([]int, error) {
	if s.order.Purpose != ToRun {
		return claim.Foresee(order)
	}
	if s.wait != nil {
		s.wait.Announce = func(busy *claim.Busy) {
			s.waited = true
			wanted := ui.Count(order.Count, "device") + " of " + s.Selection.Profile.Title()
			s.Host.settings.Queued("waiting for " + wanted + ": " + s.obstacles(busy))
		}
	}
	held, err := claim.Take(order, s.wait)
	if err != nil {
		return nil, err
	}
	s.held, s.Claim = append(s.held, held), held.Record
	return held.Devices, nil
}

// settle keeps some places of the pool, and as much of the rest as the count needs.
func (s *sharing) settle(places []int, reasons []string, why string) {
	var kept []int
	for _, place := range places {
		kept = append(kept, s.pool[place].Position)
		s.Selection.Reasons[s.pool[place].Position] += "; " + why
	}
	for _, choice := range s.spare[:min(len(s.spare), s.count-len(places))] {
		kept = append(kept, choice.Position)
	}
	isKept := func(choice profiles.Choice) bool { return slices.Contains(kept, choice.Position) }
	s.Selection = keep(s.Selection, fmt.Sprintf("matches, but is not among the best %d that are free", s.count), isKept)
	s.blame(reasons)
}

func (s *sharing) blame(reasons []string) {
	for place, reason := range reasons {
		if reason != "" {
			s.Selection.Reasons[s.pool[place].Position] = reason
		}
	}
}

func (s *sharing) short(reasons []string) error {
	s.blame(reasons)
	if s.rank != nil {
		return &shortage{message: fmt.Sprintf("what local rank %d is dealt of %s is not free", s.rank.Local, s.Selection.Profile.Title())}
	}
	if s.count == 1 {
		return &shortage{message: "no device of " + s.Selection.Profile.Title() + " is free"}
	}
	return &shortage{message: fmt.Sprintf("fewer than %d devices of %s are free", s.count, s.Selection.Profile.Title())}
}

// obstacles fits on a line.
func (s *sharing) obstacles(busy *claim.Busy) string {
	labels := ui.DeviceLabels(s.Inventory.Devices)
	for place, reason := range busy.Reasons {
		if reason != "" {
			return labels[s.pool[place].Position] + " " + reason + " (see `accel status`)"
		}
	}
	return "see `accel status`"
}
