package launcher

import (
	"cmp"
	"errors"
	"slices"

	"github.com/accel/accel/internal/claim"
)

// Lease is all that a launch holds against other processes: its claim, and its place among a job's ranks.
type Lease struct {
	held []*claim.Claim
	// record is the value for ACCEL_CLAIM, or "".
	record string
	// waited means that the claim spent time in the queue.
	waited bool
}

func (l Lease) with(held *claim.Claim) Lease {
	l.held = append(slices.Clip(l.held), held)
	l.record = cmp.Or(held.Record, l.record)
	l.waited = l.waited || held.Waited
	return l
}

// passOn has what is held outlive exec.
func (l Lease) passOn() error {
	for _, held := range l.held {
		if err := held.PassOn(); err != nil {
			return errors.New("cannot hand the claim to the program: " + err.Error())
		}
	}
	return nil
}

func (l Lease) release() {
	for _, held := range l.held {
		held.Release()
	}
}
