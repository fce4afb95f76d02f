package detect

import (
	"cmp"
	"sync"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/icd"
	"github.com/accel/accel/internal/linker"
)

// Observation is what a program would be shown through one API.
type Observation struct {
	API API
	// Library is the loader or runtime that was asked, or "" if the machine has none.
	Library string
	// Failure completes a sentence about Library, or is "".
	Failure string
	// Fatal means that the failure would end or hang a program, and not merely show it nothing.
	Fatal bool
	// Devices have no routes.
	Devices []Device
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
		{API: OpenCL, Library: find("libOpenCL.so.1")},
		{API: LevelZero, Library: find(levelZeroLoader)},
		{API: CUDA, Library: find(cudaDriver)},
		{API: HIP, Library: linker.FindHIP(append(dirs, prefixDirs...))},
	}
	through := map[API]binding.Interface{OpenCL: binding.OpenCLLoader, LevelZero: binding.LevelZero, CUDA: binding.CUDA, HIP: binding.HIP}
	var group sync.WaitGroup
	for i := range observations {
		if o := &observations[i]; o.Library != "" {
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
			o.Devices = append(o.Devices, Device{Name: seen.Name, Type: Type(seen.Type), VendorID: seen.VendorID, DeviceID: seen.DeviceID, PCI: seen.PCI})
		}
	}
}
