package detect

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/cache"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// findAMD lists HIP's devices from the kernel's topology. A route's Mask is the number that ROCm
// gives the GPU before any mask.
func (s *prober) findAMD() {
	controlNode := hardware.GPUFamily(pciid.AMD).ControlNode
	nodes := s.root.KFDNodes()
	if len(nodes) == 0 || s.sealDenies(controlNode) {
		return
	}
	hip := &driverResult{Driver: hardware.Driver{API: hardware.HIP, Kind: hardware.ROCm}}
	s.compute = append(s.compute, hip)
	// ROCm passes over a node that is absent or that a cgroup denies, and gives up on any other.
	usable := func(path string) bool {
		err := s.root.Access(path)
		if err != nil && !errors.Is(err, syscall.ENOENT) && !errors.Is(err, syscall.EPERM) {
			hip.failure, hip.missing = "is of no use while "+path+" cannot be opened: "+err.Error(), true
		}
		return err == nil
	}
	if !usable(controlNode) {
		return
	}
	if nodes = slices.DeleteFunc(nodes, func(node machine.KFDNode) bool { return !usable(node.RenderNode) }); hip.failure != "" {
		return
	}
	for _, node := range nodes {
		s.inventory.AMDUUIDs = append(s.inventory.AMDUUIDs, node.UUID)
	}
	s.amdNodes = nodes
	s.inventory.AMDUnlike = slices.ContainsFunc(nodes, func(node machine.KFDNode) bool { return node.Target != nodes[0].Target })
	for _, position := range mask.AMD(s.inventory.AMDUUIDs).ROCrView(s.inherited) {
		seen := hip.sight(binding.Platform{Name: "HIP"}, s.describeNode(nodes[position]))
		seen.route.Mask = strconv.Itoa(position)
		hip.devices = append(hip.devices, seen)
	}
	s.env = s.env.Without(mask.Ordinal) // so that OpenCL lists the same GPUs in the same order, less those that ROCr drops
}

func (s *prober) describeNode(node machine.KFDNode) binding.Device {
	return binding.Device{
		Name:     cmp.Or(s.root.Text(machine.PCIDevices, node.Address, "product_name"), "AMD GPU") + " (" + node.Target + ")",
		Type:     string(hardware.GPU),
		VendorID: pciid.AMD, DeviceID: node.DeviceID, PCI: node.Address, UUID: node.UUID,
		Integrated: node.Integrated, Memory: node.Memory, ComputeUnits: node.ComputeUnits,
		FP64: true, FP16: true, USM: true,
	}
}

// placeROCmOpenCL gives ROCm's OpenCL devices the addresses from the topology. Their own lack the
// PCI domain, and count a partition as a function.
func (s *prober) placeROCmOpenCL() {
	listings := s.of(hardware.ROCm)
	if len(listings) == 0 {
		return
	}
	if listings[0].API != hardware.HIP {
		s.numberWithoutTopology(listings[0])
		return
	}
	nodes := listings[0].devices
	for _, l := range listings[1:] {
		next := 0
		for i := range l.devices {
			seen := &l.devices[i]
			found := slices.IndexFunc(nodes[next:], func(node reportedDevice) bool {
				if seen.PCI == "" {
					return seen.DeviceID == 0 || seen.DeviceID == node.DeviceID
				}
				return pciid.Slot(node.PCI) == pciid.Slot(seen.PCI)
			})
			if found < 0 {
				continue
			}
			node := &nodes[next+found]
			next += found + 1
			seen.PCI, seen.route.Mask = node.PCI, node.route.Mask
			// Its product name is better than the kernel's, which is mostly missing.
			if target := node.Name[strings.LastIndex(node.Name, " ("):]; !strings.HasPrefix(seen.Name, "gfx") {
				node.Name, node.route.Name = seen.Name+target, seen.Name
			}
		}
	}
	s.keepAMDAllocation(listings)
}

// keepAMDAllocation applies the inherited masks that count after ROCr's, and puts the GPUs in their order.
func (s *prober) keepAMDAllocation(listings []*driverResult) {
	allowed := mask.AMD(s.inventory.AMDUUIDs).InOrder(s.inherited, s.droppedByROCr(listings[1:]))
	for _, l := range listings {
		var kept []reportedDevice
		for _, seen := range l.devices {
			position, err := strconv.Atoi(seen.route.Mask)
			if err == nil {
				seen.route.Index = slices.Index(allowed, position)
			}
			// One that the topology does not explain may be outside an ordinal that the probe went without.
			if seen.route.Index >= 0 && (err == nil || !s.inherited.Has(mask.Ordinal)) {
				kept = append(kept, seen)
			}
		}
		l.devices = kept
	}
}

// droppedByROCr lists the GPUs whose ISA ROCr does not know. Its OpenCL tells, by leaving them out;
// without that, they are those from before Vega.
func (s *prober) droppedByROCr(openCL []*driverResult) []int {
	var dropped []int
	for position, node := range s.amdNodes {
		known := !node.BeforeVega()
		if len(openCL) > 0 {
			known = openCL[0].count(func(seen reportedDevice) bool { return seen.route.Mask == strconv.Itoa(position) }) > 0
		}
		if !known && s.inventory.AMDUnlike {
			dropped = append(dropped, position)
		}
	}
	return dropped
}

// numberWithoutTopology serves WSL2, where ROCm works without its kernel driver. The listed order
// is ROCm's own only while no mask applies.
func (s *prober) numberWithoutTopology(l *driverResult) {
	if slices.ContainsFunc([]string{mask.ROCR, mask.HIP, mask.Ordinal}, s.inherited.Has) {
		return
	}
	s.inventory.AMDUUIDs = make([]string, len(l.devices))
	for i := range l.devices {
		l.devices[i].route.Mask = strconv.Itoa(i)
	}
}

// amdNumberUnderMask works out from the inherited masks which number a listed GPU has without them, or is "".
func (s *prober) amdNumberUnderMask(route hardware.Route) string {
	const mostGPUs = 64
	view := mask.AMD(make([]string, mostGPUs)).OpenCLView(s.env)
	if route.Index >= len(view) {
		return ""
	}
	return strconv.Itoa(view[route.Index])
}

// ignoresCUDAMask reports whether CUDA's mask means nothing for a family's GPUs, although its row lists the mask.
// AMD's obey it only through HIP, and so only where ROCm numbers some GPU.
func (p *prober) ignoresCUDAMask(family hardware.Family) bool {
	return family.VendorID == pciid.AMD && len(p.inventory.AMDUUIDs) == 0
}

// addAMDToKey covers the kernel's topology, which changes when a card is partitioned.
func addAMDToKey(key *cache.Key, root machine.Root) {
	if root.Exists(hardware.GPUFamily(pciid.AMD).ControlNode) {
		key.Listing(root.Path(root.KFDTopology(), "nodes"))
		key.Text(root.Text(root.KFDTopology(), "generation_id"))
	}
}
