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

// vulkanTrial is what came of trying the filters: the sets of variables that hide some of one driver's devices.
type vulkanTrial struct {
	filter []environ.Edit
	// exact means that the loader shows the chosen devices and no others.
	exact      bool
	whyInexact string
	// indices lists the chosen GPUs' indices among all that the loader shows, if listed is set.
	indices string
	listed  bool
}

// ConfirmVulkan must come before Make if some of one Vulkan driver's devices are to be hidden. Loaders silently ignore
// a filter that they do not know, so each is tried with ask, which lists what the command's loader shows.
func ConfirmVulkan(request Request, ask func(env, libraryDirs []string) detect.Observation) Request {
	g := newGraphics(request, request.Origin.EnvFor(request.Selection.Profile))
	request.vulkan = vulkanTrial{}
	surplus := g.surplus(g.vulkan)
	if !g.steersVulkan || len(surplus) == 0 {
		return request
	}
	try := func(filter []environ.Edit) detect.Observation {
		return ask(g.env.Apply(slices.Concat(g.openGLEdits(), g.vulkanEdits(filter))...), request.Target.LibraryDirs)
	}
	for _, makeFilter := range []func([]VisibleRoute) []environ.Edit{g.byModel, g.bySettings, g.byAddress} {
		filter := makeFilter(surplus)
		if filter == nil {
			continue
		}
		seen := try(filter)
		found := len(g.indicesIn(seen, surplus, hardware.CPU, hardware.GPU))
		if seen.Failure == "" && len(seen.Devices) == found && found == g.entries() {
			request.vulkan = vulkanTrial{filter: filter, exact: true}
			return request
		}
	}
	seen := try(g.ordering())
	request.vulkan = vulkanTrial{
		filter:     g.ordering(),
		whyInexact: seen.Library + " " + cmp.Or(seen.Failure, "has no way to hide that"),
		indices:    strings.Join(g.indicesIn(seen, surplus, hardware.GPU), ","),
		listed:     seen.Failure == "",
	}
	return request
}

// entries counts the devices that the loader is to list.
func (g graphics) entries() (count int) {
	for i, visible := range g.vulkan {
		if !slices.ContainsFunc(g.vulkan[:i], sameEntry(visible.Route)) {
			count++
		}
	}
	return count
}

// indicesIn lists the indices at which the loader has the chosen devices of some types. It leaves out one that cannot
// be told from an unchosen one.
func (g graphics) indicesIn(seen detect.Observation, surplus []VisibleRoute, types ...hardware.Type) []string {
	var indices []string
	for _, visible := range g.vulkan {
		for i, device := range seen.Devices {
			is := func(s VisibleRoute) bool {
				address := s.Device.PCI
				elsewhere := device.PCI != address && device.PCI != "" && address != ""
				return device.Name == s.Route.Name && device.UUID == s.Route.UUID && !elsewhere
			}
			certain := is(visible) && !slices.ContainsFunc(surplus, is)
			index := strconv.Itoa(i)
			if certain && slices.Contains(types, device.Type) && !slices.Contains(indices, index) {
				indices = append(indices, index)
			}
		}
	}
	return indices
}

func model(visible VisibleRoute) string {
	return fmt.Sprintf("%04x:%04x", visible.Route.VendorID, visible.Route.DeviceID)
}

func hasModelOf(visible VisibleRoute) func(VisibleRoute) bool {
	return func(other VisibleRoute) bool {
		return other.Route.VendorID == visible.Route.VendorID && other.Route.DeviceID == visible.Route.DeviceID
	}
}

// ordering puts a chosen device first and hides nothing. It is not tried among identical cards, where it could be
// the wrong one.
func (g graphics) ordering() []environ.Edit {
	surplus := g.surplus(g.vulkan)
	for _, visible := range g.vulkan {
		if !slices.ContainsFunc(surplus, hasModelOf(visible)) && visible.Device.Type != hardware.CPU {
			return []environ.Edit{
				setting("VK_LOADER_DEVICE_SELECT", model(visible), "has the loader put a chosen device first"),
				setting(mesaSelect, model(visible), "has Mesa's layer put it first"),
			}
		}
	}
	return []environ.Edit{}
}

// byModel uses the filters of new loaders and, for one device, Mesa's layer too.
func (g graphics) byModel(surplus []VisibleRoute) []environ.Edit {
	var vendorIDs, deviceIDs []string
	for _, visible := range g.vulkan {
		if slices.ContainsFunc(surplus, hasModelOf(visible)) {
			return nil
		}
		vendorIDs = append(vendorIDs, fmt.Sprintf("%#x", visible.Route.VendorID))
		deviceIDs = append(deviceIDs, fmt.Sprintf("%#x", visible.Route.DeviceID))
	}
	list := func(ids []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(ids))), ",")
	}
	edits := append(g.ordering(),
		setting("VK_LOADER_VENDOR_ID_FILTER", list(vendorIDs), "has a new loader show only these vendors"),
		setting("VK_LOADER_DEVICE_ID_FILTER", list(deviceIDs), "has a new loader show only these models"))
	if g.entries() == 1 {
		edits = append(edits, setting(mesaForce, "1", "has Mesa's layer show that device alone"))
	}
	return edits
}

// byAddress is for one of several identical cards under an old loader.
func (g graphics) byAddress([]VisibleRoute) []environ.Edit {
	if g.entries() != 1 || primeTag(g.vulkan[0].Device) == "" {
		return nil
	}
	return []environ.Edit{
		setting(variables.Prime, primeTag(g.vulkan[0].Device), "names the chosen card to Mesa's layer"),
		setting(mesaForce, "1", "has Mesa's layer show that device alone"),
	}
}
