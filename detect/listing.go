package detect

import (
	"cmp"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/hardware"
)

// listing is one driver and what it said.
type listing struct {
	hardware.Driver
	question  child.Question
	sightings []sighting
	// failure completes a sentence about the driver, or is "".
	failure string
	// missing marks a failure that only a new file can cure.
	missing bool
	// named marks a graphics driver that a variable points at.
	named bool
}

// sighting is one device as one driver reported it.
type sighting struct {
	binding.Device
	route hardware.Route
}

func (l *listing) take(answer binding.Answer) {
	l.sightings, l.EmptyPlatforms = nil, nil
	for _, platform := range answer.Platforms {
		if len(platform.Devices) == 0 && l.API == hardware.OpenCL {
			l.EmptyPlatforms = append(l.EmptyPlatforms, platform.Name)
			if kind := reportedKind(l.API, platform, binding.Device{}); kind != hardware.OtherDriver {
				l.Kind = kind
			}
		}
		for _, device := range platform.Devices {
			l.sightings = append(l.sightings, l.sight(platform, device))
		}
	}
	if len(l.sightings) > 0 {
		l.Kind = l.sightings[0].route.Driver
	}
}

func (l *listing) sight(platform binding.Platform, device binding.Device) sighting {
	route := hardware.Route{
		API: l.API, Driver: reportedKind(l.API, platform, device), Library: l.Library, Index: len(l.sightings),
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
	return sighting{device, route}
}

func (l *listing) source() string {
	if len(l.Files) > 0 {
		return l.Files[0]
	}
	return cmp.Or(l.Library, "/dev/kfd")
}
