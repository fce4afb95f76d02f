package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/variables"
)

const (
	mesaSelect = "MESA_VK_DEVICE_SELECT"
	mesaForce  = "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE"
)

// vulkanVerdict is what came of trying the ways to split a driver's devices.
type vulkanVerdict struct {
	edits []environ.Edit
	// exact means that the loader shows the chosen devices and no others. Otherwise trouble says why not.
	exact   bool
	trouble string
	// places lists where the chosen GPUs stand among all that it shows, if it has listed them.
	places string
	listed bool
}

// ConfirmVulkan must come before Make if one Vulkan driver's devices are to be split. Loaders pass over a way that
// they do not know without a word, so each is put to ask, which lists what the command's loader shows in an environment.
func ConfirmVulkan(request Request, ask func(env, libraryDirs []string) detect.Observation) Request {
	g := newGraphics(request, request.Origin.EnvFor(request.Selection.Profile))
	request.vulkan = vulkanVerdict{}
	surplus := g.surplus(g.vulkan)
	if !g.steersVulkan || len(surplus) == 0 {
		return request
	}
	try := func(way []environ.Edit) detect.Observation {
		return ask(g.env.Apply(slices.Concat(g.openGLEdits(), g.vulkanEdits(way))...), request.Target.LibraryDirs)
	}
	for _, way := range []func([]VisibleRoute) []environ.Edit{g.byModel, g.bySettings, g.byAddress} {
		edits := way(surplus)
		if edits == nil {
			continue
		}
		seen := try(edits)
		if seen.Failure == "" && len(seen.Devices) == g.entries() && len(g.places(seen, surplus, hardware.CPU, hardware.GPU)) == g.entries() {
			request.vulkan = vulkanVerdict{edits: edits, exact: true}
			return request
		}
	}
	verdict := vulkanVerdict{edits: g.ordering()}
	seen := try(verdict.edits)
	verdict.trouble = seen.Library + " " + cmp.Or(seen.Failure, "has no way to hide that")
	if seen.Failure == "" {
		verdict.places, verdict.listed = strings.Join(g.places(seen, surplus, hardware.GPU), ","), true
	}
	request.vulkan = verdict
	return request
}

// entries counts the devices that the loader is to list.
func (g graphics) entries() (count int) {
	for i, sight := range g.vulkan {
		if !slices.ContainsFunc(g.vulkan[:i], sameEntry(sight.Route)) {
			count++
		}
	}
	return count
}

// places lists where the loader has the chosen devices of some types. One that cannot be told from an unchosen one is left out.
func (g graphics) places(seen detect.Observation, surplus []VisibleRoute, types ...hardware.Type) (places []string) {
	for _, sight := range g.vulkan {
		for place, device := range seen.Devices {
			is := func(s VisibleRoute) bool {
				address := s.Device.PCI
				elsewhere := device.PCI != address && device.PCI != "" && address != ""
				return device.Name == s.Route.Name && device.UUID == s.Route.UUID && !elsewhere
			}
			text := strconv.Itoa(place)
			if is(sight) && slices.Contains(types, device.Type) && !slices.ContainsFunc(surplus, is) && !slices.Contains(places, text) {
				places = append(places, text)
			}
		}
	}
	return places
}

func model(sight VisibleRoute) string {
	return fmt.Sprintf("%04x:%04x", sight.Route.VendorID, sight.Route.DeviceID)
}

func hasModelOf(sight VisibleRoute) func(VisibleRoute) bool {
	return func(other VisibleRoute) bool {
		return other.Route.VendorID == sight.Route.VendorID && other.Route.DeviceID == sight.Route.DeviceID
	}
}

// ordering puts a chosen device first and hides nothing. Among twins that could be the wrong one, so it is not tried.
func (g graphics) ordering() []environ.Edit {
	surplus := g.surplus(g.vulkan)
	for _, sight := range g.vulkan {
		if !slices.ContainsFunc(surplus, hasModelOf(sight)) && sight.Device.Type != hardware.CPU {
			return []environ.Edit{
				{Name: "VK_LOADER_DEVICE_SELECT", Value: model(sight), Reason: "has the loader put a chosen device first"},
				{Name: mesaSelect, Value: model(sight), Reason: "has Mesa's layer put it first"},
			}
		}
	}
	return []environ.Edit{}
}

// byModel uses the filters of new loaders and, for one device, Mesa's layer too.
func (g graphics) byModel(surplus []VisibleRoute) []environ.Edit {
	var vendorIDs, deviceIDs []string
	for _, sight := range g.vulkan {
		if slices.ContainsFunc(surplus, hasModelOf(sight)) {
			return nil
		}
		vendorIDs = append(vendorIDs, fmt.Sprintf("%#x", sight.Route.VendorID))
		deviceIDs = append(deviceIDs, fmt.Sprintf("%#x", sight.Route.DeviceID))
	}
	list := func(ids []string) string { return strings.Join(slices.Compact(slices.Sorted(slices.Values(ids))), ",") }
	edits := append(g.ordering(),
		environ.Edit{Name: "VK_LOADER_VENDOR_ID_FILTER", Value: list(vendorIDs), Reason: "has a new loader show only these vendors"},
		environ.Edit{Name: "VK_LOADER_DEVICE_ID_FILTER", Value: list(deviceIDs), Reason: "has a new loader show only these models"})
	if g.entries() == 1 {
		edits = append(edits, environ.Edit{Name: mesaForce, Value: "1", Reason: "has Mesa's layer show that device alone"})
	}
	return edits
}

// byAddress is for one of several twins under an old loader.
func (g graphics) byAddress([]VisibleRoute) []environ.Edit {
	if g.entries() != 1 || g.primeTag(g.vulkan[0]) == "" {
		return nil
	}
	return []environ.Edit{
		{Name: variables.Prime, Value: g.primeTag(g.vulkan[0]), Reason: "names the chosen card to Mesa's layer"},
		{Name: mesaForce, Value: "1", Reason: "has Mesa's layer show that device alone"},
	}
}
