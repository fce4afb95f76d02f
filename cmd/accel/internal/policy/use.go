package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/bytesize"
	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/profiles"
)

// measure says why each device of the pool is not free. Slot holders, or the claim that this process is in, excuse its use.
func (s *sharing) measure(shared func(place int) bool) []string {
	reasons := make([]string, len(s.pool))
	minFree, spelt := s.Selection.Profile.MinFree()
	if spelt == "" && s.Host.Scope.IsClaim() {
		return reasons
	}
	devices := make([]hardware.Device, len(s.pool))
	for place, choice := range s.pool {
		devices[place] = s.Inventory.Devices[choice.Position]
	}
	for place, use := range detect.Measure(s.options, devices) {
		switch {
		case spelt != "" && use.Total == 0:
			why := cmp.Or(use.Unknown, "it has none of its own")
			s.Selection.Notes = appendNew(s.Selection.Notes, "--min-free goes by the total memory of "+devices[place].Name+": "+why)
		case spelt != "" && use.Free < minFree:
			reasons[place] = fmt.Sprintf("has %s free, less than %s", cmp.Or(strings.Trim(bytesize.Format(use.Free), "-"), "nothing"), spelt)
		case use.Failed:
			s.Selection.Notes = appendNew(s.Selection.Notes, "the claims alone decide what is free: "+use.Unknown)
		case spelt == "" && (use.Computing > 0 || use.Used > use.Total/10) && !shared(place):
			reasons[place] = describeUse(use)
		}
	}
	return reasons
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
	return strings.TrimSuffix(text+" by "+listOf(users), " by ")
}

// isTooSmall tells a device that could never have the profile's min_free, and tooSmall says so.
func isTooSmall(device hardware.Device, profile profiles.Profile) bool {
	minFree, _ := profile.MinFree()
	return 0 < device.Memory && device.Memory < minFree && isClaimable(device)
}

func tooSmall(profile profiles.Profile) string {
	_, spelt := profile.MinFree()
	return "has less memory than " + spelt + " in all"
}

// findBusy says, by position, why a matching device has too little memory free.
func (r *Resolution) findBusy(profile profiles.Profile, options detect.Options) map[int]string {
	profile.Count = 0
	r.Selection = profiles.Select(profile, r.Inventory)
	s := sharing{Resolution: r, options: options}
	s.sortOut()
	busy := map[int]string{}
	for place, reason := range s.measure(func(int) bool { return true }) {
		position := s.pool[place].Position
		if isTooSmall(r.Inventory.Devices[position], profile) {
			reason = tooSmall(profile)
		}
		busy[position] = reason
	}
	return busy
}

// claimNothing serves a run that asked for a claim and has come to the CPU. An accel inside it must not take others' GPUs.
func (r *Resolution) claimNothing() error {
	asked := r.Selection.Profile.Claims() || slices.ContainsFunc(r.passedOver, func(a attempt) bool { return a.Selection.Profile.Claims() })
	isGPU := func(choice profiles.Choice) bool { return isClaimable(r.Inventory.Devices[choice.Position]) }
	if !asked || slices.ContainsFunc(r.Selection.Chosen, isGPU) || r.order.Purpose != ToRun {
		return nil
	}
	held, err := claim.Nothing(r.Host.Scope)
	if err == nil {
		r.held, r.Claim = append(r.held, held), held.Record
	}
	return err
}
