package detect

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/icd"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/variables"
)

// findGraphics asks each Vulkan driver without a loader, and each EGL vendor alone through glvnd.
func (s *prober) findGraphics(cards []machine.Card) {
	known := variables.All()
	env := s.env.Without(known.Names(variables.Vulkan | variables.OpenGL)...)
	s.addGraphics(hardware.Vulkan, s.places.vulkan, func(driver hardware.Driver) child.Question {
		return child.Question{Through: binding.VulkanDriver, Library: driver.Library, Env: env}
	})
	if glvnd := s.find(eglLoader); glvnd != "" {
		s.addGraphics(hardware.EGL, s.places.egl, func(driver hardware.Driver) child.Question {
			return child.Question{Through: binding.EGL, Library: glvnd, Env: env.With(variables.EGLVendors, driver.Files[0])}
		})
	}
	// Distributions install every vendor's driver. Without its hardware, one of theirs is not worth a child, and one that is
	// left unasked must not pass for hiding a card.
	present := s.vendorsWithHardware(cards)
	s.graphics = slices.DeleteFunc(s.graphics, func(l *driverResult) bool {
		owner := hardware.DriverOf(l.Kind).VendorID
		packaged := strings.HasPrefix(l.Files[0], "/usr/share/") && l.Kind != hardware.NVIDIAGraphics // NVIDIA's makes its own nodes
		return owner != 0 && !slices.Contains(present, owner) && (packaged || l.Skipped && len(present) > 0)
	})
}

func (s *prober) addGraphics(api hardware.API, places []icd.Place, question func(hardware.Driver) child.Question) {
	manifests := icd.ReadManifests(places)
	var seen []os.FileInfo
	for _, manifest := range manifests {
		if manifest.Foreign {
			continue
		}
		l := &driverResult{Driver: hardware.Driver{API: api, Kind: hardware.OtherGraphics, Library: manifest.Library, Files: []string{manifest.File}}}
		if driver := hardware.DriverIn(manifest.Library); driver.Graphics {
			l.Kind = driver.Kind
		}
		for _, other := range manifests {
			if other.IsTwinOf(manifest.Library) {
				l.Files = append(l.Files, other.File)
			}
		}
		l.Skipped, l.named = s.skips(l.Driver), manifest.Named
		if !slices.Contains(s.options.Unasked, l.Kind) {
			s.watch(manifest.File)
		}
		switch {
		case l.Skipped:
		case manifest.Err != nil:
			l.failure, l.missing = "cannot be read: "+manifest.Err.Error(), true
		default:
			l.Library = cmp.Or(s.find(manifest.Library), manifest.Library)
			file, err := os.Stat(l.Library)
			if err == nil && slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(file, other) }) {
				continue
			}
			if seen, l.question = append(seen, file), question(l.Driver); err != nil && api == hardware.EGL { // glvnd would not say
				l.failure, l.missing = "cannot be loaded: "+manifest.Library+" is not there", true
			}
		}
		s.graphics = append(s.graphics, l)
	}
}

// joinGraphics adds routes to the devices that compute drivers listed, and the GPUs that only Vulkan reaches.
func joinGraphics(devices []hardware.Device, listings []*driverResult) []hardware.Device {
	for i, l := range listings {
		known := len(devices)
		for place, seen := range l.devices {
			same := samePhysicalDevices(devices[:known], l, place)
			if len(same) == 0 && l.API == hardware.Vulkan {
				same = []int{len(devices)}
				devices = append(devices, hardware.Device{
					Name: seen.Name, Type: hardware.GPU, Integrated: seen.Integrated, VendorID: seen.VendorID, DeviceID: seen.DeviceID,
					PCI: seen.PCI, Memory: seen.Memory,
				})
			}
			for _, position := range same {
				// A driver that the user has named stands in for the one that is installed.
				replaced := !l.named && slices.ContainsFunc(listings[:i], func(earlier *driverResult) bool {
					return earlier.named && earlier.API == l.API && slices.ContainsFunc(devices[position].Routes, earlier.gave)
				})
				seen.route.Replaced = replaced
				devices[position].Routes = append(devices[position].Routes, seen.route)
			}
		}
	}
	return devices
}

func (l *driverResult) gave(route hardware.Route) bool {
	return route.API == l.API && route.Library == l.Library
}

// samePhysicalDevices goes by address, then by UUID, then by id and order. There are several where a card is listed in parts.
func samePhysicalDevices(devices []hardware.Device, l *driverResult, place int) []int {
	seen := l.devices[place]
	if hardware.Type(seen.Type) == hardware.CPU {
		return []int{0}
	}
	where := func(holds func(hardware.Device) bool) (positions []int) {
		for i, device := range devices {
			comparable := device.PCI == "" || seen.PCI == "" || device.PCI == seen.PCI
			if device.IsRealGPU() && device.VendorID == seen.VendorID && comparable && holds(device) {
				positions = append(positions, i)
			}
		}
		return positions
	}
	if placed := where(func(device hardware.Device) bool { return seen.PCI != "" && device.PCI == seen.PCI }); placed != nil {
		return placed
	}
	unique := seen.UUID != "" && l.count(func(other reportedDevice) bool { return other.UUID == seen.UUID }) == 1
	hasUUID := func(route hardware.Route) bool { return unique && strings.TrimPrefix(route.UUID, "GPU-") == seen.UUID }
	if named := where(func(device hardware.Device) bool { return slices.ContainsFunc(device.Routes, hasUUID) }); len(named) == 1 {
		return named
	}
	if seen.route.Driver == hardware.NVIDIAGraphics && seen.UUID != "" { // it has CUDA's UUIDs, so this is another card
		return nil
	}
	// Order means something only where both list all of the model.
	isTwin := func(other reportedDevice) bool {
		return other.VendorID == seen.VendorID && other.DeviceID == seen.DeviceID
	}
	twins := where(func(device hardware.Device) bool {
		return device.DeviceID == seen.DeviceID || device.DeviceID == 0 && device.Name == seen.Name
	})
	if len(twins) != l.count(isTwin) {
		return nil
	}
	before := driverResult{devices: l.devices[:place]}
	return twins[before.count(isTwin):][:1]
}
