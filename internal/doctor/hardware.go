package doctor

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/pciid"
	"github.com/accel/accel/internal/variables"
)

func hasKernelDriver(card machine.Card) bool {
	return slices.Contains(hardware.GPUFamily(card.VendorID).KernelDrivers, card.KernelDriver)
}

// isPassedThrough tells a card that is kept for a virtual machine. VFIO has a variant of its driver for some cards.
func isPassedThrough(card machine.Card) bool {
	return strings.Contains(card.KernelDriver, "vfio") || card.KernelDriver == "pci-stub" || card.KernelDriver == "pciback"
}

func describeCard(card machine.Card) (name, evidence string) {
	return fmt.Sprintf("the %s GPU at %s", hardware.GPUFamily(card.VendorID).Name, card.Address),
		fmt.Sprintf("%s/%s is device %04x:%04x", machine.PCIDevices, card.Address, card.VendorID, card.DeviceID)
}

func passedThroughCards(f Facts) []Finding {
	var findings []Finding
	for _, card := range f.cards {
		if gpu, evidence := describeCard(card); isPassedThrough(card) {
			findings = append(findings, Finding{
				Rule: "gpu-passed-through", Severity: Warning,
				Message:  gpu + " is bound to " + card.KernelDriver + ", for a virtual machine",
				Evidence: evidence + ", and no program on this side can use it",
				Fix:      "# none if that is meant; otherwise undo the setting that binds it there",
				costs:    []hardware.DriverKind{driverOf(card)}, hintOnly: f.confined(),
			})
		}
	}
	return findings
}

func unreachedCards(f Facts) []Finding {
	var findings []Finding
	for _, card := range f.cards {
		if f.reaches(card) || f.keptFrom(card) {
			continue
		}
		driver := driverOf(card)
		gpu, evidence := describeCard(card)
		finding := Finding{Severity: Error, costs: []hardware.DriverKind{driver}, Evidence: evidence}
		// AMD's GPUs are listed from the kernel, and so a denied node is all that keeps one away.
		hindered := f.denied(card, syscall.EACCES) || f.failed(driver)
		switch {
		case !hasKernelDriver(card):
			finding.Rule, finding.Message, finding.Fix = "no-kernel-driver", gpu+" has no kernel driver that can compute", f.bind(card)
			if card.KernelDriver == "" {
				finding.Evidence += ", and no kernel driver is bound to it"
			} else {
				finding.Evidence += ", and is bound to " + card.KernelDriver
			}
		case hindered && (driver == hardware.ROCm || f.installed(driver)), driver == hardware.NVIDIA && f.loadsStub():
			continue // another rule names the cause
		case !f.installed(driver):
			finding.Rule, finding.Message, finding.Fix = "no-compute-driver", gpu+" has no compute driver", f.obtain(driver)
			finding.Evidence += ", bound to " + card.KernelDriver + ", and no library for it was found"
			if driver == hardware.NVIDIA && f.container != "" { // a package's version would not be the kernel module's
				finding.Fix = "# start the container with: --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility"
			}
		default:
			finding.Rule, finding.Message = "gpu-not-listed", gpu+" is not listed by its compute driver"
			finding.Evidence += ", bound to " + card.KernelDriver + "; the driver is installed, but may be too old or too new for it"
			finding.Fix = "# mend the other findings first; then update the driver: " + f.install(string(driver))
		}
		findings = append(findings, finding)
	}
	return findings
}

// bind is the command that gives a card its vendor's kernel driver.
func (f Facts) bind(card machine.Card) string {
	modules := hardware.GPUFamily(card.VendorID).KernelDrivers
	switch driver := driverOf(card); {
	case f.container != "":
		return "# a container cannot mend this: run `accel doctor` on the host"
	case driver == hardware.NVIDIA && !f.installed(driver):
		return f.install(string(driver))
	case card.KernelDriver != "":
		return "# " + modules[0] + " cannot take a card that another module holds; if it supports this one, have it load first at boot"
	case len(modules) > 1: // each takes only its own generations
		modules = append([]string{"-a"}, modules...)
	}
	return "sudo modprobe " + strings.Join(modules, " ") + "  # if that fails, `sudo dmesg` says why; a new card may need a newer kernel"
}

