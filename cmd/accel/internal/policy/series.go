package policy

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/accel/accel/cmd/accel/internal/ui"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

// Run is one device, and perhaps one of its backends, of those that `each` goes through.
type Run struct {
	Device, Backend string
	// Key finds it again, in a process whose inventory may differ.
	Key string
}

// Series lists the runs for the first profile of the chain that has devices. Each is planned by itself, since devices
// that cannot be had together may well be had alone.
func (h *Host) Series(order Order) (runs []Run, warnings []string, err error) {
	r := &Resolution{Host: h, order: order, series: true}
	if err := r.resolve(); err != nil {
		return nil, nil, err
	}
	labels := ui.DeviceLabels(r.Inventory.Devices)
	slices.SortStableFunc(r.Selection.Chosen, func(a, b profiles.Choice) int { return a.Place - b.Place })
	for _, choice := range r.Selection.Chosen {
		for _, backend := range r.backendsOf(choice) {
			key := url.Values{"profile": {strconv.Itoa(len(r.passedOver))}, "device": {identity(r.Inventory, choice.Position)}}
			if r.Selection.Profile.AllBackends {
				key.Set("backend", backend)
			}
			runs = append(runs, Run{labels[choice.Position], backend, key.Encode()})
		}
	}
	return runs, r.fallbackWarning(), nil
}

// backendsOf lists the one that the device would get, or "", or under "all" each that the program can use.
func (r *Resolution) backendsOf(choice profiles.Choice) (backends []string) {
	alone := r.Request
	alone.Origin = alone.Origin.Sealed(nil) // a profile that seals can be planned for nothing else
	alone.Selection.Chosen = []profiles.Choice{choice}
	if plan, err := launcher.NewPlan(alone); err == nil {
		for _, sight := range plan.Visible {
			if sight.SYCL {
				backends = appendNew(backends, string(sight.Route.API))
			}
		}
	}
	if r.Selection.Profile.AllBackends && (r.Target.SYCL == "" || len(backends) == 0) {
		for _, route := range choice.Routes {
			backends = appendNew(backends, string(route.API))
		}
	}
	if len(backends) == 0 {
		return []string{""}
	}
	return backends
}

// identity tells a device from the others in one environment, whichever drivers were asked.
func identity(inventory *hardware.Inventory, position int) string {
	describe := func(device hardware.Device) string { return device.PCI + " " + device.Part + " " + device.Name }
	own, twinsBefore := describe(inventory.Devices[position]), 0
	for _, device := range inventory.Devices[:position] {
		if describe(device) == own {
			twinsBefore++
		}
	}
	return own + " " + strconv.Itoa(twinsBefore)
}

// only is the chain of one run: the profile that the series took, with no fallback.
func only(chain []profiles.Profile, key string) []profiles.Profile {
	values, _ := url.ParseQuery(key)
	place, _ := strconv.Atoi(values.Get("profile"))
	return chain[max(0, min(place, len(chain)-1)):][:1]
}

// keepOnly narrows a selection to the device and the backend of one run.
func keepOnly(selection profiles.Selection, inventory *hardware.Inventory, key string) profiles.Selection {
	values, _ := url.ParseQuery(key)
	if backend := values.Get("backend"); backend != "" {
		selection.Profile.Backends, selection.Profile.AllBackends = []hardware.API{hardware.API(backend)}, false
	}
	return keep(selection, "matches, but has a run of its own", func(choice profiles.Choice) bool {
		return identity(inventory, choice.Position) == values.Get("device")
	})
}

// keep drops the other choices, for a reason.
func keep(selection profiles.Selection, reason string, kept func(profiles.Choice) bool) profiles.Selection {
	selection.Chosen = slices.DeleteFunc(slices.Clone(selection.Chosen), func(choice profiles.Choice) bool {
		if !kept(choice) {
			selection.Reasons[choice.Position] = reason
		}
		return !kept(choice)
	})
	selection.Matching = len(selection.Chosen)
	return selection
}
