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

// runner puts questions to probe children, and knows which drivers have yet to answer.
type runner struct {
	timeout time.Duration
	// followUps limits how many children ask a driver again at once. A node with 64 GPUs needs over a hundred in all.
	followUps      chan struct{}
	followUpFailed atomic.Bool
	// children is read-locked by each question that is under way.
	children sync.RWMutex

	mutex sync.Mutex
	// pending counts the running children by the name of their driver.
	pending map[string]int
}

func newRunner(timeout time.Duration) *runner {
	return &runner{
		timeout:   timeout,
		followUps: make(chan struct{}, max(8, runtime.NumCPU())),
		pending:   map[string]int{},
	}
}

// ask puts one question to a new child. An error completes a sentence about the driver.
func (r *runner) ask(driverName string, question child.Question) (binding.Answer, error) {
	r.children.RLock()
	defer r.children.RUnlock()
	r.addPending(driverName, +1)
	defer r.addPending(driverName, -1)
	answer, err := child.Ask(question, r.timeout)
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

// awaitChildren returns when no child is left, so that the program inherits none. The timeout bounds each.
func (r *runner) awaitChildren() {
	r.children.Lock()
	defer r.children.Unlock()
}

// askAgain asks a driver once more, with some variables set, and returns the devices that it then reports.
func (r *runner) askAgain(driver *driverResult, settings map[string]string) []reportedDevice {
	r.followUps <- struct{}{}
	defer func() { <-r.followUps }()
	question := driver.question
	for name, value := range settings {
		question.Env = environ.List(question.Env).With(name, value)
	}
	answer, err := r.ask(driver.source(), question)
	if err != nil {
		r.followUpFailed.Store(true)
	}
	again := driverResult{Driver: driver.Driver}
	again.setAnswer(answer)
	return again.devices
}

// askUnderEach asks a driver again under each value of a variable, and returns the devices for each value.
func (r *runner) askUnderEach(driver *driverResult, variable string, values []string) [][]reportedDevice {
	lists := make([][]reportedDevice, len(values))
	var group sync.WaitGroup
	for i, value := range values {
		group.Go(func() { lists[i] = r.askAgain(driver, map[string]string{variable: value}) })
	}
	group.Wait()
	return lists
}

func (r *runner) addPending(driverName string, change int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.pending[driverName] += change
	if r.pending[driverName] == 0 {
		delete(r.pending, driverName)
	}
}

// announceDelay calls announce, unless that is nil, with the drivers that have not answered after announceAfter.
func (r *runner) announceDelay(announce func(drivers []string)) (cancel func()) {
	timer := time.AfterFunc(announceAfter, func() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if announce != nil && len(r.pending) > 0 {
			announce(slices.Sorted(maps.Keys(r.pending)))
		}
	})
	return func() { timer.Stop() }
}
