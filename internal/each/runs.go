// Package each runs a command once on each device of a profile. Every run is a whole `accel run` in a child, so that
// the two commands cannot differ.
package each

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/origin"
	"github.com/accel/accel/internal/plan"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

// Run is one device, and perhaps one of its backends.
type Run struct {
	// Device is a label.
	Device string
	// Backend is "" where SYCL has none for the device.
	Backend hardware.API
	Only    launcher.Only
}

// Runs lists the runs for the devices that were chosen, in the user's order.
func Runs(from origin.Origin, launch launcher.Launch) (runs []Run) {
	selection := launch.Selection
	labels := selection.Inventory.Labels()
	for _, choice := range profiles.InUsersOrder(selection.Kept) {
		for _, backend := range backendsOf(choice, plan.Request{Origin: from, Selection: selection, Target: launch.Target}) {
			only := launcher.Only{Profile: len(launch.PassedOver), Device: choice.Device.ID}
			if selection.Profile.AllBackends() {
				only.Backend = backend
			}
			runs = append(runs, Run{labels[choice.Device.ID], backend, only})
		}
	}
	return runs
}

// backendsOf lists the one backend that a device would get, or "". Under "all" it lists each that the program can use.
func backendsOf(choice profiles.Choice, request plan.Request) (backends []hardware.API) {
	add := func(api hardware.API) {
		if !slices.Contains(backends, api) {
			backends = append(backends, api)
		}
	}
	request.Selection.Kept = []profiles.Choice{choice}
	if planned, err := plan.Make(request); err == nil {
		for _, visible := range planned.Visible {
			if visible.SYCL {
				add(visible.Route.API)
			}
		}
	}
	if request.Selection.Profile.AllBackends() && (request.Target.SYCL == "" || len(backends) == 0) {
		for _, route := range choice.Routes {
			add(route.API)
		}
	}
	if len(backends) == 0 {
		return []hardware.API{""}
	}
	return backends
}

// Key writes what a run is narrowed to as one word, for the child's command line.
func (r Run) Key() string {
	device := r.Only.Device
	return url.Values{
		"profile": {strconv.Itoa(r.Only.Profile)}, "backend": {string(r.Only.Backend)},
		"card": {device.Card}, "part": {device.Part}, "twin": {strconv.Itoa(device.Twin)},
	}.Encode()
}

// ParseKey reads what Key wrote. A damaged key names no device.
func ParseKey(key string) *launcher.Only {
	values, _ := url.ParseQuery(key)
	only := &launcher.Only{Backend: hardware.API(values.Get("backend"))}
	only.Device = hardware.ID{Card: values.Get("card"), Part: values.Get("part")}
	only.Profile, _ = strconv.Atoi(values.Get("profile"))
	only.Device.Twin, _ = strconv.Atoi(values.Get("twin"))
	return only
}
