package doctor

import (
	"slices"
	"syscall"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/variables"
)

// Sysfs shows a container or a job all of the host's cards, and no driver is to blame for those that it was not given.

func (f Facts) confined() bool { return f.container != "" || f.job != "" }

func (f Facts) notGiven(card machine.Card) bool {
	switch {
	case f.GrantedNoGPU, f.denied(card, syscall.EPERM), f.job != "" && card.KernelDriver == "" && f.listsGPU():
		return true
	case card.KernelDriver == "":
		return false
	case f.container != "" && (f.lacksNodes(card) && hasKernelDriver(card) || len(f.ownNodes(card)) == 0 && f.listsGPU()):
		return true
	}
	return f.job != "" && !f.jobAwaits(hardware.GPUFamily(card.VendorID))
}

// jobAwaits reports whether the job was given GPUs of a vendor, and has none of them.
func (f Facts) jobAwaits(maker hardware.Family) bool {
	own := maker.Driver
	if f.everReached(own) {
		return false
	}
	masks := slices.DeleteFunc(slices.Clone(maker.Masks), func(name string) bool {
		return !f.Env.Has(name) || name == mask.CUDA && own != hardware.NVIDIA && len(f.cardsOf(hardware.NVIDIA)) > 0
	})
	if len(masks) == 0 {
		return f.Env.Has("SLURM_GPUS_ON_NODE") && !f.listsGPU() && !slices.ContainsFunc(variables.Masks(), f.Env.Has)
	}
	return slices.ContainsFunc(masks, func(name string) bool {
		return !hidesOnPurpose(f.Env.Get(name)) && !f.copiedForAnotherVendor(name, own)
	})
}

// copiedForAnotherVendor knows that Slurm writes its list into every vendor's mask, though it is
// meant for only one.
func (f Facts) copiedForAnotherVendor(name string, kind hardware.DriverKind) bool {
	return f.Env.Has("SLURM_JOB_ID") &&
		slices.ContainsFunc(variables.Masks(), func(other string) bool { return other != name && f.Env.Get(other) == f.Env.Get(name) }) &&
		slices.ContainsFunc(vendorsDrivers(), func(other hardware.DriverKind) bool { return other != kind && reachedBy(f.Inventory, other) > 0 })
}

// withholdsAll reports whether a driver has cards here that it could drive, lists none, and the test explains each.
func (f Facts) withholdsAll(kind hardware.DriverKind, withheld func(machine.Card) bool) bool {
	cards := slices.DeleteFunc(f.cardsOf(kind), func(card machine.Card) bool { return !hasKernelDriver(card) })
	unexplained := func(card machine.Card) bool { return f.reaches(card) || !withheld(card) }
	return len(cards) > 0 && !slices.ContainsFunc(cards, unexplained)
}

func containerWithoutNodes(f Facts) []Finding {
	var findings []Finding
	for _, vendor := range hardware.GPUFamilies() {
		own := vendor.Driver
		if f.container == "" || f.everReached(own) || !f.withholdsAll(own, f.lacksNodes) {
			continue
		}
		missing := vendor.Node + "*"
		if f.hasNode(vendor.Node) {
			missing = "device node for it"
		}
		findings = append(findings, Finding{
			Rule: "container-without-nodes", Severity: Warning, Message: "this container was not given the host's " + vendor.Name + " GPU",
			Evidence: f.container + ", the GPU is on the bus, and there is no " + missing,
			Fix:      "# start the container with: " + vendor.ContainerFlags, costs: []hardware.DriverKind{own}, hintOnly: f.listsGPU(),
		})
	}
	return findings
}

func jobWithoutGPU(f Facts) []Finding {
	const fix = "# ask the scheduler for one; with Slurm, add --gpus=1 to sbatch, salloc or srun"
	if f.GrantedNoGPU {
		return []Finding{{
			Rule: "job-without-gpu", Severity: Warning, Message: "Slurm granted this job no GPU",
			Evidence: f.job + ", and neither SLURM_GPUS_ON_NODE nor any mask is", Fix: fix, costs: vendorsDrivers(),
		}}
	}
	var findings []Finding
	for _, vendor := range hardware.GPUFamilies() {
		own := vendor.Driver
		if f.job == "" || f.jobAwaits(vendor) || f.everReached(own) || f.failed(own) || !f.withholdsAll(own, f.notGiven) {
			continue
		}
		findings = append(findings, Finding{
			Rule: "job-without-gpu", Severity: Warning, Message: "nothing shows that this job was given the node's " + vendor.Name + " GPU",
			Evidence: f.job + ", the GPU is on the bus, no driver lists it, and no mask names it",
			Fix:      fix, costs: []hardware.DriverKind{own}, hintOnly: f.listsGPU(),
		})
	}
	return findings
}
