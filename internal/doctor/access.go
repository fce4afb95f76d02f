package doctor

import (
	"errors"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
)

// ownership is what decides who may open a node.
type ownership struct {
	gid string
	// group is "" where the number has no name here.
	group         string
	groupMayOpen  bool
	ownedByCaller bool
	// joined means that the caller is in the group by the system's lists, if not yet in this session.
	joined bool
}

func (f *Facts) gatherNodes(root machine.Root) {
	f.nodes, f.owners, f.cardOf = root.Nodes(), map[string]ownership{}, map[string]string{}
	for _, node := range f.nodes {
		var status syscall.Stat_t
		if node.Denied != nil && syscall.Stat(root.Path(node.Path), &status) == nil {
			f.owners[node.Path] = ownershipOf(status)
		}
	}
	cardNodes := root.CardNodes()
	for _, card := range f.cards {
		for _, path := range cardNodes[card.Address] {
			f.cardOf[path] = card.Address
		}
	}
	for _, node := range root.KFDNodes() {
		if f.cardOf[node.RenderNode] = node.Address; root.Access(node.RenderNode) == nil {
			f.amdTargets = append(f.amdTargets, node.Target)
		}
	}
	topology := root.KFDTopology() + "/nodes"
	for _, name := range root.Names(topology) {
		if slices.Contains(strings.Split(root.Text(topology, name, "properties"), "\n"), "simd_count 0") {
			f.amdCPUNodes++
		}
	}
}

func ownershipOf(status syscall.Stat_t) ownership {
	const groupReadWrite = 0o060
	o := ownership{
		gid: strconv.Itoa(int(status.Gid)), groupMayOpen: status.Mode&groupReadWrite == groupReadWrite,
		ownedByCaller: int(status.Uid) == os.Getuid(),
	}
	if group, err := user.LookupGroupId(o.gid); err == nil {
		o.group = group.Name
	}
	if caller, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		groups, _ := caller.GroupIds()
		o.joined = slices.Contains(groups, o.gid)
	}
	return o
}

// openers lists the compute drivers that cannot do without a node. NVIDIA's has no use for its card's render node.
func openers(path string) []hardware.DriverKind {
	for _, row := range []struct {
		// stem is the path without the number at its end.
		stem  string
		kinds []hardware.DriverKind
	}{
		{"/dev/dri/renderD", []hardware.DriverKind{hardware.IntelGPU, hardware.ROCm}},
		{"/dev/kfd", []hardware.DriverKind{hardware.ROCm}},
		{"/dev/nvidia", []hardware.DriverKind{hardware.NVIDIA}},
		{"/dev/nvidiactl", []hardware.DriverKind{hardware.NVIDIA}},
		{"/dev/nvidia-uvm", []hardware.DriverKind{hardware.NVIDIA}},
		{"/dev/dxg", vendorsDrivers()},
		{"/dev/accel/accel", []hardware.DriverKind{hardware.OtherDriver}},
	} {
		if row.stem == stemOf(path) {
			return row.kinds
		}
	}
	return nil
}

func stemOf(path string) string { return strings.TrimRight(path, "0123456789") }

func driverOf(card machine.Card) hardware.DriverKind {
	return hardware.DriverKind(hardware.GPUFamily(card.VendorID).Driver)
}

// ownNodes lists the nodes that the kernel says are for this card alone, and that its driver opens.
func (f Facts) ownNodes(card machine.Card) []string {
	var paths []string
	for path, address := range f.cardOf {
		if address == card.Address && slices.Contains(openers(path), driverOf(card)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// mayNeed takes a numbered node for the card's unless the kernel says whose it is, or which is the card's.
func (f Facts) mayNeed(card machine.Card, path string) bool {
	switch address, known := f.cardOf[path]; {
	case !slices.Contains(openers(path), driverOf(card)) || !hasKernelDriver(card):
		return false
	case known:
		return address == card.Address
	}
	return stemOf(path) == path || len(f.ownNodes(card)) == 0
}

// denied reports whether a node that the card may need gives that error.
func (f Facts) denied(card machine.Card, cause syscall.Errno) bool {
	return slices.ContainsFunc(f.nodes, func(node machine.Node) bool { return errors.Is(node.Denied, cause) && f.mayNeed(card, node.Path) })
}

func (f Facts) hasNode(prefix string) bool {
	return slices.ContainsFunc(f.nodes, func(node machine.Node) bool { return strings.HasPrefix(node.Path, prefix) })
}

func (f Facts) lacksNodes(card machine.Card) bool {
	own := f.ownNodes(card)
	isOwn := func(node machine.Node) bool { return slices.Contains(own, node.Path) }
	return !f.hasNode(hardware.GPUFamily(card.VendorID).Node) || len(own) > 0 && !slices.ContainsFunc(f.nodes, isOwn)
}
