package launcher

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/mask"
)

// selectByIndex is the last resort, for when an unwanted device is still visible. It holds only
// for SYCL, so only a program that links libsycl may go on.
func (p *planner) selectByIndex(useFilter bool) ([]string, error) {
	leak := p.Visible[slices.IndexFunc(p.Visible, func(s Sight) bool { return !p.chosen(s.Position) })]
	beside := p.used[0].Position
	for _, s := range p.Visible {
		if p.chosen(s.Position) && driverKey(s.Route) == driverKey(leak.Route) {
			beside = s.Position
		}
	}
	trouble := fmt.Sprintf("cannot hide %s and keep %s: %s", p.label(leak.Position), p.label(beside), p.whyInseparable(leak.Route))
	target := p.request.Target
	// DPC++ counts a backend's devices across its drivers, in an order that no setting fixes. It
	// counts what the allowlist admits, which here is the sights marked SYCL.
	library := map[detect.API]string{}
	listed := slices.DeleteFunc(slices.Clone(p.Visible), func(s Sight) bool { return !s.SYCL })
	countable := !slices.ContainsFunc(listed, func(s Sight) bool {
		library[s.Route.API] = cmp.Or(library[s.Route.API], s.Route.Library)
		return len(p.libraries(s.Route.API)) > 1 || library[s.Route.API] != s.Route.Library
	})
	if target.SYCL == "" || !target.obeys(useFilter) || !countable || len(listed) == 0 {
		return nil, (&hint.Error{Message: trouble}).Hintf("%s", p.cureFor(leak.Route))
	}

	slices.SortStableFunc(listed, func(a, b Sight) int { return a.Route.Index - b.Route.Index })
	var terms []string
	counted := map[detect.API]int{}
	for _, s := range listed {
		if p.chosen(s.Position) {
			terms = append(terms, fmt.Sprintf("%s:%d", s.Route.API, counted[s.Route.API]))
		}
		counted[s.Route.API]++
	}
	if counted[detect.OpenCL] > 0 {
		p.set("OCL_ICD_PLATFORM_SORT", "none", "keeps OpenCL's platforms in the order that the SYCL index counts on")
	}
	for i, s := range p.Visible {
		p.Visible[i].SYCL = s.SYCL && p.chosen(s.Position)
	}
	p.warnf("%s; selecting by SYCL index, which holds for SYCL calls only", trouble)
	return terms, nil
}

func (p *planner) whyInseparable(route detect.Route) string {
	switch file := p.request.Inventory.IntelConfigFile; {
	case route.Driver == detect.IntelGPU && file != "":
		return "the file " + file + " in the working directory makes Intel's driver ignore " + mask.Intel
	case route.Driver == detect.IntelGPU && route.Mask != "":
		return "Intel's drivers each number their own GPUs, and read the same " + mask.Intel
	case route.Driver == detect.IntelGPU:
		return "no value of " + mask.Intel + " made " + filepath.Base(route.Library) + " tell them apart"
	}
	return filepath.Base(cmp.Or(route.Library, string(route.Driver))) + " shows both, and no variable tells them apart"
}

func (p *planner) cureFor(route detect.Route) string {
	if file := p.request.Inventory.IntelConfigFile; route.Driver == detect.IntelGPU && file != "" {
		return "rename " + file + ", or start from another directory"
	}
	name := route.Library
	for _, driver := range p.request.Inventory.Drivers {
		if driver.Library == route.Library && len(driver.Files) > 0 {
			name = driver.Files[0]
		}
	}
	return fmt.Sprintf("choose both devices, or do without that driver: put skip_drivers = [%q] at the top of a profile file", filepath.Base(name))
}
