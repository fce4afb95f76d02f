package ui

import (
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hardware"
)

// DeviceLabels names each device so that twins can be told apart.
func DeviceLabels(devices []hardware.Device) []string {
	namesakes, numbered := map[string]int{}, map[string]int{}
	for _, device := range devices {
		namesakes[device.Name]++
	}
	labels := make([]string, len(devices))
	for i, device := range devices {
		switch numbered[device.Name]++; {
		case namesakes[device.Name] == 1:
			labels[i] = device.Name
		case device.PCI == "":
			labels[i] = device.Name + " #" + strconv.Itoa(numbered[device.Name])
		default:
			labels[i] = strings.TrimSpace(device.Name + " " + device.PCI + " " + device.Part)
		}
	}
	return labels
}
