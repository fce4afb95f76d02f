package detect

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/environ"
)

const announceAfter = 2 * time.Second

// runner puts questions to probe children, and knows which are still out.
type runner struct {
	timeout time.Duration
	// followUps bounds the children that ask a driver again, of which 64 GPUs need over a hundred.
	followUps chan struct{}
	// anyFailed is set when a follow-up question fails.
	anyFailed atomic.Bool

	mutex   sync.Mutex
	pending map[string]int
}

func newAsker(timeout time.Duration) *runner {
	return &runner{timeout: timeout, followUps: make(chan struct{}, max(8, runtime.NumCPU())), pending: map[string]int{}}
}

// ask returns an error that completes a sentence about the driver.
func (a *runner) ask(driver string, question child.Question) (binding.Answer, error) {
	a.note(driver, +1)
	defer a.note(driver, -1)
	answer, err := child.Ask(question, a.timeout)
	switch {
	case err != nil:
		return binding.Answer{}, err
	case answer.LoadError != "":
		return answer, errors.New("cannot be loaded: " + answer.LoadError)
	case answer.Error != "":
		return answer, errors.New("failed: " + answer.Error)
	}
	return answer, nil
}

// again asks a driver once more, with some variables set, and returns what it then lists.
func (a *runner) again(l *driverResult, settings map[string]string) []reportedDevice {
	a.followUps <- struct{}{}
	defer func() { <-a.followUps }()
	question := l.question
	for name, value := range settings {
		question.Env = environ.List(question.Env).With(name, value)
	}
	answer, err := a.ask(l.source(), question)
	if err != nil {
		a.anyFailed.Store(true)
	}
	other := driverResult{Driver: l.Driver}
	other.take(answer)
	return other.devices
}

// under asks a driver again for each value of a variable.
func (a *runner) under(l *driverResult, variable string, values []string) [][]reportedDevice {
	lists := make([][]reportedDevice, len(values))
	var group sync.WaitGroup
	for i, value := range values {
		group.Go(func() { lists[i] = a.again(l, map[string]string{variable: value}) })
	}
	group.Wait()
	return lists
}

// learnMasks finds which value of a variable leaves which device, by trying each. The listed order
// is no guide: Intel's 22.49 driver lists an Arc first and masks it as 1. Devices that look alike
// are paired with the values in order.
func (a *runner) learnMasks(l *driverResult, variable string, values []string) (allLearnt bool) {
	for i, left := range a.under(l, variable, values) {
		if len(left) != 1 {
			continue
		}
		if found := slices.IndexFunc(l.devices, func(seen reportedDevice) bool {
			return seen.route.Mask == "" && seen.looksLike(left[0])
		}); found >= 0 {
			l.devices[found].route.Mask = values[i]
		}
	}
	return !slices.ContainsFunc(l.devices, func(seen reportedDevice) bool { return seen.route.Mask == "" })
}

// looksLike leaves out the UUID, which without a PCI address changes with the mask.
func (s reportedDevice) looksLike(other reportedDevice) bool {
	return s.PCI == other.PCI && s.DeviceID == other.DeviceID && s.Name == other.Name
}

func (a *runner) note(driver string, change int) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.pending[driver] += change; a.pending[driver] == 0 {
		delete(a.pending, driver)
	}
}

func (a *runner) announceDelay(announce func(drivers []string)) (cancel func()) {
	timer := time.AfterFunc(announceAfter, func() {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		if announce != nil && len(a.pending) > 0 {
			announce(slices.Sorted(maps.Keys(a.pending)))
		}
	})
	return func() { timer.Stop() }
}
