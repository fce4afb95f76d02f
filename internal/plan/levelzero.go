package plan

import (
	"os"
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/pciid"
	"github.com/accel/accel/internal/variables"
)

// listLevelZeroDrivers keeps the loader from the drivers that are not in use. A mask is not enough: a
// masked driver still loads and may crash, and the NPU's ignores the mask.
func (c control) listLevelZeroDrivers() error {
	libraries := c.libraries(hardware.LevelZero)
	inventory := c.request.Selection.Inventory
	unwanted := slices.ContainsFunc(inventory.Drivers, func(driver hardware.Driver) bool {
		return driver.API == hardware.LevelZero && !slices.Contains(libraries, driver.Library)
	})
	switch {
	case !c.vendorPresent(pciid.Intel):
		c.unset("there is no Level Zero driver here", variables.LevelZeroDrivers)
	case len(libraries) == 0:
		c.set(variables.LevelZeroDrivers, os.DevNull, "loads no Level Zero driver")
	case unwanted:
		c.set(variables.LevelZeroDrivers, strings.Join(libraries, ","), "loads only the chosen devices' Level Zero drivers")
	case strings.TrimSpace(c.env.Get(variables.LevelZeroDrivers)) == "":
		c.unset("the Level Zero loader crashes on an empty one", variables.LevelZeroDrivers)
	}
	c.hide(func(s VisibleRoute) bool { return !slices.Contains(libraries, s.Route.Library) })
	return nil
}
