package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/quote"
)

// reading is a mask as one vendor's driver takes it.
type reading struct {
	name string
	kind hardware.DriverKind
	// present counts the devices without any mask, and shown those that this one leaves.
	present, shown int
	// entries are distinct, and sound holds those of them that name a device.
	entries, sound []string
}

func (f Facts) read(name string, kind hardware.DriverKind, present, shown int, names func(entry string) bool) reading {
	r := reading{name: name, kind: kind, present: present, shown: shown}
	for _, entry := range mask.Entries(strings.TrimSuffix(f.Env.Get(name), ",")) {
		if slices.Contains(r.entries, entry) {
			continue
		}
		if r.entries = append(r.entries, entry); names(entry) {
			r.sound = append(r.sound, entry)
		}
	}
	return r
}

// fallsShort goes by the count too, since a repeat ends some lists. Several of Intel's entries may name one card.
func (r reading) fallsShort() bool {
	return len(r.sound) < len(r.entries) || r.kind != hardware.IntelGPU && r.shown < len(r.entries)
}

func routesOf(inventory *hardware.Inventory, kind hardware.DriverKind) []hardware.Route {
	var routes []hardware.Route
	for _, device := range inventory.Devices {
		routes = append(routes, device.Routes...)
	}
	return slices.DeleteFunc(routes, func(route hardware.Route) bool { return route.Driver != kind })
}

// readIntel goes by the entries that the probe has tried, since the driver may number devices that it does not list.
func (f Facts) readIntel() reading {
	shown, tiles := reachedBy(f.Inventory, hardware.IntelGPU), 0
	for _, route := range routesOf(f.Unmasked, hardware.IntelGPU) {
		tiles = max(tiles, route.Tiles)
	}
	allShown := shown >= len(mask.IntelByCard(f.Env.Get(mask.Intel)))
	return f.read(mask.Intel, hardware.IntelGPU, reachedBy(f.Unmasked, hardware.IntelGPU), shown, func(entry string) bool {
		_, after, _ := strings.Cut(entry, ".")
		if tile, err := strconv.Atoi(after); err == nil && tiles > 0 && tile >= tiles {
			return false
		}
		return allShown || slices.ContainsFunc(routesOf(f.Inventory, hardware.IntelGPU), func(route hardware.Route) bool {
			return slices.Contains(mask.Entries(route.Mask), entry)
		})
	})
}

func (f Facts) readCUDA() reading {
	present, shown := reachedBy(f.Unmasked, hardware.NVIDIA), reachedBy(f.Inventory, hardware.NVIDIA)
	entries := mask.Entries(f.Env.Get(mask.CUDA))
	return f.read(mask.CUDA, hardware.NVIDIA, present, shown, func(entry string) bool {
		if slices.Index(entries, entry) < shown { // the driver reads up to the first bad entry
			return true
		}
		if index, err := strconv.Atoi(entry); err == nil {
			return index >= 0 && index < present
		}
		return len(entry) > len("GPU-") && slices.ContainsFunc(routesOf(f.Unmasked, hardware.NVIDIA), func(route hardware.Route) bool {
			return strings.HasPrefix(route.UUID, entry)
		})
	})
}

// readAMD reads one of ROCm's masks as if it were the only one.
func (f Facts) readAMD(name string) reading {
	gpus, view := mask.AMD(f.Unmasked.AMDUUIDs), mask.AMD.ROCrView
	switch name {
	case mask.Ordinal:
		gpus, view = f.startedByROCr(), mask.AMD.OpenCLView
	case mask.HIP, mask.CUDA:
		gpus, view = f.startedByROCr(), mask.AMD.HIPView
	}
	leaves := func(value string) int { return len(view(gpus, []string{name + "=" + value})) }
	return f.read(name, hardware.ROCm, len(gpus), leaves(f.Env.Get(name)), func(entry string) bool { return leaves(entry) == 1 })
}

