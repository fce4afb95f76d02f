package detect

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/cache"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/icd"
	"github.com/accel/accel/internal/linker"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/privatedir"
	"github.com/accel/accel/internal/variables"
)

// ObserveTogether loads some of an inventory's OpenCL drivers into one process, as a loader would in
// options.Env. Drivers that work alone can abort there, as when each brings its own LLVM. The verdict
// is cached for as long as the inventory holds.
func ObserveTogether(options Options, inventory *hardware.Inventory, libraries []string) Observation {
	return observeOnce(options, inventory, libraries, func(asker *runner) Observation {
		// Loaders go by the directory's order, which no setting fixes.
		backwards := slices.Clone(libraries)
		slices.Reverse(backwards)
		observations := []Observation{{API: hardware.OpenCL}, {API: hardware.OpenCL}}
		var group sync.WaitGroup
		for i, order := range [][]string{libraries, backwards} {
			question := child.Question{Through: binding.OpenCLDriver, Library: order[0], Beside: order[1:], Env: options.Env}
			group.Go(func() { observations[i].take(asker.ask("the OpenCL drivers together", question)) })
		}
		group.Wait()
		if observations[1].Fatal {
			return observations[1]
		}
		return observations[0]
	})
}

// ObserveVulkan asks the loader that a program with these library directories would get, in options.Env. It is a failure
// if a program for Vulkan 1.0 would be shown other devices. The verdict is cached for as long as the inventory holds.
func ObserveVulkan(options Options, inventory *hardware.Inventory, libraryDirs []string) Observation {
	loader := preloaded(options.Env, vulkanLoader, cmp.Or(linker.FindIn(vulkanLoader, libraryDirs), vulkanLoader))
	files := []string{loader}
	for _, dir := range icd.VulkanDirs(options.Env, icd.Prefixes(options.Env, options.Command)) {
		if !machine.Root("").Exists(dir) {
			continue
		}
		files = append(files, dir+"/implicit_layer.d", dir+"/loader_settings.d/vk_loader_settings.json", dir+"/settings.d")
	}
	options.AlsoKeyedOn = []string{"NODEVICE_SELECT", "DISPLAY", "WAYLAND_DISPLAY"}
	for _, entry := range options.Env {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "VK_") || variables.All().Of(name).Is(variables.Vulkan|variables.OpenGL) {
			options.AlsoKeyedOn = append(options.AlsoKeyedOn, name)
		}
	}
	return observeOnce(options, inventory, files, func(asker *runner) Observation {
		newest, oldest := Observation{API: hardware.Vulkan, Library: loader}, Observation{}
		var group sync.WaitGroup
		group.Go(func() {
			newest.take(asker.ask(loader, child.Question{Through: binding.VulkanLoader, Library: loader, Env: options.Env}))
		})
		group.Go(func() {
			oldest.take(asker.ask(loader, child.Question{Through: binding.VulkanLoader10, Library: loader, Env: options.Env}))
		})
		group.Wait()
		missing := func(device hardware.Device) bool {
			return !slices.ContainsFunc(newest.Devices, func(other hardware.Device) bool {
				return other.Name == device.Name && other.PCI == device.PCI && other.UUID == device.UUID
			})
		}
		if newest.Failure == "" && (len(oldest.Devices) != len(newest.Devices) || slices.ContainsFunc(oldest.Devices, missing)) {
			newest.Failure = "shows a program for Vulkan 1.0 other devices"
		}
		return newest
	})
}

type storedObservation struct {
	Expiry      expiry
	Observation Observation
}

// observeOnce keeps what some files show under a plan's variables.
func observeOnce(options Options, inventory *hardware.Inventory, libraries []string, observe func(*runner) Observation) Observation {
	key := cache.NewKey()
	key.Text(inventory.Stamp)
	key.Text(settingsThatMatter(options)...)
	for _, library := range libraries {
		key.File(library)
	}
	entry := cache.Entry{Key: key.String()}
	if inventory.Stamp != "" {
		entry.Dirs = privatedir.Candidates(options.Env)
	}
	var record storedObservation
	holds := func(contents []byte) bool {
		record = storedObservation{}
		written, ok := entry.Decode(contents, &record)
		return ok && record.Expiry.allows(options, written)
	}
	if entry.Read(holds) {
		return record.Observation
	}
	defer entry.Lock(options.announceLock)()
	if entry.Read(holds) {
		return record.Observation
	}
	asker := newAsker(options.Timeout)
	defer asker.announceDelay(options.Waiting)()
	record.Observation = observe(asker)
	record.Expiry = expiry{Failed: record.Observation.Fatal}
	entry.Write(record)
	return record.Observation
}
