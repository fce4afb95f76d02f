package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
	"github.com/accel/accel/internal/quote"
)

func malformedIntelMask(f Facts) []Finding {
	if mask.IntelWellFormed(f.Env.Get(mask.Intel)) {
		return nil
	}
	finding := Finding{
		Rule: "mask-malformed", Severity: Warning, Message: f.setting(mask.Intel) + " would abort Intel's GPU driver",
		Evidence: "it takes only numbers, as in 0,1 or 0.1", Fix: "unset " + mask.Intel,
	}
	if slices.Contains(f.Inventory.Vendors, pciid.Intel) {
		finding.Severity, finding.Fix, finding.costs = Error, f.lift(mask.Intel, 0), []hardware.DriverKind{hardware.IntelGPU}
	}
	return []Finding{finding}
}

// hipMask is the one that HIP reads.
func (f Facts) hipMask() string {
	if f.Env.Has(mask.HIP) {
		return mask.HIP
	}
	return mask.CUDA
}

// unstack returns the command that makes a mask leave all the AMD GPUs that ROCr does, and touches no NVIDIA GPU.
func (f Facts) unstack(name string, left int) string {
	if name == mask.CUDA && f.hasNVIDIA() || name == mask.HIP && f.Env.Has(mask.CUDA) {
		return "export " + mask.HIP + "=" + firstIndices(left) + "  # HIP then ignores " + mask.CUDA
	}
	return "unset " + name
}

func stackedAMDMasks(f Facts) []Finding {
	amd := mask.AMD(f.Inventory.AMDUUIDs)
	left := amd.ROCrView(f.Env)
	if !f.Env.Has(mask.ROCR) || len(left) == 0 {
		return nil
	}
	var findings []Finding
	for name, view := range map[string][]int{f.hipMask(): amd.HIPView(f.Env), mask.Ordinal: amd.OpenCLView(f.Env)} {
		value := f.Env.Get(name)
		named := len(slices.Compact(slices.Sorted(slices.Values(mask.Entries(strings.TrimSuffix(value, ","))))))
		leaves := fmt.Sprintf("leaves %d of its %d AMD GPUs", len(view), len(left))
		finding := Finding{
			Rule: "masks-stack", Severity: Error, Fix: f.unstack(name, len(left)),
			Message:  f.setting(name) + " stacks on " + f.setting(mask.ROCR) + ", and " + leaves,
			Evidence: "it counts from 0 among those that " + mask.ROCR + " leaves",
		}
		switch {
		case !f.Env.Has(name), hidesOnPurpose(value) && name == mask.CUDA:
			continue
		case hidesOnPurpose(value):
			finding.Rule, finding.Severity = "mask-hides-all", Warning
		case len(view) >= named:
			continue
		}
		if len(amd.Allocation(f.Env)) < len(left) {
			finding.costs = []hardware.DriverKind{hardware.ROCm}
		}
		findings = append(findings, finding)
	}
	slices.SortFunc(findings, func(a, b Finding) int { return strings.Compare(a.Message, b.Message) })
	return findings
}

// cudaMaskOnAMD is about a mask that was probably written for NVIDIA's GPUs alone.
func cudaMaskOnAMD(f Facts) []Finding {
	amd := mask.AMD(f.Inventory.AMDUUIDs)
	left, view := amd.ROCrView(f.Env), amd.HIPView(f.Env)
	if f.hipMask() != mask.CUDA || len(view) == len(left) {
		return nil
	}
	reported := func(finding Finding) bool {
		aboutAMD := finding.Rule == "masks-stack" || slices.Contains(finding.costs, hardware.ROCm)
		return strings.HasPrefix(finding.Message, mask.CUDA) && aboutAMD
	}
	if slices.ContainsFunc(slices.Concat(stackedAMDMasks(f), masksOutOfRange(f)), reported) {
		return nil
	}
	finding := Finding{
		Rule: "cuda-mask-hides-amd", Severity: Warning, costs: []hardware.DriverKind{hardware.ROCm},
		Message:  fmt.Sprintf("%s hides AMD GPUs from HIP: it leaves %d of %d", f.setting(mask.CUDA), len(view), len(left)),
		Evidence: "HIP reads CUDA's mask while " + mask.HIP + " is not set",
		Fix:      "export " + mask.HIP + "=" + firstIndices(len(left)) + "  # unless they are meant to be hidden",
	}
	if f.job != "" && !f.Env.Has(mask.ROCR) { // then it is the allocation
		finding.Fix, finding.hintOnly = f.lift(mask.CUDA, len(left)), len(view) > 0
	}
	return []Finding{finding}
}

func overriddenIntelMask(f Facts) []Finding {
	if !slices.Contains(f.Inventory.Vendors, pciid.Intel) {
		return nil
	}
	var findings []Finding
	for _, name := range mask.IntelOverrides(mask.Intel) {
		if f.Env.Has(name) {
			findings = append(findings, Finding{
				Rule: "mask-overridden", Severity: Warning, Message: f.setting(name) + " overrides " + mask.Intel,
				Evidence: "from version 23.35, Intel's driver prefers the prefixed name; accel removes it", Fix: "unset " + name,
			})
		}
	}
	for _, file := range f.intelConfigFiles {
		findings = append(findings, Finding{
			Rule: "mask-overridden", Severity: Warning, Message: "the file " + file + " in the working directory overrides " + mask.Intel,
			Evidence: "Intel's driver reads its settings from that file in place of the environment",
			Fix:      "mv " + quote.Word(file) + " " + quote.Word(file+".disabled"),
		})
	}
	return findings
}