// startedByROCr leaves out the GPUs whose ISA ROCr does not know, which its OpenCL does not list.
func (f Facts) startedByROCr() mask.AMD {
	var known mask.AMD
	routes := routesOf(f.Unmasked, hardware.ROCm)
	for position, uuid := range f.Unmasked.AMDUUIDs {
		inOpenCL := func(route hardware.Route) bool {
			return route.API == hardware.OpenCL && route.Mask == strconv.Itoa(position)
		}
		if slices.ContainsFunc(routes, inOpenCL) {
			known = append(known, uuid)
		}
	}
	if len(known) == 0 || !f.Unmasked.AMDUnlike {
		return f.Unmasked.AMDUUIDs
	}
	return known
}

// readings leaves the masks that count inside ROCr's to stackedAMDMasks.
func (f Facts) readings() []reading {
	readings := []reading{f.readCUDA(), f.readAMD(mask.ROCR)}
	if value := f.Env.Get(mask.Intel); mask.IntelRestricts(value) && mask.IntelWellFormed(value) && f.Inventory.IntelConfigFile == "" {
		readings = slices.Insert(readings, 0, f.readIntel())
	}
	if !f.Env.Has(mask.ROCR) {
		readings = append(readings, f.readAMD(mask.HIP), f.readAMD(mask.Ordinal))
	}
	if !f.Env.Has(mask.ROCR) && !f.Env.Has(mask.HIP) && !f.hasNVIDIA() && !hidesOnPurpose(f.Env.Get(mask.CUDA)) {
		readings = append(readings, f.readAMD(mask.CUDA))
	}
	return slices.DeleteFunc(readings, func(r reading) bool { return !f.Env.Has(r.name) || r.present == 0 })
}

func hidesOnPurpose(value string) bool {
	return slices.Contains([]string{"", "-1", mask.Nothing, "NoDevFiles"}, value) // the last is an older Slurm's
}

func masksOutOfRange(f Facts) []Finding {
	if f.Unmasked == nil {
		return nil
	}
	var findings []Finding
	for _, r := range f.readings() {
		finding := Finding{Fix: f.lift(r.name, r.present), costs: []hardware.DriverKind{r.kind}}
		switch {
		case hidesOnPurpose(f.Env.Get(r.name)):
			finding.Rule, finding.Severity = "mask-hides-all", Warning
			finding.Message = fmt.Sprintf("%s hides every %s device", f.setting(r.name), r.kind)
			finding.Evidence = fmt.Sprintf("without it there are %d", r.present)
		case r.fallsShort() && (r.shown > 0 || !f.copiedForAnotherVendor(r.name, r.kind)):
			finding.Rule, finding.Severity = "mask-out-of-range", Error
			finding.Message = f.setting(r.name) + " names a device that is not there"
			finding.Evidence = fmt.Sprintf("it names %d and leaves %d; without it there are %d, counted from 0", len(r.entries), r.shown, r.present)
			finding.Fix = cmp.Or(f.mend(r), finding.Fix)
		default:
			continue
		}
		findings = append(findings, finding)
	}
	return findings
}

// mend returns the command that makes a mask name what it was meant to, or "". It never adds another job's GPU.
func (f Facts) mend(r reading) string {
	granted := cmp.Or(f.Env.Get("SLURM_GPUS_ON_NODE"), strconv.Itoa(len(r.entries)))
	switch {
	case f.confined() && len(r.entries) == r.present && granted == strconv.Itoa(r.present):
		return "export " + r.name + "=" + firstIndices(r.present) + "  # the GPUs that were given are numbered from 0 here"
	case len(r.sound) > 0:
		return "export " + r.name + "=" + quote.Word(strings.Join(r.sound, ","))
	}
	return ""
}

// lift returns the command that makes a mask hide nothing. In a job the mask may be all that guards the other jobs' GPUs.
func (f Facts) lift(name string, present int) string {
	switch {
	case f.job != "":
		return "# in a job, leave " + name + " as the scheduler sets it, and ask the scheduler for the GPUs"
	case name == mask.HIP && f.Env.Has(mask.CUDA): // without its own, HIP would read that
		return "export " + name + "=" + firstIndices(present)
	}
	return "unset " + name
}

func firstIndices(count int) string { return strings.Join(mask.Indices(count), ",") }