func (f Facts) reaches(card machine.Card) bool {
	return f.listsCard(card, func(hardware.Route) bool { return true })
}

func (f Facts) reachesByOwnDriver(card machine.Card) bool {
	return f.listsCard(card, func(route hardware.Route) bool { return route.Driver == driverOf(card) })
}

func (f Facts) listsCard(card machine.Card, by func(hardware.Route) bool) bool {
	isCard := func(device hardware.Device) bool {
		looksLike := device.Type == hardware.GPU && device.VendorID == card.VendorID &&
			(device.DeviceID == 0 || device.DeviceID == card.DeviceID)
		return (device.PCI == card.Address || device.PCI == "" && looksLike) && slices.ContainsFunc(device.Routes, by)
	}
	return slices.ContainsFunc(f.Inventory.Devices, isCard) || f.Unmasked != nil && slices.ContainsFunc(f.Unmasked.Devices, isCard)
}

// keptFrom reports whether a card is out of reach on purpose.
func (f Facts) keptFrom(card machine.Card) bool {
	return isPassedThrough(card) || f.notGiven(card) || card.KernelDriver != "" && (f.skipped(driverOf(card)) || f.mayBeMasked(card))
}

func (f Facts) skipped(kind hardware.DriverKind) bool {
	return slices.ContainsFunc(f.Inventory.Drivers, func(driver hardware.Driver) bool { return driver.Skipped && driver.Kind == kind })
}

func (f Facts) mayBeMasked(card machine.Card) bool {
	return f.Unmasked == nil && slices.ContainsFunc(hardware.GPUFamily(card.VendorID).Masks, f.Env.Has) && f.installed(driverOf(card))
}

func openCLWithoutLevelZero(f Facts) []Finding {
	var findings []Finding
	hasDriver := false
	for _, driver := range f.Inventory.Drivers {
		if driver.API != hardware.LevelZero || driver.Kind != hardware.IntelGPU {
			continue
		}
		failed := func(problem hardware.Problem) bool { return problem.Library == driver.Library }
		if hasDriver = true; driver.Skipped || slices.ContainsFunc(f.Inventory.Problems, failed) {
			return nil // no package would help
		}
	}
	for _, device := range f.Inventory.Devices {
		openCL, _ := device.Route(hardware.OpenCL)
		if _, hasLevelZero := device.Route(hardware.LevelZero); hasLevelZero || openCL.Driver != hardware.IntelGPU {
			continue
		}
		finding := Finding{
			Rule: "no-level-zero", Severity: Warning, Message: device.Name + " shows in OpenCL and not in Level Zero",
			Evidence: "the Level Zero driver does not list it, and SYCL will use OpenCL", Fix: f.install("level-zero-driver"),
			costs: []hardware.DriverKind{hardware.IntelGPU},
		}
		switch {
		case f.levelZeroLoader == "":
			finding.Evidence, finding.Fix = "libze_loader.so.1 was not found", f.install("level-zero-loader")
		case !hasDriver && f.Env.Get(variables.LevelZeroDrivers) != "":
			finding.Evidence = f.setting(variables.LevelZeroDrivers) + " leaves out its driver"
			finding.Fix = "unset " + variables.LevelZeroDrivers
		case !hasDriver:
			finding.Evidence = "libze_intel_gpu.so.1 was not found"
		}
		if !slices.ContainsFunc(findings, func(other Finding) bool { return other.Message == finding.Message }) {
			findings = append(findings, finding)
		}
	}
	return findings
}

func amdWithoutRuntime(f Facts) []Finding {
	inOpenCL := func(device hardware.Device) bool {
		_, hasOpenCL := device.Route(hardware.OpenCL)
		return device.Type == hardware.GPU && device.VendorID == pciid.AMD && hasOpenCL
	}
	if reachedBy(f.Inventory, hardware.ROCm) == 0 || f.hasHIP || f.installed(hardware.ROCm) ||
		slices.ContainsFunc(f.Inventory.Devices, inOpenCL) {
		return nil
	}
	return []Finding{{
		Rule: "no-rocm", Severity: Warning, Message: "AMD's GPUs have a kernel driver and no compute driver",
		Evidence: "neither libamdhip64 nor an OpenCL driver for them was found, so only a program that brings its own ROCm can use them",
		Fix:      f.obtain(hardware.ROCm),
	}}
}
