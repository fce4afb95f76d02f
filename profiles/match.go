package profiles

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/bytesize"
	"github.com/accel/accel/internal/pciid"
)

// subject is a device as seen on one route. A CPU without a driver is seen on the zero route.
type subject struct {
	device  *detect.Device
	route   *detect.Route
	drivers []detect.Driver
}

// miss returns why the condition does not hold, as the end of a sentence about the device, or "".
func (c condition) miss(s subject) string {
	if c.key == "require" {
		for _, v := range c.values {
			if !s.has(v.text) {
				return s.lacks(v.text)
			}
		}
		return ""
	}
	for _, v := range c.values {
		if s.matches(c.key, v) {
			return ""
		}
	}
	return c.reason(s)
}

func (s subject) matches(key string, v value) bool {
	device := s.device
	switch key {
	case "type":
		return string(device.Type) == v.text
	case "vendor":
		return uint64(device.VendorID) == v.number
	case "kind":
		return device.Type == detect.GPU && device.Integrated == (v.text == "integrated")
	case "family":
		return family(device) == v.text
	case "driver":
		return string(s.route.Driver) == v.text || slices.ContainsFunc(s.drivers, func(driver detect.Driver) bool {
			return driver.API == s.route.API && driver.Library == s.route.Library && namesFile(v, driver.Files...)
		})
	case "name":
		return nameMatches(v.text, device.Name) || nameMatches(v.text, s.route.Name)
	case "device_id":
		return uint64(device.DeviceID) == v.number && (v.vendor == 0 || v.vendor == uint64(device.VendorID))
	case "pci":
		return device.PCI == v.text || strings.HasSuffix(device.PCI, ":"+v.text)
	case "uuid": // it names the device, though not every driver reports it
		return slices.ContainsFunc(device.Routes, func(route detect.Route) bool { return uuidDigits(route.UUID) == uuidDigits(v.text) })
	}
	return device.Memory >= v.number
}

func (c condition) reason(s subject) string {
	device, wanted := s.device, c.join(" or ")
	switch c.key {
	case "type":
		return "is not " + strings.NewReplacer("gpu", "a GPU", "cpu", "a CPU", "accelerator", "an accelerator").Replace(wanted)
	case "vendor":
		return "is not made by " + wanted
	case "kind":
		if device.Type != detect.GPU {
			return "is not a GPU"
		}
		return "is not " + wanted
	case "family":
		if device.Type != detect.GPU {
			return "is not a GPU"
		}
		return "is not a discrete " + strings.NewReplacer("arc", "Arc", "flex", "Flex", "max", "Max").Replace(wanted) + " card"
	case "driver":
		return "is not reached through " + wanted
	case "name":
		return `is not named "` + c.join(`" or "`) + `"`
	case "device_id":
		if device.DeviceID == 0 {
			return "has no PCI device id"
		}
		return fmt.Sprintf("has device id 0x%04x, not %s", device.DeviceID, wanted)
	case "pci":
		if device.PCI == "" {
			return "has no PCI address"
		}
		return "is not at " + wanted
	case "uuid":
		return "has another UUID"
	}
	if device.Memory == 0 {
		return "does not say how much memory it has"
	}
	return "has " + bytesize.Format(device.Memory) + ", less than " + wanted
}

func (s subject) has(capability string) bool {
	route := s.route
	switch capability {
	case "fp64":
		return route.FP64 == detect.NativeFP64
	case "fp64-any":
		return route.FP64 == detect.NativeFP64 || route.FP64 == detect.EmulatedFP64 || route.CanEmulateFP64
	case "fp16":
		return route.FP16
	case "usm":
		return route.USM
	case "spirv":
		return route.SPIRV
	}
	return slices.Contains(strings.Fields(strings.ToLower(route.Extensions)), capability)
}

func (s subject) lacks(capability string) string {
	switch {
	case s.route.API == "":
		return "has no driver"
	case capability == "fp64" && s.has("fp64-any"):
		return "has no fp64 in hardware (fp64-any would emulate it)"
	case capability == "fp64-any":
		return "has no fp64, not even emulated"
	}
	return "has no " + capability
}

// family goes by the id, because some integrated GPUs are named Arc and old drivers name no card.
func family(device *detect.Device) string {
	if device.VendorID != pciid.Intel || device.Type != detect.GPU {
		return ""
	}
	known := pciid.IntelFamily(device.DeviceID)
	if known == "" && !device.Integrated && strings.Contains(device.Name, "Arc") {
		return "arc"
	}
	return known
}

func namesFile(v value, files ...string) bool {
	return slices.ContainsFunc(files, func(file string) bool { return strings.EqualFold(filepath.Base(file), v.text) })
}

// nameMatches tries the pattern as plain text first, since names such as "Graphics [0x5693]" hold
// brackets. It also tries the name without its trademark signs, which nobody types.
func nameMatches(pattern, name string) bool {
	name = strings.ToLower(name)
	plain := strings.Join(strings.Fields(strings.NewReplacer("(r)", "", "(tm)", "").Replace(name)), " ")
	if strings.Contains(name, pattern) || strings.Contains(plain, pattern) {
		return true
	}
	// To path.Match a slash is special, and here it is not.
	noSlash := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	glob := strings.ReplaceAll(noSlash(pattern), "[0x", `\[0x`) // an id in its brackets is no class
	whole, _ := path.Match(glob, noSlash(name))
	unmarked, _ := path.Match(glob, noSlash(plain))
	return name != "" && (whole || unmarked)
}
