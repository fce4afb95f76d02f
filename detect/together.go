package detect

import (
	"slices"
	"sync"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/hardware"
)

// ObserveTogether loads some of an inventory's OpenCL drivers into one process, as a loader would in options.Env.
// Drivers that work alone can abort there, as when each brings its own LLVM. The result is cached for as long as the
// inventory is.
func ObserveTogether(options Options, inventory *hardware.Inventory, libraries []string) Observation {
	return observeCached(options, inventory, libraries, func(runner *runner) Observation {
		observe := func(observation *Observation, order []string) {
			question := child.Question{
				Through: binding.OpenCLDriver, Library: order[0], Beside: order[1:], Env: options.Env,
			}
			observation.setAnswer(runner.ask("the OpenCL drivers together", question))
		}
		// A loader goes by the order of the directory, which no setting fixes, so the reverse is tried too.
		reversed := slices.Clone(libraries)
		slices.Reverse(reversed)
		forwards := Observation{API: hardware.OpenCL}
		backwards := Observation{API: hardware.OpenCL}
		var group sync.WaitGroup
		group.Go(func() { observe(&forwards, libraries) })
		group.Go(func() { observe(&backwards, reversed) })
		group.Wait()
		if backwards.Fatal {
			return backwards
		}
		return forwards
	})
}
