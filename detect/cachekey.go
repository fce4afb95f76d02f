package detect

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/accel/accel/detect/internal/cache"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/linker"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/variables"
)

// cacheKey covers all that an answer depends on and that is known without reading the .icd files.
// The libraries that those name are covered by watched.key.
func cacheKey(options Options, places places) string {
	env := environ.List(options.Env)
	root := machine.RootOf(env)
	key := cache.NewKey()

	var host unix.Utsname
	_ = unix.Uname(&host)
	key.Text(unix.ByteSliceToString(host.Nodename[:]), machine.Root("").Text("/proc/sys/kernel/random/boot_id"))
	key.File("/proc/self/exe")

	key.Text(settingsThatMatter(options)...)
	key.Text(options.SkipDrivers...)
	addCircumstances(key, env)
	for _, name := range mask.IntelConfigFiles() {
		key.File(name)
	}

	for _, source := range places.sources {
		key.File(source.Name())
	}
	for _, place := range slices.Concat(places.vulkan, places.egl) {
		key.File(place.Path)
	}
	key.Text(places.levelZeroLoader)
	key.File(linker.CacheFile)
	for _, dir := range linker.SystemDirs() {
		key.File(dir)
	}

	key.Listing(root.Path(machine.PCIDevices))
	for _, class := range hardware.NodeClasses() {
		key.Listing(root.Path("/sys/class", class))
	}
	// Two jobs on a node can have equal variables, and cgroups that allow different GPUs.
	for _, node := range root.Nodes() {
		key.Text(node.Path, strconv.FormatBool(node.Denied == nil))
	}
	addAMDToKey(key, root)
	addNVIDIAToKey(key, root, env)
	return key.String()
}

// settingsThatMatter holds the name alone of a variable that a profile removes, which to a launch that
// keeps that variable is no part of the key.
func settingsThatMatter(options Options) []string {
	known := variables.All()
	settings := slices.Clone(options.AlsoKeyedOn)
	for _, entry := range options.Env {
		if name, _, _ := strings.Cut(entry, "="); known.Of(name).Is(variables.ChangesAnswers) || slices.Contains(options.AlsoKeyedOn, name) {
			settings = append(settings, entry)
		}
	}
	slices.Sort(settings)
	return settings
}

// addCircumstances covers what makes a driver fail for one process and not for the next. CUDA reserves much
// address space, and PoCL must write under the home.
func addCircumstances(key *cache.Key, env environ.List) {
	for _, resource := range []int{
		unix.RLIMIT_AS, unix.RLIMIT_DATA, unix.RLIMIT_STACK, unix.RLIMIT_MEMLOCK, unix.RLIMIT_NOFILE, unix.RLIMIT_NPROC, unix.RLIMIT_FSIZE,
	} {
		var limit unix.Rlimit
		_ = unix.Getrlimit(resource, &limit)
		key.Text(strconv.FormatUint(limit.Cur, 16))
	}
	key.Text(env.Get("HOME"), env.Get("XDG_CACHE_HOME"), strconv.FormatBool(unix.Access(env.Get("HOME"), unix.W_OK) == nil))
}

// watched is what only a probe can name, and each launch must look at again.
type watched struct {
	Libraries []string
	// Cards holds PCI addresses. A card that leaves its kernel driver renumbers the rest.
	Cards []string
}

// key covers the libraries' files, and each place on the library path where one that is known by a bare name
// could appear. It leaves out those directories' own times, since the working directory is often among them.
func (w watched) key(env environ.List) string {
	key := cache.NewKey()
	dirs := linker.LibraryPath(env)
	for _, library := range w.Libraries {
		if strings.Contains(library, "/") {
			key.File(library)
			continue
		}
		for _, dir := range dirs {
			key.File(filepath.Join(dir, library))
		}
	}
	root := machine.RootOf(env)
	for _, address := range w.Cards {
		key.Text(root.KernelDriver(address))
	}
	return key.String()
}
