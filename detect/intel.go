package detect

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// intelLevelZeroDrivers lists the libraries that Level Zero's loader tries when no variable names any.
var intelLevelZeroDrivers = []string{
	"libze_intel_gpu.so.1", "libze_intel_gpu_legacy1.so.1", "libze_intel_vpu.so.1", "libze_intel_npu.so.1",
}

// withoutIntelOverrides removes the variables that would distort the answer of Intel's driver. One of those for fp64
// makes emulation look native. The prefixed masks would override the allocation, so a plan removes them too.
func withoutIntelOverrides(env environ.List) environ.List {
	return env.Without(slices.Concat(mask.IntelFP64Variables(), mask.IntelOverrides(mask.Intel))...)
}

// learnIntel asks Intel's GPU drivers again, for each device's entry in the mask and for fp64 emulation.
func (p *prober) learnIntel() {
	drivers := p.driversWithDevices(hardware.IntelGPU)
	p.inventory.IntelConfigFile = p.intelConfigFile(drivers)
	p.learnIntelDetails(drivers)
	if mask.IntelRestricts(p.inherited.Get(mask.Intel)) {
		p.inventory.IntelCountsUnlikeSlurm = slices.ContainsFunc(drivers, p.countsUnlikeSlurm)
		return
	}
	// Drivers of different ages number the cards differently, but all can be told to use PCI order.
	// That would change the meaning of an inherited mask, so it is done only without one.
	if p.inherited.Get(mask.IntelPCIOrder) != "1" && slices.ContainsFunc(join(p.compute), intelMasksDisagree) {
		p.inventory.IntelPCIOrder = true
		for _, driver := range drivers {
			driver.question.Env = environ.List(driver.question.Env).With(mask.IntelPCIOrder, "1")
		}
		p.askAll(drivers)
		p.learnIntelDetails(p.driversWithDevices(hardware.IntelGPU))
	}
}

// intelConfigFile names a file in the working directory that makes a driver ignore its mask, or is "".
// Only some builds read such a file, so each driver is tried with a mask that should hide everything.
func (p *prober) intelConfigFile(drivers []*driverResult) string {
	ignoresMask := func(driver *driverResult) bool {
		return len(p.runner.askAgain(driver, map[string]string{mask.Intel: mask.Nothing})) > 0
	}
	files := mask.IntelConfigFiles()
	if len(files) > 0 && slices.ContainsFunc(drivers, ignoresMask) {
		return files[0]
	}
	return ""
}

func (p *prober) learnIntelDetails(drivers []*driverResult) {
	var group sync.WaitGroup
	for _, driver := range drivers {
		group.Go(func() {
			p.learnFP64Emulation(driver)
			if p.inventory.IntelConfigFile == "" {
				p.learnIntelMasks(driver)
			}
		})
	}
	group.Wait()
}

// learnIntelMasks tries the entries of the inherited mask or, without one, each index.
func (p *prober) learnIntelMasks(driver *driverResult) {
	if inherited := p.inherited.Get(mask.Intel); mask.IntelRestricts(inherited) {
		p.runner.learnMasks(driver, mask.Intel, mask.IntelByCard(inherited))
		return
	}
	count := len(driver.devices)
	indices := mask.Indices(count + spareIndices)
	if !p.runner.learnMasks(driver, mask.Intel, indices[:count]) {
		p.runner.learnMasks(driver, mask.Intel, indices[count:])
	}
}

// learnFP64Emulation finds out which of the GPUs without fp64 gain it from the emulation variables.
func (p *prober) learnFP64Emulation(driver *driverResult) {
	if !slices.ContainsFunc(driver.devices, func(device reportedDevice) bool { return !device.FP64 }) {
		return
	}
	switches := map[string]string{}
	for _, name := range mask.IntelFP64Switches() {
		switches[name] = "1"
	}
	withFP64 := where(p.runner.askAgain(driver, switches), func(device reportedDevice) bool { return device.FP64 })
	switchedOn := slices.ContainsFunc(mask.IntelFP64Variables(), func(name string) bool {
		onlyForCompiler := name == "IGC_EnableDPEmulation"
		return !onlyForCompiler && p.inherited.Get(name) == "1"
	})
	for i := range driver.devices {
		device := &driver.devices[i]
		device.route.CanEmulateFP64 = !device.FP64 && slices.ContainsFunc(withFP64, device.looksLike)
		if device.route.CanEmulateFP64 && switchedOn {
			device.route.FP64 = hardware.EmulatedFP64
		}
	}
}

// countsUnlikeSlurm reports whether the inherited mask shows other devices when it is read as Slurm meant it:
// as whole cards, in PCI order.
func (p *prober) countsUnlikeSlurm(driver *driverResult) bool {
	if p.inherited.Get(mask.IntelHierarchy) == "COMPOSITE" && p.inherited.Get(mask.IntelPCIOrder) == "1" {
		return false
	}
	meant := p.runner.askAgain(driver, map[string]string{mask.IntelHierarchy: "COMPOSITE", mask.IntelPCIOrder: "1"})
	wasNotMeant := func(device reportedDevice) bool {
		return !slices.ContainsFunc(meant, func(other reportedDevice) bool {
			return other.looksLike(device) && other.Tiles == device.Tiles
		})
	}
	return len(meant) != len(driver.devices) || slices.ContainsFunc(driver.devices, wasNotMeant)
}

// intelMasksDisagree reports whether two of Intel's drivers know a device by different entries in the mask.
func intelMasksDisagree(device hardware.Device) bool {
	var entries []string
	for _, route := range device.Routes {
		if route.Driver == hardware.IntelGPU && route.Mask != "" {
			entries = append(entries, route.Mask)
		}
	}
	return len(slices.Compact(entries)) > 1
}

// intelPart reads from a route's entry in the mask which part of its card a device is, and which tiles it covers.
// A tile is a part only where the driver lists tiles as devices. A card that the mask narrows to some of its tiles is
// still that card.
func intelPart(device hardware.Device, route hardware.Route) (part string, tiles []int) {
	const tilesOfACard = 2
	listedByTile := route.Tiles == 0 && (device.Part != "" || pciid.HasTiles(device.DeviceID))
	if number, err := strconv.Atoi(route.Mask); err == nil && listedByTile {
		tile := number % tilesOfACard // the driver numbers the tiles of one card after the other
		return "tile " + strconv.Itoa(tile), []int{tile}
	}
	for _, entry := range mask.Entries(route.Mask) {
		_, afterDot, _ := strings.Cut(entry, ".")
		if tile, err := strconv.Atoi(afterDot); err == nil {
			tiles = append(tiles, tile)
		}
	}
	return "", tiles
}

// addMissingIntel stands in for each faulty card that the driver leaves out. Under a mask, nothing says whether such a
// card was meant.
func (p *prober) addMissingIntel(cards []machine.Card) {
	if mask.IntelRestricts(p.inherited.Get(mask.Intel)) {
		return
	}
	for _, card := range cards {
		if faults := p.intelCards[card.Address].faults; len(faults) > 0 && !p.reports(hardware.IntelGPU, card.Address) {
			p.standIn(hardware.IntelGPU, missingCard{card, faults[0].What}, cards)
		}
	}
}
