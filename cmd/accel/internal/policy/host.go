// Package policy takes a command line's order to a plan. It holds what is accel's own opinion and
// no driver's: the fallback chain, when an answer is too old to refuse on, and which GPUs a job may have.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

const grantedNoGPU = "is not this job's: Slurm granted it no GPU"

// Settings is what a Host is loaded from.
type Settings struct {
	Env []string
	// Name is the host's.
	Name string
	// Files are more profile files.
	Files   []string
	Started time.Time
	Refresh bool
	Waiting func(drivers []string)
	// Queued is told once that a claim is about to wait.
	Queued func(line string)
}

// Host is this machine as it was before any earlier accel, with its profiles.
type Host struct {
	Origin launcher.Origin
	Set    *profiles.Set
	// Scope is the claim that this process runs in, if any.
	Scope claim.Scope

	settings Settings
	timeout  time.Duration
	// ask and together are the functions of package detect, but in tests.
	ask      func(detect.Options) *hardware.Inventory
	together func(detect.Options, *hardware.Inventory, []string) detect.Observation
}

// Load restores the original environment, and reads the profile files.
func Load(settings Settings) (h *Host, err error) {
	h = &Host{Origin: launcher.Restore(settings.Env, settings.Name), Scope: claim.ScopeOf(settings.Env), settings: settings}
	h.ask, h.together = detect.Probe, detect.ObserveTogether
	timeout := cmp.Or(strings.TrimSpace(environ.List(settings.Env).Get("ACCEL_PROBE_TIMEOUT")), "20s")
	if h.timeout, err = time.ParseDuration(timeout); err != nil || h.timeout <= 0 {
		return nil, hint.Errorf("ACCEL_PROBE_TIMEOUT is %q, which is no length of time", timeout).
			Hintf(`give a number and its unit, such as "20s" or "500ms"`)
	}
	h.Set, err = profiles.Load(h.Origin.Env(), settings.Files)
	return h, err
}

// Options says how to ask drivers in env.
func (h *Host) Options(env []string) detect.Options {
	return detect.Options{
		Env: env, Timeout: h.timeout, ICDPaths: h.Set.ICDPaths, SkipDrivers: h.Set.SkipDrivers,
		Started: h.settings.Started, Refresh: h.settings.Refresh, Waiting: h.settings.Waiting,
	}
}

// OptionsFor says how to ask them under a profile's own variables. It takes the zero Profile too.
func (h *Host) OptionsFor(profile profiles.Profile) detect.Options {
	options := h.Options(h.Origin.EnvFor(profile))
	for _, variable := range profile.Env {
		options.AlsoKeyedOn = append(options.AlsoKeyedOn, variable.Name)
	}
	return options
}

// Probe also bars the GPUs in a job that was granted none, and those outside a claim.
func (h *Host) Probe(options detect.Options) *hardware.Inventory {
	inventory := h.ask(options)
	if len(inventory.Devices) > 1 && h.Origin.GrantedNoGPU() {
		for i, device := range inventory.Devices {
			if device.Type == hardware.GPU {
				inventory.Devices[i].Denied = grantedNoGPU
			}
		}
	}
	if h.Scope.IsClaim() {
		for i, covered := range h.Scope.Covers(claimables(inventory.Devices)) {
			if device := &inventory.Devices[i]; !covered && isClaimable(*device) && !h.keepClaimedTiles(device) {
				device.Denied = cmp.Or(device.Denied, "is outside the claim that this process runs in")
			}
		}
	}
	return inventory
}

// keepClaimedTiles narrows a card that is listed whole to the tiles that the claim holds, if it holds any.
func (h *Host) keepClaimedTiles(device *hardware.Device) bool {
	routes := slices.DeleteFunc(slices.Clone(device.Routes), func(route hardware.Route) bool {
		return route.Driver != hardware.IntelGPU || route.Mask == "" // no other can be held to a tile
	})
	for i := range routes {
		var entries []string
		for tile := range routes[i].Tiles {
			if h.Scope.Covers([]claim.Device{claim.DeviceOf(*device, []int{tile})})[0] {
				entries = append(entries, fmt.Sprintf("%d.%d", mask.IntelCard(routes[i].Mask), tile))
			}
		}
		if routes[i].Mask, routes[i].Tiles = strings.Join(entries, ","), len(entries); entries == nil {
			return false
		}
	}
	if len(routes) > 0 {
		device.Routes = routes
	}
	return len(routes) > 0
}
