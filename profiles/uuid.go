package profiles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
)

// parseUUID takes a whole UUID, or its start.
func parseUUID(text string) (value, *hint.Error) {
	digits := uuidDigits(text)
	if digits == "" || len(digits) > 32 || strings.Trim(digits, "0123456789abcdef") != "" {
		return value{}, hint.Errorf("uuid %q is neither a UUID nor the start of one", text).
			Hintf("copy it from `accel devices -v`, nvidia-smi -L or rocminfo")
	}
	return value{text: text}, nil
}

func uuidDigits(uuid string) string {
	uuid = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(uuid), "gpu-"), "mig-")
	return strings.ReplaceAll(uuid, "-", "")
}

// uuidStarting returns the digits of the device's UUID that has a prefix, or "". Any route's will do, since not every
// driver reports one.
func uuidStarting(device hardware.Device, prefix string) string {
	for _, route := range device.Routes {
		if digits := uuidDigits(route.UUID); strings.HasPrefix(digits, uuidDigits(prefix)) {
			return digits
		}
	}
	return ""
}

// ambiguousUUID describes a prefix in the profile's keys that fits several cards, or is "".
func (p Profile) ambiguousUUID(inventory *hardware.Inventory) string {
	for _, c := range p.conditions {
		if c.key.name != "uuid" {
			continue
		}
		for _, prefix := range c.texts() {
			var fitting []string
			for _, device := range inventory.Devices {
				if uuid := uuidStarting(device, prefix); uuid != "" && !slices.Contains(fitting, uuid) {
					fitting = append(fitting, uuid)
				}
			}
			if len(fitting) > 1 {
				return fmt.Sprintf("%d devices have a UUID that starts with %s; give more of it", len(fitting), prefix)
			}
		}
	}
	return ""
}
