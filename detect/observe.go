package detect

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/icd"
	"github.com/accel/accel/internal/linker"
)

const (
	vulkanLoader = "libvulkan.so.1"
	eglLoader    = "libEGL.so.1"
)

// Observation is what a program would be shown through one API.
type Observation struct {
	API hardware.API
	// Library is the loader or runtime that was asked, or "" if the machine has none.
	Library string
	// Failure completes a sentence about Library, or is "".
	Failure string
	// Fatal means that the failure would end or hang a program, and not merely show it nothing.
	Fatal bool
	// Devices have no routes.
	Devices []hardware.Device
}

// Observe asks each API's real loader, with all its drivers together, as a program started in
// options.Env would. It uses the loaders that options.Command links, and never the cache.
func Observe(options Options) []Observation {
	asker := newAsker(options.Timeout)
	defer asker.announceDelay(options.Waiting)()
	dirs := linker.Inspect(options.Command, options.Env).Dirs
	var prefixDirs []string
	for _, prefix := range icd.Prefixes(options.Env, options.Command) {
		prefixDirs = append(prefixDirs, prefix+"/lib")
	}
	find := func(name string) string { return cmp.Or(linker.Find(name, dirs), linker.FindIn(name, prefixDirs)) }
	observations := []Observation{
		{API: hardware.OpenCL, Library: find("libOpenCL.so.1")},
		{API: hardware.LevelZero, Library: find(levelZeroLoader)},
		{API: hardware.CUDA, Library: find(cudaDriver)},
		{API: hardware.HIP, Library: linker.FindHIP(append(dirs, prefixDirs...))},
	}
	observations = append(observations, Observation{API: hardware.Vulkan, Library: preloaded(options.Env, vulkanLoader, find(vulkanLoader))},
		Observation{API: hardware.EGL, Library: find(eglLoader)})
	through := map[hardware.API]binding.Interface{
		hardware.OpenCL: binding.OpenCLLoader, hardware.LevelZero: binding.LevelZero, hardware.CUDA: binding.CUDA, hardware.HIP: binding.HIP,
		hardware.Vulkan: binding.VulkanLoader, hardware.EGL: binding.EGL,
	}
	var group sync.WaitGroup
	for i := range observations {
		if o := &observations[i]; o.Library != "" && (!o.API.IsGraphics() || !slices.Contains(options.Unasked, hardware.OtherGraphics)) {
			group.Go(func() {
				o.take(asker.ask(o.Library, child.Question{Through: through[o.API], Library: o.Library, Env: options.Env}))
			})
		}
	}
	group.Wait()
	return observations
}

func (o *Observation) take(answer binding.Answer, err error) {
	if err != nil {
		o.Failure, o.Fatal = err.Error(), answer.LoadError == "" && answer.Error == ""
	}
	for _, platform := range answer.Platforms {
		for _, seen := range platform.Devices {
			o.Devices = append(o.Devices, hardware.Device{
				Name: seen.Name, Type: hardware.Type(seen.Type), VendorID: seen.VendorID, DeviceID: seen.DeviceID, PCI: seen.PCI, UUID: seen.UUID,
			})
		}
	}
}

// preloaded is the library in LD_PRELOAD that stands in for a name, or else the one that was found.
func preloaded(env environ.List, name, found string) string {
	for library := range strings.FieldsSeq(strings.ReplaceAll(env.Get("LD_PRELOAD"), ":", " ")) {
		if strings.HasPrefix(filepath.Base(library), strings.TrimSuffix(name, ".1")) {
			return library
		}
	}
	return found
}
