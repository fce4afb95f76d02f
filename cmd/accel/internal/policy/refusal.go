package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/cmd/accel/internal/ui"
	"github.com/accel/accel/internal/doctor"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/variables"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

// refusal says why no profile of the chain can be had, and what would help.
func (r *Resolution) refusal() *hint.Error {
	refusal := &hint.Error{Message: r.shortfall()}
	for _, tried := range r.passedOver {
		if tried.unplannable != nil && !tried.wasBusy() {
			refusal.Hints = appendNew(refusal.Hints, tried.cures()...)
			continue
		}
		labels := ui.DeviceLabels(tried.Inventory.Devices)
		for position, reason := range tried.Selection.Reasons {
			row := []string{labels[position], reason}
			if len(r.passedOver) > 1 {
				row = slices.Insert(row, 0, tried.Selection.Profile.Name+":")
			}
			refusal.Rows = append(refusal.Rows, row)
		}
		if !tried.wasBusy() {
			refusal.Hints = appendNew(refusal.Hints, r.Host.causes(tried.Request)...)
		}
	}
	if slices.ContainsFunc(r.passedOver, attempt.wasBusy) {
		if r.wait == nil {
			refusal = refusal.Hintf("--wait waits for a turn")
		}
		return refusal.Hintf("`accel status` shows who has what")
	}
	if others := r.wouldMatch(); len(others) > 0 {
		refusal = refusal.Hintf("these profiles would match: %s", listOf(others))
	}
	return refusal
}

