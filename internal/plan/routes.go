package plan

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/profiles"
)

// chooseRoutes keeps one of a device's matching routes for each API, so that it is listed once.
func (p *planner) chooseRoutes(choice profiles.Choice) []hardware.Route {
	var routes, openCL []hardware.Route
	for _, route := range choice.Routes {
		if route.API == hardware.OpenCL {
			openCL = append(openCL, route)
		} else if !slices.ContainsFunc(routes, func(kept hardware.Route) bool { return kept.API == route.API }) {
			routes = append(routes, route)
		}
	}
	if len(openCL) == 0 {
		return routes
	}
	best := openCL[0]
	if len(openCL) > 1 {
		syclNeedsIt := p.request.Target.SYCL != "" && !slices.ContainsFunc(routes, func(route hardware.Route) bool {
			return p.servesSYCL(route, choice.Device) && slices.Contains(p.backends(), route.API)
		})
		best = slices.MinFunc(openCL, func(a, b hardware.Route) int {
			return slices.Compare(p.drawbacks(a, syclNeedsIt), p.drawbacks(b, syclNeedsIt))
		})
	}
	device := choice.Device
	under, found := device.Route(hardware.GPUFamily(device.VendorID).API)
	// PoCL reaches a GPU through its vendor's API.
	if found && best.Driver == hardware.PoCL && !slices.Contains(routes, under) {
		routes = append(routes, under)
	}
	return append(routes, best)
}

// drawbacks ranks an OpenCL route, the gravest first. Between equals, the one found first wins.
func (p *planner) drawbacks(route hardware.Route, syclNeedsIt bool) []int {
	count := func(drawback bool) int {
		if drawback {
			return 1
		}
		return 0
	}
	rank := hardware.DriverOf(route.Driver).Rank
	inseparable := route.Mask == "" && rank > 0 &&
		p.shows(func(other VisibleRoute) bool {
			return other.Route.Library == route.Library && !p.chosen(other.Device.ID)
		})
	return []int{
		count(syclNeedsIt && route.BannedByDPCPP()),
		count(inseparable),
		count(!route.USM || !route.SPIRV),
		rank,
		count(!route.SPIRV),
	}
}
