// Package gpumaker holds what messages and diagnoses need to know of each maker of GPUs.
package gpumaker

import (
	"slices"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// Maker is Intel, NVIDIA or AMD.
type Maker struct {
	ID   uint32
	Name string
	// Driver is the maker's own compute driver, and Masks are the variables that it obeys.
	Driver        detect.Kind
	Masks         []string
	KernelDrivers []string
}

// All lists the makers.
func All() []Maker {
	return []Maker{
		{pciid.Intel, "Intel", detect.IntelGPU, []string{mask.Intel}, []string{"i915", "xe"}},
		{pciid.NVIDIA, "NVIDIA", detect.NVIDIA, []string{mask.CUDA}, []string{"nvidia"}},
		{pciid.AMD, "AMD", detect.ROCm, []string{mask.ROCR, mask.HIP, mask.Ordinal, mask.CUDA}, []string{"amdgpu"}},
	}
}

// Of takes the ID of one of All, which every machine.Card has.
func Of(id uint32) Maker {
	all := All()
	return all[slices.IndexFunc(all, func(maker Maker) bool { return maker.ID == id })]
}

// Drivers lists the makers' own compute drivers.
func Drivers() []detect.Kind {
	var kinds []detect.Kind
	for _, maker := range All() {
		kinds = append(kinds, maker.Driver)
	}
	return kinds
}
