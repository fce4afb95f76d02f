package detect

import (
	"cmp"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/hardware"
)

// driverResult is one driver and what it said.
type driverResult struct {
	hardware.Driver
	question child.Question
	devices  []reportedDevice
	// failure completes a sentence about the driver, or is "".
	failure string
	// missing marks a failure that only a new file can cure.
	missing bool
	// named marks a graphics driver that a variable points at.
	named bool
}

// reportedDevice is one device as one driver reported it.
type reportedDevice struct {
	binding.Device
	route hardware.Route
}

func (l *driverResult) take(answer binding.Answer) {
	l.devices, l.EmptyPlatforms = nil, nil
	for _, platform := range answer.Platforms {
		if len(platform.Devices) == 0 && l.API == hardware.OpenCL {
			l.EmptyPlatforms = append(l.EmptyPlatforms, platform.Name)
			if kind := reportedKind(l.API, platform, binding.Device{}); kind != hardware.OtherDriver {
				l.Kind = kind
			}
		}
		for _, device := range platform.Devices {
			l.devices = append(l.devices, l.sight(platform, device))
		}
	}
	if len(l.devices) > 0 {
		l.Kind = l.devices[0].route.Driver
	}
}

func (l *driverResult) sight(platform binding.Platform, device binding.Device) reportedDevice {
	route := hardware.Route{
		API: l.API, Driver: reportedKind(l.API, platform, device), Library: l.Library, Index: len(l.devices),
		Name: device.Name, VendorID: device.VendorID, UUID: device.UUID,
		Platform: platform.Name, DriverVersion: device.DriverVersion,
		FP64: hardware.NoFP64, FP16: device.FP16, USM: device.USM, SPIRV: device.SPIRV, Extensions: device.Extensions,
		Tiles: device.Tiles, ComputeUnits: device.ComputeUnits,
		MaxAllocation: device.MaxAllocation, MaxWorkGroup: device.MaxWorkGroup, LocalMemory: device.LocalMemory,
	}
	route.Emulator = isEmulator(route, hardware.Type(device.Type))
	if l.API.IsGraphics() {
		route.Driver, route.Emulator = l.Kind, false
		route.DeviceID, route.DriverUUID, route.DriverBuild = device.DeviceID, device.DriverUUID, device.DriverBuild
	}
	if device.FP64 && device.SoftFP64 {
		route.FP64 = hardware.EmulatedFP64
	} else if device.FP64 {
		route.FP64 = hardware.NativeFP64
	}
	return reportedDevice{device, route}
}

func (l *driverResult) source() string {
	if len(l.Files) > 0 {
		return l.Files[0]
	}
	return cmp.Or(l.Library, hardware.GPUFamily(hardware.DriverOf(l.Kind).VendorID).ControlNode)
}
