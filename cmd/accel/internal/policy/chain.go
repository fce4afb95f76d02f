package policy

import (
	"cmp"
	"errors"
	"slices"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

// needless lists the GPU drivers whose devices no profile of the chain could match, and those of graphics if it is off.
// Loading one takes long, and wakes a sleeping GPU.
func needless(chain []profiles.Profile) []hardware.DriverKind {
	var kinds []hardware.DriverKind
	for _, driver := range hardware.KnownDrivers() {
		wants := func(profile profiles.Profile) bool {
			mode, _ := profile.GraphicsMode()
			switchedOff := driver.Graphics && mode == "off" && !profile.Asks("require", "vulkan")
			return !switchedOff && (!driver.GPUsOnly || profile.CouldWant(driver.VendorID))
		}
		if !slices.ContainsFunc(chain, wants) {
			kinds = append(kinds, driver.Kind)
		}
	}
	return kinds
}

// follow plans for the first profile of the chain that can be had, and leaves no plan where none can.
func (r *Resolution) follow(chain []profiles.Profile, unasked []hardware.DriverKind, refresh bool) (err error) {
	r.passedOver = nil
	var options detect.Options
	for i, profile := range chain {
		if i == 0 || !slices.Equal(profile.Env, chain[i-1].Env) {
			options = r.Host.OptionsFor(profile)
			r.Target = launcher.Inspect(r.order.Program, options.Env)
			options.Command, options.Refresh = r.Target.Path, refresh
			options.Unasked, options.Matters = unasked, func(kind hardware.DriverKind, file string) bool {
				return slices.ContainsFunc(chain, func(profile profiles.Profile) bool { return profile.CouldUse(kind, file) })
			}
			r.Inventory = r.Host.Probe(options)
		}
		var obstacle error
		if obstacle, err = r.try(profile, options); err != nil {
			return err
		}
		if r.granted = len(r.Selection.Chosen) > 0 && obstacle == nil; r.granted {
			break
		}
		r.release()
		r.passedOver = append(r.passedOver, attempt{r.Request, obstacle})
		if short := new(shortage); errors.As(obstacle, &short) && short.final || r.mayYetGrant(profile) {
			break
		}
	}
	return nil
}

// mayYetGrant keeps a job that waits from falling back because a driver is failing just now.
func (r *Resolution) mayYetGrant(profile profiles.Profile) bool {
	return r.wait != nil && slices.ContainsFunc(r.Inventory.Gaps, func(gap hardware.Gap) bool {
		return !gap.Skipped && !gap.Vulkan && profile.CouldWant(gap.VendorID)
	})
}

// try selects, claims and plans. An obstacle is this profile's own, and an error is the whole order's.
func (r *Resolution) try(profile profiles.Profile, options detect.Options) (obstacle, err error) {
	_, minFree := profile.MinFree()
	claims, count := profile.Claims() && !r.series, profile.Count
	narrows := minFree != "" && !profile.Claims()
	var busy map[int]string
	if narrows && r.rank != nil { // what is free is dealt
		busy = r.findBusy(profile, options)
	}
	if r.rank == nil && (claims || narrows || r.order.Only != "") {
		profile.Count = 0 // what is free decides, or the series has
	}
	if r.Selection, err = r.pick(profile, r.Inventory, r.order.Nearest, busy); err != nil || len(r.Selection.Chosen) == 0 {
		return nil, err
	}
	if r.Selection.Profile.Count = count; r.rank != nil || r.order.Only != "" {
		count = len(r.Selection.Chosen)
	}
	if claims || narrows && r.rank == nil {
		if obstacle = r.share(options, count); obstacle != nil || len(r.Selection.Chosen) == 0 {
			return obstacle, nil
		}
	}
	if r.series {
		return nil, nil
	}
	if err := r.claimNothing(); err != nil {
		return nil, err
	}
	if r.waited && r.Inventory.Stamp != "" { // in hours, cards may have been renumbered
		r.waited, options.Refresh = false, false
		if now := r.Host.Probe(options); !sameDevices(now.Devices, r.Inventory.Devices) {
			r.release()
			r.Inventory, profile.Count = now, r.Selection.Profile.Count
			return r.try(profile, options)
		}
	}
	r.Plan, obstacle = r.plan(options)
	return obstacle, nil
}

func sameDevices(a, b []hardware.Device) bool {
	return slices.EqualFunc(a, b, func(a, b hardware.Device) bool { return a.PCI == b.PCI && slices.Equal(a.Routes, b.Routes) })
}

// plan returns nil beside an error.
func (r *Resolution) plan(options detect.Options) (plan *launcher.Plan, err error) {
	r.Planned, r.Denied, r.outside = r.Request, nil, nil
	if r.Selection.Profile.Seals() {
		if r.Planned, err = r.seal(&options); err != nil {
			return nil, err
		}
	}
	r.Planned = launcher.ConfirmVulkan(r.Planned, func(env, libraryDirs []string) detect.Observation {
		options := options
		options.Env = r.ProbeEnv(env)
		return detect.ObserveVulkan(options, r.Planned.Inventory, libraryDirs)
	})
	if plan, err = launcher.NewPlan(r.Planned); err == nil {
		err = r.tryDrivers(plan, options)
	}
	if err != nil {
		return nil, err
	}
	return plan, nil
}

func (r *Resolution) pick(
	profile profiles.Profile, inventory *hardware.Inventory, nearest bool, busy map[int]string,
) (selection profiles.Selection, err error) {
	if r.rank == nil {
		selection = profiles.Select(profile, inventory)
	} else {
		rank := *r.rank
		rank.Busy = busy
		if nearest {
			rank.Pick = r.pickNearest
		}
		selection, err = profiles.Deal(profile, inventory, rank)
	}
	if r.order.Only != "" {
		selection = keepOnly(selection, inventory, r.order.Only)
	}
	return selection, cmp.Or(err, r.placing)
}
