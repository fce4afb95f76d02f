package plan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/variables"
)

// steerVulkan lists the chosen devices' drivers. Where one shows more, it adds the way that the loader has confirmed.
func (c control) steerVulkan() error {
	g, verdict := c.graphics, c.request.vulkan
	if !g.steersVulkan {
		if mode, _ := c.profile.GraphicsMode(); mode != "off" && c.unheldInVulkan() != "" {
			c.set(variables.GGMLDevices, "", "keeps llama.cpp and ollama from the GPUs that Vulkan still shows")
		}
		return nil
	}
	splits := len(g.surplus(g.vulkan)) > 0
	if splits && verdict.edits == nil {
		verdict.edits = g.ordering()
	}
	for _, edit := range g.vulkanEdits(verdict.edits) {
		c.edit(edit)
	}
	c.hide(func(s VisibleRoute) bool {
		return !slices.ContainsFunc(g.vulkan, sameDriver(s.Route)) || verdict.exact && !slices.ContainsFunc(g.vulkan, sameEntry(s.Route))
	})
	if !splits || verdict.exact {
		return nil
	}
	if verdict.listed {
		c.set(variables.GGMLDevices, verdict.places, "holds llama.cpp and ollama to the chosen GPUs, among all that Vulkan shows")
	}
	if uuid := g.vulkan[0].Route.UUID; len(g.vulkan) == 1 && uuid != "" {
		c.set("DXVK_FILTER_DEVICE_UUID", strings.ReplaceAll(uuid, "-", ""), "holds DXVK to the chosen GPU")
	}
	return nil
}

// vulkanEdits completes a way's edits with those that every way shares.
func (g graphics) vulkanEdits(way []environ.Edit) []environ.Edit {
	files := g.manifests(g.vulkan)
	edits := append([]environ.Edit{
		{Name: variables.VulkanDrivers, Value: files, Reason: "loads only the chosen devices' Vulkan drivers"},
		{Name: variables.VulkanDriversOld, Value: files, Reason: "says the same to older loaders"},
	}, way...)
	if dirs := withoutSettings(g.env.Get(configDirs)); dirs != g.env.Get(configDirs) && !environ.Touches(edits, configDirs) {
		edits = append(edits, environ.Edit{Name: configDirs, Value: dirs, Unset: dirs == "", Reason: "leaves out an earlier accel's loader settings"})
	}
	// Mesa's layer reads DRI_PRIME too. With no GPU to choose among it can do no harm, and a window may depend on it.
	prime, inherited := g.env.Lookup(variables.Prime)
	harmless := g.display && len(way) == 0 && !strings.HasSuffix(prime, "!")
	if inherited && !harmless && !g.steersGL && !environ.Touches(edits, variables.Prime) {
		tag := ""
		if g.display && len(g.vulkan) > 0 {
			tag = g.primeTag(g.vulkan[0])
		}
		edits = append(edits, environ.Edit{Name: variables.Prime, Value: tag, Unset: tag == "", Reason: "it would contradict the plan in Vulkan"})
	}
	setsPrime := slices.ContainsFunc(slices.Concat(edits, g.openGLEdits()), func(e environ.Edit) bool { return e.Name == variables.Prime && !e.Unset })
	if setsPrime && len(g.vulkan) > 0 && !environ.Touches(way, variables.Prime) && !environ.Touches(way, mesaSelect) {
		edits = append(edits, environ.Edit{Name: mesaSelect, Value: model(g.vulkan[0]), Reason: "overrules DRI_PRIME, which Mesa's layer 22 misreads"})
	}
	return g.replacing(variables.Vulkan, edits)
}

func (p *planner) unheldInVulkan() string {
	g := p.graphics
	shown := p.unchosenIn(hardware.Vulkan)
	for _, driver := range p.request.Selection.Inventory.Drivers {
		if !g.steersVulkan && driver.API == hardware.Vulkan && driver.Skipped {
			shown = append(shown, "the devices of "+filepath.Base(driver.Files[0]))
		}
	}
	why := cmp.Or(p.request.vulkan.trouble, "its loader was not asked")
	switch {
	case len(shown) == 0 && !g.steersVulkan && slices.ContainsFunc(p.request.Selection.Inventory.Problems, isVulkans):
		return "Vulkan may show more than was chosen: a driver of it has failed, and no chosen device has it"
	case len(shown) == 0:
		return ""
	case !g.steersVulkan && len(g.vulkan) > 0:
		why = "with a display, it is not left to software alone"
	case !g.steersVulkan:
		why = "no chosen device has it, so it is left alone"
	case len(g.surplus(g.vulkan)) == 0 || p.request.vulkan.exact:
		why = "it knows only whole cards"
	}
	return "Vulkan still shows " + strings.Join(shown, ", ") + ": " + why
}

func isVulkans(problem hardware.Problem) bool { return problem.API == hardware.Vulkan }