func appendNew(list []string, more ...string) []string {
	for _, text := range more {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

// cures lists the planner's own hints, and the devices for which a plan could be made.
func (a attempt) cures() []string {
	planners := &hint.Error{}
	errors.As(a.unplannable, &planners)
	var fitting []string
	labels := ui.DeviceLabels(a.Inventory.Devices)
	alone := a.Request
	for _, choice := range a.admitted() {
		alone.Selection.Chosen = []profiles.Choice{choice}
		if _, err := launcher.NewPlan(alone); err == nil {
			fitting = append(fitting, labels[choice.Position])
		}
	}
	cures := slices.Clone(planners.Hints)
	if kind := a.sufficientDriver(); kind != "" {
		cures = append(cures, "one driver alone would do: add --match driver="+string(kind))
	}
	if len(fitting) > 0 {
		cures = append(cures, "each of these devices would do: "+listOf(fitting))
	}
	return cures
}

// sufficientDriver finds a kind of driver that reaches every chosen device, and with which alone a plan can be made.
func (a attempt) sufficientDriver() hardware.DriverKind {
	if _, err := launcher.NewPlan(a.Request); err == nil {
		return "" // the drivers failed in a trial, which planning does not foresee
	}
	for _, route := range a.Selection.Chosen[0].Routes {
		byAnother := func(other hardware.Route) bool { return other.Driver != route.Driver }
		narrowed, reachesAll := a.Request, route.Driver != hardware.OtherDriver
		narrowed.Selection.Chosen = slices.Clone(a.Selection.Chosen)
		for i := range narrowed.Selection.Chosen {
			choice := &narrowed.Selection.Chosen[i]
			choice.Routes = slices.DeleteFunc(slices.Clone(choice.Routes), byAnother)
			reachesAll = reachesAll && len(choice.Routes) > 0
		}
		if !reachesAll {
			continue
		}
		if _, err := launcher.NewPlan(narrowed); err == nil {
			return route.Driver
		}
	}
	return ""
}

func (r *Resolution) shortfall() string {
	var unmatched, short []string
	for _, tried := range r.passedOver {
		switch profile := tried.Selection.Profile; {
		case tried.unplannable != nil:
			short = appendNew(short, tried.unplannable.Error())
		case tried.Selection.Lacking != "":
			short = append(short, "no device matches "+profile.Title()+": "+tried.Selection.Lacking)
		case tried.Selection.Matching == 0:
			unmatched = append(unmatched, profile.Title())
		default:
			short = append(short, fmt.Sprintf("%s needs %d devices and finds %d", profile.Title(), profile.Count, tried.Selection.Matching))
		}
	}
	if len(unmatched) > 0 {
		short = slices.Insert(short, 0, "no device matches "+strings.Join(unmatched, " or "))
	}
	return strings.Join(short, ", and ")
}

// causes lists what may be keeping a matching device away, the most certain first.
func (h *Host) causes(tried launcher.Request) []string {
	profile, inventory := tried.Selection.Profile, tried.Inventory
	env := environ.List(tried.Origin.EnvFor(profile))
	wantsGPU := slices.ContainsFunc(hardware.GPUFamilies(), func(vendor hardware.Family) bool {
		return profile.CouldUse(vendor.Driver, "")
	})
	if wantsGPU && tried.Origin.GrantedNoGPU() { // where cgroups hide the GPUs, no row says so
		return []string{"Slurm granted this job no GPU: add --gpus=1 (or --gres=gpu:1) to sbatch, salloc or srun"}
	}
	var causes []string
	facts := doctor.Gather(env, inventory, h.Set.ICDPaths)
	if masks := inheritedMasks(profile, inventory, env); len(masks) > 0 {
		options := h.OptionsFor(profile)
		options.Env, options.Command, options.Refresh = env.Without(variables.Masks()...), tried.Target.Path, true
		facts.Unmasked = h.ask(options)
		if profiles.Select(profile, facts.Unmasked).Matching > profiles.Select(profile, inventory).Matching {
			causes = append(causes, "accel chooses only inside the inherited "+strings.Join(masks, " and "))
		}
	}
	for _, problem := range inventory.Problems {
		if profile.CouldUse(problem.Kind, problem.Source) {
			causes = append(causes, "the device may be behind a driver that failed: "+problem.Source+" "+problem.Cause)
		}
	}
	if profile.WouldMatchThroughVulkan(inventory) {
		causes = append(causes, "a device that only Vulkan reaches would match with --require vulkan")
	}
	for _, driver := range inventory.Drivers {
		if name := append(driver.Files, driver.Library)[0]; driver.Skipped && profile.CouldUse(driver.Kind, name) {
			causes = append(causes, "skip_drivers leaves out "+name)
		}
	}
	return append(causes, doctor.Explain(facts, profile)...)
}

// inheritedMasks leaves out those of absent vendors, which Slurm exports all the same.
func inheritedMasks(profile profiles.Profile, inventory *hardware.Inventory, env environ.List) []string {
	var masks []string
	for _, maker := range hardware.GPUFamilies() {
		for _, name := range maker.Masks {
			if setting := name + "=" + env.Get(name); mask.InForce(env, name) &&
				slices.Contains(inventory.Vendors, maker.VendorID) && profile.CouldUse(maker.Driver, "") && !slices.Contains(masks, setting) {
				masks = append(masks, setting)
			}
		}
	}
	return masks
}

// admitted lists the devices that match the profile, however many it wants.
func (a attempt) admitted() []profiles.Choice {
	profile := a.Selection.Profile
	profile.Count = 0
	return profiles.Select(profile, a.Inventory).Chosen
}

// wouldMatch can judge only the profiles that would probe in the same environment.
func (r *Resolution) wouldMatch() []string {
	other := r.passedOver[0].Request
	probed := other.Selection.Profile.Env
	var names []string
	all, _ := r.Host.Set.All(r.order.Flags) // the flags have been read once already
	for _, profile := range all {
		wasTried := func(a attempt) bool { return a.Selection.Profile.Name == profile.Name }
		if len(profile.Env) > 0 && !slices.Equal(profile.Env, probed) || slices.ContainsFunc(r.passedOver, wasTried) || profile.Name == "all" {
			continue
		}
		var err error
		if other.Selection, err = r.pick(profile, other.Inventory, false, nil); err != nil || len(other.Selection.Chosen) == 0 {
			continue
		}
		if r.wouldStart(other) {
			names = append(names, profile.Name)
		}
	}
	return names
}

func (r *Resolution) wouldStart(request launcher.Request) bool {
	trial := Resolution{Request: request, Host: r.Host}
	_, err := trial.plan(r.Host.OptionsFor(request.Selection.Profile))
	return err == nil
}

func listOf(names []string) string {
	const most = 12
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}
