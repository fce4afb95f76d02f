package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/pciid"
	"github.com/accel/accel/internal/variables"
)

// steerOpenGL lists the chosen devices' EGL vendors, and makes the first of those devices the default. Nothing hides one of
// a vendor's devices, or a vendor from GLX.
func (c control) steerOpenGL() error {
	for _, edit := range c.graphics.openGLEdits() {
		c.edit(edit)
	}
	c.hide(func(s VisibleRoute) bool {
		return c.graphics.steersGL && !slices.ContainsFunc(c.graphics.egl, sameDriver(s.Route))
	})
	return nil
}

func (g graphics) openGLEdits() []environ.Edit {
	if !g.steersGL {
		return nil
	}
	edits := []environ.Edit{{Name: variables.EGLVendors, Value: g.manifests(g.egl), Reason: "loads only the chosen devices' EGL vendors"}}
	if len(g.egl) == 0 {
		return g.replacing(variables.OpenGL, edits)
	}
	set := func(name, value, reason string) {
		edits = append(edits, environ.Edit{Name: name, Value: value, Reason: reason})
	}
	const glxVendor = "__GLX_VENDOR_LIBRARY_NAME"
	switch lead := g.egl[0]; {
	case lead.Device.Type == hardware.CPU:
		set(glxVendor, "mesa", "has GLX use Mesa")
		set("LIBGL_ALWAYS_SOFTWARE", "1", "has Mesa draw on the CPU")
	case !isNVIDIAs(lead):
		set(glxVendor, "mesa", "has GLX use Mesa")
		if tag := g.primeTag(lead); tag != "" {
			set(variables.Prime, tag, "makes the chosen GPU Mesa's default")
		}
	case g.strict: // not otherwise, since the program may start an X server that NVIDIA's GLX cannot draw on
		set(glxVendor, "nvidia", "has GLX use NVIDIA's driver")
		if g.display {
			set("__NV_PRIME_RENDER_OFFLOAD", "1", "has it draw for a display that another GPU drives")
		}
	}
	// Programs without a window take a place in EGL's list. The user's own stands while it is that of a chosen device.
	needed := slices.ContainsFunc(g.surplus(g.egl), func(s VisibleRoute) bool { return s.Device.Type != hardware.CPU })
	for _, name := range []string{"MUJOCO_EGL_DEVICE_ID", "EGL_DEVICE_ID", "EGL_VISIBLE_DEVICES"} {
		own := slices.ContainsFunc(g.egl, func(s VisibleRoute) bool {
			return sameDriver(g.egl[0].Route)(s) && strconv.Itoa(s.Route.Index) == g.env.Get(name)
		})
		if own {
			set(name, g.env.Get(name), "it names a chosen device")
		} else if needed {
			set(name, strconv.Itoa(g.egl[0].Route.Index), "is the chosen device's place in EGL's list")
		}
	}
	return g.replacing(variables.OpenGL, edits)
}

func isNVIDIAs(sight VisibleRoute) bool {
	return sight.Route.Driver != hardware.MesaGL && sight.Route.VendorID == pciid.NVIDIA && sight.Route.UUID != "" ||
		sight.Route.Driver == hardware.NVIDIAGraphics
}

// unheldInOpenGL says why the default device may not be a chosen one, or is "".
func (p *planner) unheldInOpenGL() string {
	g := p.graphics
	var others []string
	for _, device := range p.devices {
		if _, draws := device.Route(hardware.EGL); draws && !p.chosen(device.ID) {
			others = append(others, device.Label())
		}
	}
	switch {
	case len(others) == 0:
	case !g.steersGL && g.display:
		return "OpenGL may use " + strings.Join(others, ", ") + ": with a display, it is left alone"
	case len(g.egl) == 0 && (g.display || !g.steersGL):
		return "OpenGL may use " + strings.Join(others, ", ") + ": no chosen device can serve it"
	case len(g.egl) > 0 && isNVIDIAs(g.egl[0]):
		for _, s := range p.Visible {
			if sameDriver(g.egl[0].Route)(s) && s.Route.Index == 0 && !p.chosen(s.Device.ID) {
				return "OpenGL defaults to " + s.Device.Label() + ": no variable moves NVIDIA's default among its cards"
			}
		}
	}
	return ""
}
