package launcher

import (
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// planAMD sets the three masks of ROCm together, because they stack.
func (p *planner) planAMD() error {
	if !p.vendorPresent(pciid.AMD) {
		p.unset("there is no AMD GPU here", mask.ROCR, mask.HIP, mask.Ordinal)
		return nil
	}
	var wanted []int
	for _, choice := range p.used {
		for _, route := range choice.Routes {
			if route.Driver != detect.ROCm {
				continue
			}
			if route.Mask == "" {
				return nil // with no number to go by, the masks stay, and anything else they show is refused
			}
			number, _ := strconv.Atoi(route.Mask)
			wanted = append(wanted, number)
		}
	}
	slices.Sort(wanted)
	p.maskAMD(slices.Compact(wanted))
	p.hide(func(s Sight) bool { return s.Route.Driver == detect.ROCm && !p.uses(s.Position, detect.ROCm) })
	return nil
}

// maskAMD uses ROCR only where it was inherited, since Ray and verl refuse to start under it.
func (p *planner) maskAMD(wanted []int) {
	if len(wanted) == 0 {
		for _, name := range []string{mask.ROCR, mask.HIP, mask.Ordinal} {
			if name != mask.ROCR || p.inherited.Has(name) {
				p.set(name, mask.Nothing, "hides every AMD GPU")
			}
		}
		return
	}
	numbering := mask.AMD(p.request.Inventory.AMDUUIDs)
	isWanted := func(view []int) bool { return slices.Equal(slices.Sorted(slices.Values(view)), wanted) }
	if isWanted(numbering.HIPView(p.env)) && isWanted(numbering.OpenCLView(p.env)) {
		return
	}
	if !p.inherited.Has(mask.ROCR) {
		inOrder := slices.DeleteFunc(numbering.HIPView(p.inherited), func(number int) bool { return !slices.Contains(wanted, number) })
		p.set(mask.HIP, mask.List(inOrder), "leaves the chosen AMD GPUs in HIP, whatever "+mask.CUDA+" says")
		p.set(mask.Ordinal, mask.List(inOrder), "leaves the chosen AMD GPUs in OpenCL")
		return
	}
	entries := mask.Entries(p.inherited.Get(mask.ROCR))
	var kept []string
	var renumbered []int
	for i, number := range numbering.ROCrView(p.inherited) {
		if slices.Contains(wanted, number) {
			kept, renumbered = append(kept, entries[i]), append(renumbered, len(kept))
		}
	}
	if list := strings.Join(kept, ","); list != p.inherited.Get(mask.ROCR) {
		p.set(mask.ROCR, list, "leaves the chosen AMD GPUs, in HIP and OpenCL")
	}
	p.unset("it would stack on "+mask.ROCR, mask.HIP, mask.Ordinal)
	if p.env.Has(mask.CUDA) {
		p.set(mask.HIP, mask.List(renumbered), "keeps HIP from obeying "+mask.CUDA)
	}
}
