package launcher

import (
	"slices"
	"strings"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// planNVIDIA sets CUDA_VISIBLE_DEVICES, which NVIDIA's OpenCL obeys too, as does PoCL's use of CUDA.
func (p *planner) planNVIDIA() error {
	if !p.vendorPresent(pciid.NVIDIA) {
		p.unset("there is no NVIDIA GPU here", mask.CUDA)
		return nil
	}
	unwanted := func(s Sight) bool {
		return (s.Route.Driver == detect.NVIDIA || s.Route.Driver == detect.PoCL && s.Route.Mask == "cuda") && !p.uses(s.Position, detect.NVIDIA)
	}
	var wanted []Sight
	for _, choice := range p.used {
		if p.uses(choice.Position, detect.NVIDIA) { // its first route is the one that knows its entry
			wanted = append(wanted, Sight{Position: choice.Position, Route: p.devices[choice.Position].Routes[0]})
		}
	}
	if len(wanted) == 0 {
		p.set(mask.CUDA, mask.Nothing, "hides every NVIDIA GPU")
		p.hide(unwanted)
		return nil
	}
	alone := slices.IndexFunc(wanted, func(s Sight) bool { return s.Route.Alone })
	if alone >= 0 && len(wanted) > 1 {
		return hint.Errorf("%s matches %d devices, but with MIG in use CUDA shows %s only by itself",
			p.profile.Title(), len(wanted), p.label(wanted[alone].Position)).Hintf("add --count 1, or --per-rank to give each rank one")
	}
	if alone < 0 && !p.shows(unwanted) || slices.ContainsFunc(wanted, func(s Sight) bool { return s.Route.Mask == "" }) {
		return nil
	}
	slices.SortFunc(wanted, func(a, b Sight) int { return a.Route.Index - b.Route.Index })
	entries := make([]string, len(wanted))
	for i, s := range wanted {
		entries[i] = s.Route.Mask
	}
	if !p.inherited.Has(mask.CUDA) {
		p.set(mask.CUDAOrder, "PCI_BUS_ID", "numbers NVIDIA's GPUs as nvidia-smi does")
	}
	p.set(mask.CUDA, strings.Join(entries, ","), "leaves the chosen NVIDIA GPUs, in CUDA and OpenCL")
	p.hide(unwanted)
	return nil
}
