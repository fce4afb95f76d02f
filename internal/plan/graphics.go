package plan

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/variables"
	"github.com/accel/accel/profiles"
)

// graphics is what a selection comes to in Vulkan and OpenGL, whose routes follow the chosen devices.
type graphics struct {
	request Request
	env     environ.List
	strict  bool
	display bool
	// vulkan and egl hold the routes to use. An API that is not steered is left alone.
	vulkan, egl            []VisibleRoute
	steersVulkan, steersGL bool
}

func newGraphics(request Request, env environ.List) graphics {
	mode, _ := request.Selection.Profile.GraphicsMode()
	g := graphics{request: request, env: env, strict: mode == "strict", display: env.Get("DISPLAY")+env.Get("WAYLAND_DISPLAY") != ""}
	if mode == "off" {
		return g
	}
	byPlace := func(a, b profiles.Choice) int { return a.Order - b.Order }
	for _, choice := range slices.SortedStableFunc(slices.Values(request.Selection.Kept), byPlace) {
		device := choice.Device
		isPart := len(choice.Tiles) > 0 || device.Part != "" && !g.hasWholeCard(device)
		for _, route := range device.Routes {
			switch sight := (VisibleRoute{Device: choice.Device, Route: route}); {
			case !route.API.IsGraphics() || route.Replaced || g.strict && isPart:
			case route.API == hardware.Vulkan:
				g.vulkan = append(g.vulkan, sight)
				// With a window to draw, software is no stand-in for the GPU that the program had.
				g.steersVulkan = g.steersVulkan || device.Type != hardware.CPU || !g.display
			default:
				g.egl = append(g.egl, sight)
			}
		}
	}
	g.steersVulkan, g.steersGL = g.steersVulkan || g.strict, len(g.egl) > 0 && !g.display || g.strict
	return g
}

func (g graphics) chosen(id hardware.ID) bool {
	return g.request.Selection.Has(id)
}

// hasWholeCard reports whether each part of a card is chosen. Graphics drivers know only the card.
func (g graphics) hasWholeCard(part hardware.Device) bool {
	for _, device := range g.request.Selection.Inventory.Devices {
		if device.PCI == part.PCI && !g.chosen(device.ID) {
			return false
		}
	}
	return true
}

func sameDriver(a hardware.Route) func(VisibleRoute) bool {
	return func(b VisibleRoute) bool { return a.API == b.Route.API && a.Library == b.Route.Library }
}

// sameEntry tells the sights of one entry in a driver's list. A card that is listed in parts has several.
func sameEntry(a hardware.Route) func(VisibleRoute) bool {
	return func(b VisibleRoute) bool { return sameDriver(a)(b) && a.Index == b.Route.Index }
}

// surplus lists what the drivers of some sights show besides.
func (g graphics) surplus(wanted []VisibleRoute) (sights []VisibleRoute) {
	for _, device := range g.request.Selection.Inventory.Devices {
		for _, route := range device.Routes {
			if route.API.IsGraphics() && slices.ContainsFunc(wanted, sameDriver(route)) && !slices.ContainsFunc(wanted, sameEntry(route)) {
				sights = append(sights, VisibleRoute{Device: device, Route: route})
			}
		}
	}
	return sights
}

// manifests lists the originals, since a relative library path counts from where a manifest is named.
func (g graphics) manifests(sights []VisibleRoute) string {
	var files []string
	for _, sight := range sights {
		for _, driver := range g.request.Selection.Inventory.Drivers {
			if driver.API == sight.Route.API && driver.Library == sight.Route.Library && !slices.Contains(files, driver.Files[0]) {
				files = append(files, driver.Files...)
			}
		}
	}
	return cmp.Or(strings.Join(files, ":"), os.DevNull)
}

// replacing removes the inherited selectors of a role, but for those that the edits set.
func (g graphics) replacing(role variables.Role, edits []environ.Edit) []environ.Edit {
	for _, variable := range variables.All() {
		if name := variable.Name; variable.Is(role) && g.env.Has(name) && !environ.Touches(edits, name) {
			edits = append(edits, environ.Edit{Name: name, Unset: true, Reason: "it would contradict the plan"})
		}
	}
	return edits
}

// primeTag names a card to Mesa, or is "".
func (g graphics) primeTag(sight VisibleRoute) string {
	if address := sight.Device.PCI; address != "" {
		return "pci-" + strings.NewReplacer(":", "_", ".", "_").Replace(address)
	}
	return ""
}

// judgeGraphics is the leak check for Vulkan and OpenGL. Only strict refuses.
func (p *planner) judgeGraphics() error {
	g := p.graphics
	mode, _ := p.profile.GraphicsMode()
	vulkan, openGL := p.unheldInVulkan(), p.unheldInOpenGL()
	if !g.steersVulkan || vulkan != "" {
		p.Unrestricted = append(p.Unrestricted, "Vulkan")
	}
	if !g.steersGL || openGL != "" {
		p.Unrestricted = append(p.Unrestricted, "OpenGL")
	}
	switch {
	case mode == "off":
		return nil
	case g.strict && vulkan != "":
		return hint.Errorf("%s", vulkan).Hintf("choose all of that driver's devices, use a Vulkan loader from 1.4.328 on, or add --seal")
	case g.strict && openGL != "":
		return hint.Errorf("%s", openGL).Hintf("choose that device too, add --seal, or use --graphics auto")
	}
	p.Caveats = slices.DeleteFunc([]string{vulkan, openGL}, func(note string) bool { return note == "" })
	concerned := p.request.Target.LinksVulkan
	if vulkan != "" && concerned {
		p.warnf("%s; --graphics strict would hide that or refuse", vulkan)
	}
	for _, problem := range p.request.Selection.Inventory.Problems {
		if problem.API.IsGraphics() {
			p.Caveats = append(p.Caveats, problem.Source+" "+problem.Cause)
		}
	}
	return nil
}

// unchosenIn names the unchosen devices that an API still shows.
func (p *planner) unchosenIn(api hardware.API) (labels []string) {
	for _, s := range p.Visible {
		if s.Route.API == api && !p.chosen(s.Device.ID) && !slices.Contains(labels, s.Device.Label()) {
			labels = append(labels, s.Device.Label())
		}
	}
	return labels
}
