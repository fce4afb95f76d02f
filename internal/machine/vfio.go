package machine

import (
	"path/filepath"

	"github.com/accel/accel/internal/hardware"
)

const vfioDir = "/dev/vfio"

// vfioNodes lists the nodes that an accelerator has under VFIO: its IOMMU group's, and its own. Other VFIO nodes may be
// a network card's or a virtual machine's, so a path alone says nothing.
func (r Root) vfioNodes(card Card) []string {
	if !hardware.FamilyOf(hardware.Accelerator, card.VendorID).UsesVFIO {
		return nil
	}
	var nodes []string
	if group := r.linkName(PCIDevices, card.Address, "iommu_group"); group != "" {
		nodes = append(nodes, filepath.Join(vfioDir, group))
	}
	for _, name := range r.Names(PCIDevices, card.Address, "vfio-dev") {
		nodes = append(nodes, filepath.Join(vfioDir, "devices", name))
	}
	return nodes
}

// VFIOGroups lists the names in VFIO's directory, which change when a device is bound to it.
func (r Root) VFIOGroups() []string { return r.Names(vfioDir) }
