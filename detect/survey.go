package detect

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/icd"
	"github.com/accel/accel/internal/linker"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/variables"
)

// places is where drivers and loaders are mentioned. It is cheap enough to find at every launch.
type places struct {
	sources     []icd.Source
	vulkan, egl []icd.Place
	// levelZeroLoader is one that a prefix brings, or "" for the system's.
	levelZeroLoader string
}

func findPlaces(options Options) places {
	prefixes := icd.Prefixes(options.Env, options.Command)
	found := places{sources: icd.Sources(options.Env, options.ICDPaths, prefixes)}
	found.vulkan, found.egl = icd.VulkanPlaces(options.Env, prefixes), icd.EGLPlaces(options.Env)
	for _, prefix := range prefixes {
		found.levelZeroLoader = cmp.Or(found.levelZeroLoader, linker.FindIn(levelZeroLoader, []string{prefix + "/lib"}))
	}
	return found
}

// prober is one round of asking the drivers.
type prober struct {
	options Options
	places  places
	root    machine.Root
	// inherited is the caller's environment, and env the one that drivers are asked in.
	inherited, env    environ.List
	runner            *runner
	compute, graphics []*driverResult
	libraries         []string
	amdNodes          []machine.KFDNode
	inventory         hardware.Inventory
}

func newProber(options Options, places places) *prober {
	inherited := environ.List(options.Env)
	// One of the emulation variables makes emulated fp64 look native. The prefixed masks would
	// override the allocation, so the plan removes them too.
	env := inherited.Without(slices.Concat(mask.IntelFP64Variables(), mask.IntelOverrides(mask.Intel))...)
	return &prober{
		options: options, places: places, root: machine.RootOf(inherited),
		inherited: inherited, env: env, runner: newAsker(options.Timeout),
	}
}

func (s *prober) run() *probeResult {
	defer s.runner.announceDelay(s.options.Waiting)()
	s.findNVIDIA()
	s.findAMD()
	s.findLevelZero()
	s.findOpenCL()
	cards := s.root.Cards()
	s.findGraphics(cards)
	slices.Sort(s.libraries)
	watching := watched{Libraries: slices.Compact(s.libraries)}
	for _, card := range cards {
		watching.Cards = append(watching.Cards, card.Address)
	}
	// Taken first, so that a library that changes during the probe does not pass for the one asked.
	watchedKey := watching.key(s.inherited)

	s.list(slices.Concat(s.compute, s.graphics))
	s.learnNVIDIA()
	s.placeROCmOpenCL()
	s.learnPoCL()
	s.learnRusticl()
	s.learnIntel()

	s.inventory.Devices = s.describe(joinGraphics(join(s.compute), s.graphics), cards)
	s.identify(s.inventory.Devices)
	unsettled := s.runner.anyFailed.Load()
	for _, l := range slices.Concat(s.compute, s.graphics) {
		s.inventory.Drivers = append(s.inventory.Drivers, l.Driver)
		if l.failure != "" {
			s.inventory.Problems = append(s.inventory.Problems,
				hardware.Problem{API: l.API, Kind: l.Kind, Source: l.source(), Library: l.Library, Cause: l.failure})
			unsettled = unsettled || !l.missing
		}
	}
	s.inventory.SystemRuntimes = systemRuntimes()
	s.inventory.Vendors = s.vendorsPresent(cards)
	doubts := s.doubts(cards)
	s.inventory.Gaps = s.gaps(cards, doubts)
	return &probeResult{s.inventory, expiry{unsettled, doubts}, watching, watchedKey}
}

// find looks a library up, and notes it for the cache whether or not it is there.
func (s *prober) find(name string) string {
	path := linker.Find(name, linker.LibraryPath(s.inherited))
	s.watch(name, path)
	return path
}

func (s *prober) watch(libraries ...string) {
	s.libraries = append(s.libraries, slices.DeleteFunc(libraries, func(name string) bool { return name == "" })...)
}

// add enters a compute driver.
func (s *prober) add(api hardware.API, library string, files []string, question child.Question) *driverResult {
	l := &driverResult{Driver: hardware.Driver{API: api, Kind: hardware.DriverKind(hardware.DriverIn(library).Kind), Library: library, Files: files}, question: question}
	l.Skipped = s.skips(l.Driver)
	s.compute = append(s.compute, l)
	return l
}

// sealDenies reports whether the children that ask the drivers deny themselves a node.
func (s *prober) sealDenies(node string) bool {
	return slices.Contains(strings.Split(s.inherited.Get(variables.ProbeDenied), "\n"), s.root.Path(node))
}

// skips reports whether a driver is of no interest, or skip_drivers names it or one of its files.
func (s *prober) skips(driver hardware.Driver) bool {
	return slices.Contains(s.options.Unasked, driver.Kind) || slices.ContainsFunc(s.options.SkipDrivers, func(skip string) bool {
		return slices.ContainsFunc(append([]string{driver.Library}, driver.Files...), func(path string) bool {
			ending, starts := strings.CutPrefix(strings.ToLower(filepath.Base(path)), strings.ToLower(skip))
			return skip == path || starts && slices.Contains([]string{"", ".icd", ".json"}, ending)
		})
	})
}

// list asks the drivers side by side, so that those which hang share one timeout.
func (s *prober) list(listings []*driverResult) {
	var group sync.WaitGroup
	for _, l := range listings {
		if l.Skipped || l.failure != "" || l.question.Through == "" {
			continue
		}
		group.Go(func() {
			answer, err := s.runner.ask(l.source(), l.question)
			if err != nil {
				l.devices, l.failure = nil, err.Error()
				l.missing = l.missing || l.API.IsGraphics() && answer.LoadError != "" // as on a server without X's libraries
				return
			}
			if l.API == hardware.OpenCL {
				l.Library, l.missing = cmp.Or(answer.Library, l.Library), false
			}
			l.take(answer)
		})
	}
	group.Wait()
}

// of returns the drivers of a kind that listed a device.
func (s *prober) of(kind hardware.DriverKind) []*driverResult {
	return slices.DeleteFunc(slices.Clone(s.compute), func(l *driverResult) bool { return l.Kind != kind || len(l.devices) == 0 })
}
