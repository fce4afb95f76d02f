package seal

import (
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/landlock"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/pciid"
	"github.com/accel/accel/profiles"
)

// deniedNodes lists the nodes of all that was not chosen, or says why no seal can leave the program just its devices.
func deniedNodes(root machine.Root, selection profiles.Selection) ([]string, error) {
	if _, err := landlock.Version(); err != nil {
		return nil, hint.Errorf("cannot seal: %v", err).Hintf("without --seal, the variables still steer a program that obeys them")
	}
	inventory := selection.Inventory
	present := root.SealableNodes()
	var chosen []hardware.Device
	var kept []string
	for _, choice := range selection.Kept {
		if device := choice.Device; device.IsRealGPU() || device.Type == hardware.Accelerator && device.PCI != "" {
			chosen, kept = append(chosen, device), append(kept, device.Nodes...)
		}
	}
	if slices.Contains(present, "/dev/dxg") && len(chosen) > 0 {
		return nil, nil // all of WSL2's GPUs stay, so it comes down to whether all are chosen
	}
	for _, prefix := range []string{"/dev/nvidia", "/dev/dri/renderD", "/dev/accel/"} {
		unplaced, err := unplacedNodes(prefix, chosen, present, root, inventory)
		if err != nil {
			return nil, err
		}
		kept = append(kept, unplaced...)
	}
	if slices.ContainsFunc(chosen, func(device hardware.Device) bool { _, found := device.Route(hardware.HIP); return found }) {
		if err := checkROCm(root, kept); err != nil {
			return nil, err
		}
		kept = append(kept, "/dev/kfd")
	}
	// A node that is yet to be made must not come out allowed.
	expected := slices.DeleteFunc(slices.Clone(inventory.CardNodes), func(node string) bool { return !strings.HasPrefix(node, "/dev/nvidia") })
	isNVIDIA := func(device hardware.Device) bool { return device.VendorID == pciid.NVIDIA }
	if slices.Contains(inventory.Vendors, pciid.NVIDIA) && !slices.ContainsFunc(chosen, isNVIDIA) && !root.Exists("/dev/nvidiactl") {
		expected = append(expected, "/dev/nvidiactl")
	}
	denied := slices.DeleteFunc(slices.Concat(present, expected), func(node string) bool { return slices.Contains(kept, node) })
	return slices.Compact(slices.Sorted(slices.Values(denied))), nil
}

// unplacedNodes finds the nodes of the chosen devices for which the kernel names none. It can only go by elimination.
func unplacedNodes(prefix string, chosen []hardware.Device, present []string, root machine.Root, inventory *hardware.Inventory) ([]string, error) {
	isOfKind := func(node string) bool { return strings.HasPrefix(node, prefix) }
	var lacking []hardware.Device
	for _, device := range chosen {
		needed := "/dev/dri/renderD"
		if _, hasCUDA := device.Route(hardware.CUDA); hasCUDA {
			needed = "/dev/nvidia"
		} else if device.Type == hardware.Accelerator {
			needed = "/dev/accel/"
		}
		if needed == prefix && !slices.ContainsFunc(device.Nodes, isOfKind) {
			lacking = append(lacking, device)
		}
	}
	if lacking == nil {
		return nil, nil
	}
	unplaced := slices.DeleteFunc(slices.Clone(present), func(node string) bool {
		return !isOfKind(node) || slices.Contains(inventory.CardNodes, node) || root.Access(node) != nil
	})
	if len(unplaced) > len(lacking) {
		return nil, hint.Errorf("cannot seal: the kernel does not say which of %s is that of %s",
			strings.Join(unplaced, ", "), lacking[0].Name)
	}
	return unplaced, nil
}

// checkROCm refuses to deny some of ROCm's GPUs. It gives up on all of them where a render node cannot be opened, and
// where one only refuses ioctls it reaches that card through /dev/kfd all the same.
func checkROCm(root machine.Root, kept []string) error {
	for _, node := range root.KFDNodes() {
		if !slices.Contains(kept, node.RenderNode) && root.Access(node.RenderNode) == nil {
			return hint.Errorf("cannot seal: ROCm reaches every AMD GPU through /dev/kfd, and fails if %s of the one at %s is denied",
				node.RenderNode, node.Address).Hintf("choose all of AMD's GPUs or none; for some, use a container or a device cgroup")
		}
	}
	return nil
}
