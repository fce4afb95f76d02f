package plan

import (
	"slices"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/profiles"
)

// backends lists the SYCL backends by preference.
func (p *planner) backends() []hardware.API {
	if len(p.profile.Backends()) > 0 {
		return slices.Clone(p.profile.Backends())
	}
	return []hardware.API{hardware.LevelZero, hardware.CUDA, hardware.HIP, hardware.OpenCL}
}

// chooseBackends gives devices of one vendor and type the same backend where it can, because the
// variables cannot tell them apart and would otherwise list some twice.
func (p *planner) chooseBackends() ([]syclClass, error) {
	type kind struct {
		vendorID   uint32
		deviceType hardware.Type
	}
	lacking := map[kind][]hardware.API{}
	offers, backends := make([][]*hardware.Route, len(p.used)), p.backends()
	for i, choice := range p.used {
		device := choice.Device
		for _, backend := range backends {
			if route := p.syclRoute(choice, p.request.Selection.Kept[i], backend); route != nil {
				offers[i] = append(offers[i], route)
			} else if own := (kind{device.VendorID, device.Type}); !slices.Contains(lacking[own], backend) {
				lacking[own] = append(lacking[own], backend)
			}
		}
		if len(offers[i]) == 0 && len(choice.Routes) > 0 && p.request.Target.SYCL != "" {
			return nil, p.errUnreachableBySYCL(choice)
		}
	}
	var classes []syclClass
	for i, routes := range offers {
		device := p.used[i].Device
		if !p.profile.AllBackends() && len(routes) > 0 {
			shared := slices.IndexFunc(routes, func(route *hardware.Route) bool {
				return !slices.Contains(lacking[kind{device.VendorID, device.Type}], route.API)
			})
			routes = routes[max(0, shared):][:1]
		}
		for _, route := range routes {
			p.warnIfUnfitForSYCL(*route)
			if class := p.classOf(device, *route); !slices.Contains(classes, class) {
				classes = append(classes, class)
			}
		}
	}
	return classes, nil
}

// syclRoute is nil for a backend that SYCL cannot use, or that is in use only because PoCL runs on it and the
// profile did not match.
func (p *planner) syclRoute(choice, matched profiles.Choice, backend hardware.API) *hardware.Route {
	for i := range choice.Routes {
		route := &choice.Routes[i]
		if route.API == backend && p.servesSYCL(*route, choice.Device) && slices.Contains(matched.Routes, *route) {
			return route
		}
	}
	return nil
}

func (p *planner) servesSYCL(route hardware.Route, device hardware.Device) bool {
	switch route.API {
	case hardware.OpenCL:
		return !route.BannedByDPCPP() && (device.Type != hardware.Accelerator || !p.request.Target.BansAccelerators())
	case hardware.LevelZero:
		return device.Type == hardware.GPU
	case hardware.CUDA, hardware.HIP:
		return p.request.Target.SYCL == "" || slices.Contains(p.request.Target.Adapters, route.API)
	default:
		return false
	}
}

func (p *planner) errUnreachableBySYCL(choice profiles.Choice) error {
	target := p.request.Target
	refusal := hint.Errorf("%s links %s, which cannot reach %s", target.Name, target.SYCL, choice.Device.Label())
	for _, route := range choice.Routes {
		switch {
		case (route.API == hardware.CUDA || route.API == hardware.HIP) && !slices.Contains(target.Adapters, route.API):
			refusal = refusal.Hintf("this DPC++ has no %s adapter: "+
				"install its oneAPI plugin for these GPUs, or choose another profile", route.API)
		case route.BannedByDPCPP():
			refusal = refusal.Hintf("DPC++ does not use the OpenCL platform %q", route.Platform)
		case route.API == hardware.OpenCL && target.BansAccelerators():
			refusal = refusal.Hintf("from 2026 on, DPC++ does not use OpenCL's accelerators")
		}
	}
	return refusal
}

func (p *planner) warnIfUnfitForSYCL(route hardware.Route) {
	if target := p.request.Target; target.SYCL != "" && route.API == hardware.OpenCL && !route.SPIRV {
		advice := "its kernels will not build"
		if route.Driver == hardware.PoCL {
			advice += "; install a PoCL that has it, such as conda-forge's, and add that to icd_paths"
		}
		p.warnf("%s is a SYCL program, and %s (%s) has no SPIR-V: %s", target.Name, route.Library, route.Driver, advice)
	}
}
