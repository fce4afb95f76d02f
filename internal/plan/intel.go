package plan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
	"github.com/accel/accel/profiles"
)

// maskIntel sets ZE_AFFINITY_MASK, which Intel's GPU driver obeys in Level Zero and in OpenCL.
func (c control) maskIntel() error {
	c.unset("it would override "+mask.Intel, mask.IntelOverrides(mask.Intel)...)
	if !c.vendorPresent(pciid.Intel) {
		c.unset("there is no Intel GPU here", mask.Intel)
		return nil
	}
	var leads []VisibleRoute
	var tiled bool
	for _, choice := range c.used {
		if route, found := c.leadingRoute(choice); found {
			leads, tiled = append(leads, VisibleRoute{Device: choice.Device, Route: route}), tiled || len(choice.Tiles) > 0
			tiled = tiled || strings.Contains(route.Mask, ".") && !strings.Contains(c.env.Get(mask.Intel), route.Mask) // as inside a claim
		}
	}
	if len(leads) == 0 {
		c.set(mask.Intel, mask.Nothing, "hides every Intel GPU")
		return nil
	}
	c.warnOfSlurmNumbering()
	if c.request.Selection.Inventory.IntelPCIOrder {
		c.set(mask.IntelPCIOrder, "1", "makes Intel's drivers number the GPUs alike")
	}
	allWanted := !c.showsUnused()
	unlearnt := slices.IndexFunc(leads, func(lead VisibleRoute) bool { return lead.Route.Mask == "" })
	switch {
	case unlearnt >= 0 && tiled:
		return hint.Errorf("cannot pick a tile of %s: %s", leads[unlearnt].Device.Label(), c.whyInseparable(leads[unlearnt].Route))
	case unlearnt < 0 && (!allWanted || tiled):
		c.narrowIntel(leads)
	case !mask.IntelRestricts(c.env.Get(mask.Intel)):
		c.unset("as it stands it hides nothing", mask.Intel)
	}
	return nil
}

// leadingRoute is the one whose numbering the mask follows, should a device's two drivers differ.
func (p *planner) leadingRoute(choice profiles.Choice) (lead hardware.Route, found bool) {
	for _, api := range append(p.backends(), hardware.LevelZero, hardware.OpenCL) {
		if route, has := routeOf(choice, api); has && route.Driver == hardware.IntelGPU && (!found || lead.Mask == "" && route.Mask != "") {
			lead, found = route, true
		}
	}
	return lead, found
}

func (c control) narrowIntel(leads []VisibleRoute) {
	slices.SortFunc(leads, func(a, b VisibleRoute) int {
		return cmp.Compare(mask.IntelCard(a.Route.Mask), mask.IntelCard(b.Route.Mask))
	})
	var entries []string
	var cards []int
	for _, lead := range leads {
		card := mask.IntelCard(lead.Route.Mask)
		cards = append(cards, card)
		tiles := c.usedAt[lead.Device.ID].Tiles
		if len(tiles) == 0 {
			entries = append(entries, lead.Route.Mask)
		}
		for _, tile := range tiles {
			entries = append(entries, strconv.Itoa(card)+"."+strconv.Itoa(tile))
		}
	}
	c.set(mask.Intel, strings.Join(slices.Compact(entries), ","), "leaves the chosen Intel GPUs, in Level Zero and OpenCL")

	// A route with no known entry is hidden only if each entry is known to show some other device.
	accounted := map[string]int{}
	for _, s := range c.Visible {
		if s.Route.Driver == hardware.IntelGPU && slices.Contains(cards, mask.IntelCard(s.Route.Mask)) {
			accounted[driverKey(s.Route)]++
		}
	}
	c.hide(func(s VisibleRoute) bool {
		if s.Route.Driver == hardware.PoCL {
			return c.unused(s)
		}
		return !slices.Contains(cards, mask.IntelCard(s.Route.Mask)) && (s.Route.Mask != "" || accounted[driverKey(s.Route)] >= len(cards))
	})
	c.dropDisagreeingRoutes(leads)
}

// dropDisagreeingRoutes gives up a second route that the mask would point at another device, or at none.
func (p *planner) dropDisagreeingRoutes(leads []VisibleRoute) {
	leading, leaking := map[string]bool{}, map[string]bool{}
	for _, lead := range leads {
		leading[driverKey(lead.Route)] = true
	}
	for _, s := range p.Visible {
		if !p.chosen(s.Device.ID) {
			leaking[driverKey(s.Route)] = true
		}
	}
	for i := range p.used {
		choice := &p.used[i]
		choice.Routes = slices.DeleteFunc(choice.Routes, func(route hardware.Route) bool {
			if route.Driver != hardware.IntelGPU {
				return false
			}
			dropped := leaking[driverKey(route)] && !leading[driverKey(route)] || !p.shows(func(s VisibleRoute) bool {
				return s.Device.ID == choice.Device.ID && s.Route.API == route.API && s.Route.Library == route.Library
			})
			if dropped {
				p.warnf("%s is not available through %s: %s numbers the GPUs unlike Intel's other driver",
					choice.Device.Label(), route.API, filepath.Base(route.Library))
			}
			return dropped
		})
	}
}

func driverKey(route hardware.Route) string { return string(route.API) + route.Library }

func (p *planner) warnOfSlurmNumbering() {
	if p.request.Selection.Inventory.IntelCountsUnlikeSlurm && p.inherited.Has("SLURM_JOB_ID") {
		p.warnf("Intel's driver reads %s=%s as other devices than Slurm meant; export %s=COMPOSITE and %s=1 to count as Slurm does",
			mask.Intel, p.inherited.Get(mask.Intel), mask.IntelHierarchy, mask.IntelPCIOrder)
	}
}
