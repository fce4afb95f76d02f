// Package mask reads the variables that hide GPUs, as each vendor's driver reads them.
package mask

import (
	"strconv"
	"strings"

	"github.com/accel/accel/internal/environ"
)

// The masks. A scheduler hands out GPUs through them, so an inherited one is an allocation.
const (
	Intel   = "ZE_AFFINITY_MASK"
	CUDA    = "CUDA_VISIBLE_DEVICES"
	ROCR    = "ROCR_VISIBLE_DEVICES"
	HIP     = "HIP_VISIBLE_DEVICES"
	Ordinal = "GPU_DEVICE_ORDINAL"
)

// The settings that change what a mask's numbers mean.
const (
	IntelPCIOrder  = "ZE_ENABLE_PCI_ID_DEVICE_ORDER"
	IntelHierarchy = "ZE_FLAT_DEVICE_HIERARCHY"
	CUDAOrder      = "CUDA_DEVICE_ORDER"
)

// WholeCardsInPCIOrder lists the settings under which a mask's numbers count whole cards, in PCI order.
func WholeCardsInPCIOrder(name string) []environ.Edit {
	switch name {
	case CUDA:
		return []environ.Edit{{Name: CUDAOrder, Value: "PCI_BUS_ID"}}
	case Intel:
		return []environ.Edit{{Name: IntelPCIOrder, Value: "1"}, {Name: IntelHierarchy, Value: "COMPOSITE"}}
	}
	return nil
}

// Nothing hides every device in every mask, even in those where the empty string does not.
// Schedulers write -1, so a mask of -2 is known to come from accel.
const Nothing = "-2"

// Entries splits a mask at its commas.
func Entries(value string) []string {
	if strings.TrimSpace(value) == "" {
		return nil
	}
	entries := strings.Split(value, ",")
	for i, entry := range entries {
		entries[i] = strings.TrimSpace(entry)
	}
	return entries
}

// InForce reports whether a mask is set to something that its driver takes as a mask.
func InForce(env environ.List, name string) bool {
	value, set := env.Lookup(name)
	return set && (name != Intel || IntelRestricts(value))
}

// NamesNothing reports whether a mask's value is meant to hide every device.
func NamesNothing(value string) bool {
	return strings.TrimSpace(value) == "" || value[0] == '-' || value == "NoDevFiles"
}

// Indices lists the entries that name the first count devices.
func Indices(count int) []string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = strconv.Itoa(i)
	}
	return entries
}
