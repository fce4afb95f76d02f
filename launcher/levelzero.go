package launcher

import (
	"os"
	"slices"
	"strings"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/pciid"
)

const levelZeroDrivers = "ZE_ENABLE_ALT_DRIVERS"

// planLevelZero keeps the loader from the drivers that are not in use. A mask is not enough: a
// masked driver still loads and may crash, and the NPU's ignores the mask.
func (p *planner) planLevelZero() error {
	libraries := p.libraries(detect.LevelZero)
	inventory := p.request.Inventory
	unwanted := slices.ContainsFunc(inventory.Drivers, func(driver detect.Driver) bool {
		return driver.API == detect.LevelZero && !slices.Contains(libraries, driver.Library)
	})
	switch {
	case !p.vendorPresent(pciid.Intel):
		p.unset("there is no Level Zero driver here", levelZeroDrivers)
	case len(libraries) == 0:
		p.set(levelZeroDrivers, os.DevNull, "loads no Level Zero driver")
	case unwanted:
		p.set(levelZeroDrivers, strings.Join(libraries, ","), "loads only the chosen devices' Level Zero drivers")
	case strings.TrimSpace(p.env.Get(levelZeroDrivers)) == "":
		p.unset("the Level Zero loader crashes on an empty one", levelZeroDrivers)
	}
	p.hide(func(s Sight) bool {
		return s.Route.API == detect.LevelZero && !slices.Contains(libraries, s.Route.Library)
	})
	return nil
}
