package launcher

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/accel/accel/internal/assign"
	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/program"
	"github.com/accel/accel/internal/words"
	"github.com/accel/accel/profiles"
)

// Queued describes a job that has joined the queue.
type Queued struct {
	// Wants is such as `2 devices of "gpu"`, and Why says what was in the way when it joined.
	Wants, Why string
	// Place is its place in the queue just now, from 1, or 0 if that cannot be told.
	Place func() int
}

// Unrunnable is the error for a command that could not be started after a wait. Like Exec's, it wraps an Errno.
type Unrunnable struct{ error }

func (u *Unrunnable) Unwrap() error { return u.error }

// waitFor says how a claim is to wait. Call done when it has.
func (h *Host) waitFor(j job, launch Launch, pool []profiles.Choice, count int) (wait claim.Wait, done func()) {
	left := func() {}
	wait.Deadline = h.deadline(j)
	wait.Check = func() error { return h.checkBeforeWaiting(j, launch, pool, count) }
	wait.Announce = func(busy *claim.Busy, place func() int) {
		wants := words.Count(count, "device") + " of " + launch.Selection.Title
		left = h.settings.Queued(Queued{Wants: wants, Why: firstBusyReason(launch.Selection, *busy), Place: place})
	}
	return wait, func() { left() }
}

// deadline is the zero time for none.
func (h *Host) deadline(j job) time.Time {
	if j.Wait == nil || j.Wait.Timeout == nil {
		return time.Time{}
	}
	return h.settings.Started.Add(*j.Wait.Timeout)
}

// checkBeforeWaiting finds what would be sure to fail after the wait: a missing program, or devices of which none can
// be planned.
func (h *Host) checkBeforeWaiting(j job, launch Launch, pool []profiles.Choice, count int) (err error) {
	if j.forHold {
		return nil
	}
	if target := launch.Target; target.Name != "" && target.Path == "" {
		cause := syscall.ENOENT
		for _, path := range program.Candidates(target.Name, launch.probe.Env) {
			if _, err := os.Stat(path); err == nil {
				cause = syscall.EACCES
			}
		}
		return &Unrunnable{fmt.Errorf("cannot run %q: %w", target.Name, cause)}
	}
	if j.rank != nil { // each rank plans for its own share
		return nil
	}
	for first := 0; first+count <= len(pool); first++ {
		trial := launch
		trial.Selection = assign.Taken(launch.Selection, profiles.IDs(pool[first:first+count]), "")
		if _, err = h.sealAndPlan(j, trial); err == nil {
			return nil
		}
	}
	return &Unplannable{err}
}
