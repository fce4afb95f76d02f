package detect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/variables"
)

// learnRusticl finds the value of RUSTICL_ENABLE that leaves each device alone.
// It tries DRIVER:INDEX for each Mesa driver that may be behind a device.
func (p *prober) learnRusticl() {
	for _, driver := range p.driversWithDevices(hardware.Rusticl) {
		if len(driver.devices) == 1 {
			continue
		}
		var values []string
		for _, device := range driver.devices {
			for index := range len(driver.devices) + spareIndices {
				value := mesaDriver(device) + ":" + strconv.Itoa(index)
				if !slices.Contains(values, value) {
					values = append(values, value)
				}
			}
		}
		p.runner.learnMasks(driver, variables.RusticlDevices, values)
	}
}

func mesaDriver(device reportedDevice) string {
	if strings.HasPrefix(device.Name, "zink") {
		return "zink"
	}
	return cmp.Or(hardware.GPUFamily(device.VendorID).MesaDriver, "llvmpipe")
}

// rusticlIsSwitchedOn reports whether RUSTICL_ENABLE names the CPU, or the Mesa driver of one of the cards.
func rusticlIsSwitchedOn(env environ.List, cards []machine.Card) bool {
	words := []string{"llvmpipe", "swrast"}
	for _, card := range cards {
		if word := hardware.GPUFamily(card.VendorID).MesaDriver; word != "" {
			words = append(words, word)
		}
	}
	return mentionsAny(env.Get(variables.RusticlDevices), words...)
}
