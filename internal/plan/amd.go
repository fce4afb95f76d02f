package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// maskAMD sets the three masks of ROCm together, because they stack.
func (c control) maskAMD() error {
	if !c.vendorPresent(pciid.AMD) {
		c.unset("there is no AMD GPU here", mask.ROCR, mask.HIP, mask.Ordinal)
		return nil
	}
	var sights []VisibleRoute
	for _, choice := range c.used {
		if governed := slices.IndexFunc(choice.Routes, c.governs); governed >= 0 {
			sights = append(sights, VisibleRoute{Device: choice.Device, Route: choice.Routes[governed]})
		}
	}
	reordered := c.putInOrder(sights)
	var wanted []int
	for _, sight := range sights {
		if number, err := strconv.Atoi(sight.Route.Mask); err == nil {
			wanted = append(wanted, number)
		}
	}
	if len(wanted) < len(sights) {
		return nil // with no number to go by, the masks stay, and anything else they show is refused
	}
	if len(wanted) == 0 {
		c.hideAMD()
	} else {
		c.narrowAMD(wanted, reordered)
	}
	c.hide(c.unused)
	return nil
}

func (p *planner) hideAMD() {
	for _, name := range []string{mask.ROCR, mask.HIP, mask.Ordinal} {
		if name != mask.ROCR || p.inherited.Has(name) || p.request.Target.UsesROCr {
			p.set(name, p.noDevices(), "hides every AMD GPU")
		}
	}
}

// narrowAMD takes ROCm's own numbers, in the order in which the program is to see them. It keeps to
// HIP's mask where that will do, since verl refuses ROCr's beside it, and Ray refuses ROCr's alone.
func (p *planner) narrowAMD(wanted []int, reordered bool) {
	numbering := mask.AMD(p.request.Selection.Inventory.AMDUUIDs)
	isWanted := func(view []int) bool {
		if reordered {
			return slices.Equal(view, wanted)
		}
		return slices.Equal(slices.Sorted(slices.Values(view)), slices.Sorted(slices.Values(wanted)))
	}
	started := numbering.ROCrView(p.inherited)
	// HIP counts after ROCr has dropped the GPUs that it does not know, and hides after ROCr has started the rest.
	needsROCr := (p.request.Selection.Inventory.AMDUnlike || p.request.Target.UsesROCr) && !isWanted(started)
	switch {
	case !needsROCr && isWanted(numbering.HIPView(p.env)) && isWanted(numbering.OpenCLView(p.env)):
	case !needsROCr && !p.inherited.Has(mask.ROCR):
		p.set(mask.HIP, mask.List(wanted), "leaves the chosen AMD GPUs in HIP, whatever "+mask.CUDA+" says")
		p.set(mask.Ordinal, mask.List(wanted), "leaves the chosen AMD GPUs in OpenCL")
	default:
		p.narrowROCr(wanted, started, needsROCr)
	}
}

func (p *planner) narrowROCr(wanted, started []int, needed bool) {
	inherited := mask.Entries(p.inherited.Get(mask.ROCR))
	entries, renumbered := make([]string, len(wanted)), make([]int, len(wanted))
	for i, number := range wanted {
		if entries[i], renumbered[i] = strconv.Itoa(number), i; inherited != nil {
			entries[i] = inherited[slices.Index(started, number)]
		}
	}
	if list := strings.Join(entries, ","); list != p.inherited.Get(mask.ROCR) {
		p.set(mask.ROCR, list, "leaves the chosen AMD GPUs, in ROCr and all that runs on it")
	}
	if needed || p.env.Has(mask.HIP) || p.env.Has(mask.CUDA) {
		p.set(mask.HIP, mask.List(renumbered), "counts them inside "+mask.ROCR+", whatever "+mask.CUDA+" says")
	}
	p.unset("it would stack on "+mask.ROCR, mask.Ordinal)
}

// noDevices hides every device in CUDA's mask and in AMD's. Frameworks count a mask's entries, so it is
// empty wherever that is safe.
func (p *planner) noDevices() string {
	oldHIP := p.request.Target.MayUseOldHIP(p.request.Selection.Inventory.SystemRuntimes)
	if p.request.Origin.UnderPBS || oldHIP && p.vendorPresent(pciid.AMD) {
		return mask.Nothing
	}
	return ""
}
