package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

// Resolution is an order on its way to a plan. Its Request is that of the last profile tried.
type Resolution struct {
	launcher.Request
	Host *Host
	// Plan is nil beside a Refusal.
	Plan *launcher.Plan
	// Planned is the request that the plan was made for, which under a seal is for its inside.
	Planned launcher.Request
	// Denied lists the nodes that a seal denies.
	Denied []string

	order Order
	rank  *profiles.Rank
	wait  *claim.Wait
	cpus  []int
	// held holds the claim, and the rank's places. placing is why those could not be had.
	held    []*claim.Claim
	placing error
	waited  bool
	// outside maps the positions inside a seal to those in the inventory.
	outside map[int]int
	// passedOver holds the profiles that were tried and could not be had.
	passedOver []attempt
	// series stops at the selection, and granted means that it or the plan has been had.
	series, granted bool
}

// attempt is a profile that could not be had.
type attempt struct {
	launcher.Request
	// unplannable is why its devices could not be given, or nil if too few matched.
	unplannable error
}

// Refusal is the error for a sound order that this machine cannot grant.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

// Resolve tells the story from the profiles on: probe, select, plan and prepare. Beside a Refusal it
// returns how far it came.
func (h *Host) Resolve(order Order) (*Resolution, error) {
	r := &Resolution{Host: h, order: order}
	if err := r.resolve(); err != nil {
		return r, err
	}
	r.Plan.Warnings = append(r.fallbackWarning(), r.Plan.Warnings...)
	return r, r.Plan.Prepare()
}

func (r *Resolution) resolve() error {
	h, order := r.Host, r.order
	r.Origin = h.Origin
	var err error
	if r.wait, err = order.wait(); err != nil {
		return err
	}
	r.order.Flags.Claim = order.Flags.Claim || r.wait != nil
	chain, err := h.Set.Chain(order.Profiles, r.order.Flags)
	if err == nil {
		err = order.check(chain)
	}
	if err != nil {
		return err
	}
	if order.Only != "" {
		chain = only(chain, order.Only)
	}
	if r.rank, err = order.rank(h.Origin); err != nil {
		return err
	}
	if order.NearCPUs || order.Nearest {
		if r.cpus, err = launcher.Affinity(); err != nil {
			return fmt.Errorf("cannot read the CPU affinity: %w", err)
		}
	}
	if order.NearCPUs {
		r.Affinity = r.cpus
	}

	var unasked []hardware.DriverKind
	if !order.Thorough {
		unasked = needless(chain)
	}
	err = r.follow(chain, unasked, h.settings.Refresh)
	old := len(unasked) > 0 || r.Inventory.Cached || slices.ContainsFunc(r.passedOver, attempt.wasCached)
	if !r.granted && old && !slices.ContainsFunc(r.passedOver, attempt.wasBusy) {
		err = r.follow(chain, nil, true) // never refuse on an old or a partial answer
	}
	switch {
	case err != nil:
		return Refusal{err}
	case !r.granted:
		return Refusal{r.refusal()}
	}
	return nil
}

func (r *Resolution) fallbackWarning() []string {
	if len(r.passedOver) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s; falling back on %q", r.shortfall(), r.Selection.Profile.Name)}
}

func (a attempt) wasCached() bool { return a.Inventory.Cached }

func (a attempt) wasBusy() bool { return errors.As(a.unplannable, new(*shortage)) }

// PassOn has what is held outlive exec.
func (r *Resolution) PassOn() error {
	for _, held := range r.held {
		if err := held.PassOn(); err != nil {
			return errors.New("cannot hand the claim to the program: " + err.Error())
		}
	}
	return nil
}

func (r *Resolution) release() {
	for _, held := range r.held {
		held.Release()
	}
	r.held, r.Claim = nil, ""
}
