package detect

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// A driver may number devices that it does not list, so a few indices past its count are tried too.
const spareIndices = 4

// learnIntel asks Intel's GPU drivers what their first answer left open.
func (s *prober) learnIntel() {
	inherited := s.inherited.Get(mask.Intel)
	s.noteIntelConfigFile()
	s.questionIntel(inherited)
	if mask.IntelRestricts(inherited) {
		s.inventory.IntelCountsUnlikeSlurm = slices.ContainsFunc(s.of(hardware.IntelGPU), s.countsUnlikeSlurm)
		return
	}
	// Drivers of different ages sort differently, and agree on PCI order. That order would change
	// the meaning of an inherited mask, so only here can it be used.
	if s.inherited.Get(mask.IntelPCIOrder) != "1" && slices.ContainsFunc(join(s.compute), masksDisagree) {
		s.inventory.IntelPCIOrder = true
		listings := s.of(hardware.IntelGPU)
		for _, l := range listings {
			l.question.Env = environ.List(l.question.Env).With(mask.IntelPCIOrder, "1")
		}
		s.list(listings)
		s.questionIntel(inherited)
	}
}

// noteIntelConfigFile checks whether such a file matters, since only some builds read one.
func (s *prober) noteIntelConfigFile() {
	files := mask.IntelConfigFiles()
	if len(files) > 0 && slices.ContainsFunc(s.of(hardware.IntelGPU), func(l *driverResult) bool {
		return len(s.runner.again(l, map[string]string{mask.Intel: mask.Nothing})) > 0
	}) {
		s.inventory.IntelConfigFile = files[0]
	}
}

func (s *prober) questionIntel(inherited string) {
	var group sync.WaitGroup
	for _, l := range s.of(hardware.IntelGPU) {
		group.Go(func() {
			s.learnEmulation(l)
			if s.inventory.IntelConfigFile == "" {
				s.learnIntelMasks(l, inherited)
			}
		})
	}
	group.Wait()
}

func (s *prober) learnIntelMasks(l *driverResult, inherited string) {
	if mask.IntelRestricts(inherited) {
		s.runner.learnMasks(l, mask.Intel, mask.IntelByCard(inherited))
		return
	}
	candidates := mask.Indices(len(l.devices) + spareIndices)
	if listed := len(l.devices); !s.runner.learnMasks(l, mask.Intel, candidates[:listed]) {
		s.runner.learnMasks(l, mask.Intel, candidates[listed:])
	}
}

// learnEmulation finds out which of the GPUs without fp64 gain it from the emulation variables.
func (s *prober) learnEmulation(l *driverResult) {
	if !slices.ContainsFunc(l.devices, func(seen reportedDevice) bool { return !seen.FP64 }) {
		return
	}
	switches := map[string]string{}
	for _, name := range mask.IntelFP64Switches() {
		switches[name] = "1"
	}
	emulating := s.runner.again(l, switches)
	switchedOn := slices.ContainsFunc(mask.IntelFP64Variables(), func(name string) bool {
		return name != "IGC_EnableDPEmulation" && s.inherited.Get(name) == "1" // that one tells only the compiler
	})
	for i := range l.devices {
		seen := &l.devices[i]
		seen.route.CanEmulateFP64 = !seen.FP64 &&
			slices.ContainsFunc(emulating, func(other reportedDevice) bool { return other.FP64 && other.looksLike(*seen) })
		if seen.route.CanEmulateFP64 && switchedOn {
			seen.route.FP64 = hardware.EmulatedFP64
		}
	}
}

// countsUnlikeSlurm reports whether the inherited mask shows something else when it is read as
// Slurm meant it: whole cards, in PCI order.
func (s *prober) countsUnlikeSlurm(l *driverResult) bool {
	if s.inherited.Get(mask.IntelHierarchy) == "COMPOSITE" && s.inherited.Get(mask.IntelPCIOrder) == "1" {
		return false
	}
	meant := s.runner.again(l, map[string]string{mask.IntelHierarchy: "COMPOSITE", mask.IntelPCIOrder: "1"})
	return len(meant) != len(l.devices) || slices.ContainsFunc(l.devices, func(seen reportedDevice) bool {
		return !slices.ContainsFunc(meant, func(other reportedDevice) bool { return other.looksLike(seen) && other.Tiles == seen.Tiles })
	})
}

func masksDisagree(device hardware.Device) bool {
	var masks []string
	for _, route := range device.Routes {
		if route.Driver == hardware.IntelGPU && route.Mask != "" {
			masks = append(masks, route.Mask)
		}
	}
	return len(slices.Compact(masks)) > 1
}

// intelPart reads a route's entry in the mask. A tile is a part only where the driver lists tiles as devices.
// A card that the mask narrows to some of its tiles is still that card.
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
