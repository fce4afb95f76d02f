package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/pciid"
	"github.com/accel/accel/internal/variables"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

// seal turns the request, whose devices were chosen outside, into one for the inside of a seal.
func (r *Resolution) seal(options *detect.Options) (inside launcher.Request, err error) {
	if r.Denied, err = launcher.DeniedNodes(r.Request); err != nil {
		return inside, err
	}
	inside = r.Request
	inside.Origin = r.Origin.Sealed(r.Denied)
	options.Env = r.ProbeEnv(inside.Origin.EnvFor(r.Selection.Profile))
	if machine.RootOf(options.Env).Exists("/dev/dxg") && len(r.Denied) == 0 { // any vendor's GPU may be left
		options.Unasked = nil
	}
	inside.Inventory = r.Host.ask(*options)
	inside.Selection.Chosen, inside.Selection.Reasons = nil, make([]string, len(inside.Inventory.Devices))
	r.outside = map[int]int{}
	for _, choice := range r.inOrderSeen() {
		moved, err := r.moveInside(choice, inside.Inventory)
		if err != nil {
			return inside, err
		}
		moved.Place, r.outside[moved.Position] = len(inside.Selection.Chosen)+1, choice.Position
		inside.Selection.Chosen = append(inside.Selection.Chosen, moved)
	}
	slices.SortFunc(inside.Selection.Chosen, func(a, b profiles.Choice) int { return a.Position - b.Position })
	for position, device := range inside.Inventory.Devices {
		if _, chosen := r.outside[position]; !chosen && device.Type == hardware.CPU {
			r.outside[position] = len(r.Inventory.Devices) - 1
		} else if !chosen && (device.IsRealGPU() || len(device.Nodes) > 0) {
			return inside, r.stillInside(device)
		}
	}
	inside.Selection.Notes = append(slices.Clip(inside.Selection.Notes), slices.Concat(r.windowWarning(options.Env), r.mpiWarning(options.Env))...)
	return inside, nil
}

// ProbeEnv has the drivers that are asked in env sealed as the program would be.
func (r *Resolution) ProbeEnv(env environ.List) environ.List {
	if len(r.Denied) == 0 {
		return env
	}
	paths := make([]string, len(r.Denied))
	for i, node := range r.Denied {
		paths[i] = machine.RootOf(env).Path(node)
	}
	return env.With(variables.ProbeDenied, strings.Join(paths, "\n"))
}

// inOrderSeen keeps the order of an inherited mask, which is not there inside.
func (r *Resolution) inOrderSeen() []profiles.Choice {
	index := func(choice profiles.Choice) int {
		if len(choice.Routes) == 0 {
			return 0
		}
		return choice.Routes[0].Index
	}
	return slices.SortedStableFunc(slices.Values(r.Selection.Chosen), func(a, b profiles.Choice) int {
		return cmp.Or(a.Place-b.Place, r.Inventory.Devices[a.Position].Class()-r.Inventory.Devices[b.Position].Class(), index(a)-index(b))
	})
}

// moveInside finds a chosen device by its identity, with the routes that matched.
func (r *Resolution) moveInside(choice profiles.Choice, inside *hardware.Inventory) (profiles.Choice, error) {
	wanted := r.Inventory.Devices[choice.Position]
	for position, device := range inside.Devices {
		_, taken := r.outside[position]
		samePart := device.UUID == wanted.UUID || device.VendorID != pciid.NVIDIA
		if wanted.Partition {
			samePart = slices.Equal(device.Nodes, wanted.Nodes)
		}
		if taken || device.Type != wanted.Type || device.PCI != wanted.PCI || device.Name != wanted.Name || !samePart {
			continue
		}
		moved := profiles.Choice{Position: position}
		for _, route := range device.ComputeRoutes() {
			same := func(other hardware.Route) bool { return other.API == route.API && other.Library == route.Library }
			matched := slices.IndexFunc(choice.Routes, same)
			if matched < 0 {
				continue
			}
			if tiles := choice.Routes[matched].Tiles; route.Tiles != tiles || len(choice.Tiles) > 0 && len(choice.Tiles) < tiles {
				return moved, r.stillInside(device)
			}
			moved.Routes = append(moved.Routes, route)
		}
		if len(moved.Routes) == len(choice.Routes) {
			return moved, nil
		}
	}
	refusal := hint.Errorf("cannot seal: with %s denied, a driver loses %s", listOf(r.Denied), wanted.Name)
	for _, problem := range inside.Problems {
		refusal = refusal.Hintf("inside the seal, %s %s", problem.Source, problem.Cause)
	}
	return choice, refusal
}

func (r *Resolution) stillInside(device hardware.Device) error {
	isPart := slices.ContainsFunc(r.Selection.Chosen, func(choice profiles.Choice) bool {
		return device.PCI != "" && r.Inventory.Devices[choice.Position].PCI == device.PCI
	})
	switch {
	case isPart:
		return hint.Errorf("cannot seal a part of %s at %s: the whole card has one node", device.Name, device.PCI).
			Hintf("choose the whole card, or leave out --seal")
	case machine.RootOf(r.Origin.Env()).Exists("/dev/dxg"):
		return hint.Errorf("cannot seal: WSL2 has one node for all its GPUs, and %s is not chosen", device.Name).
			Hintf("choose all of them or none")
	}
	return hint.Errorf("cannot seal: with %s denied, a driver still reaches %s", cmp.Or(listOf(r.Denied), "nothing"), device.Name)
}

// windowWarning speaks where graphics would have left a window its GPU.
func (r *Resolution) windowWarning(env environ.List) []string {
	mode, _ := r.Selection.Profile.GraphicsMode()
	if mode != "auto" || env.Get("DISPLAY")+env.Get("WAYLAND_DISPLAY") == "" || len(r.Denied) == 0 {
		return nil
	}
	root := machine.RootOf(env)
	switch {
	case slices.ContainsFunc(r.Denied, root.DrivesDisplay):
		return []string{"the seal denies the GPU that draws the display's windows, so a window may not open, or may be drawn by the CPU"}
	case slices.ContainsFunc(root.SealableNodes(), root.DrivesDisplay):
		return nil
	}
	return []string{"the GPU that draws the display's windows may be among those that the seal denies"}
}

// mpiWarning is for the first rank to give, unless one of the cures is in place.
func (r *Resolution) mpiWarning(env environ.List) []string {
	isCure := func(entry string) bool {
		return strings.HasPrefix(entry, "UCX_TLS=") || strings.HasPrefix(entry, "OMPI_MCA_") && strings.Contains(entry, "single_copy")
	}
	if r.rank == nil || r.rank.Local != 0 || len(r.Denied) == 0 || env.Has("LOCAL_RANK") || slices.ContainsFunc(env, isCure) {
		return nil
	}
	return []string{"sealed ranks cannot read each other's memory, as MPI's shared-memory transfers do; for Open MPI set " +
		"OMPI_MCA_btl_vader_single_copy_mechanism=none, and for UCX set UCX_TLS=^cma UCX_POSIX_USE_PROC_LINK=n"}
}

// PositionOf gives the place in the inventory of a device that the plan shows, or false for one that is known only inside a seal.
func (r *Resolution) PositionOf(sight launcher.Sight) (int, bool) {
	if r.outside == nil {
		return sight.Position, true
	}
	position, known := r.outside[sight.Position]
	return position, known
}
