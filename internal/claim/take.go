package claim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/accel/accel/internal/hardware"
)

// Request is what one claim wants.
type Request struct {
	Scope Scope
	// Pool holds the devices to choose from, best first.
	Pool  []Device
	Count int
	// Slots is how many may share a device, or 0 for a whole claim.
	Slots int
	// Measure says why each device of the pool cannot be had, or "". Those that slot holders use are marked shared.
	Measure func(shared func(hardware.ID) bool) map[hardware.ID]string
}

// Claim is held until Release, or after PassOn until the program and all that it started have ended.
type Claim struct {
	Devices []hardware.ID
	// Waited means that it spent time in the queue.
	Waited bool
	// Record is for ACCEL_CLAIM.
	Record string
	board  board
}

// PassOn must be the last step before exec.
func (c *Claim) PassOn() error { return c.board.passOn() }

// Release gives the devices back.
func (c *Claim) Release() { c.board.close() }

// Busy is the error for an request that too few free devices answer.
type Busy struct {
	// Reasons says for each device of the pool what stands in the way, or is "".
	Reasons map[hardware.ID]string
}

func (*Busy) Error() string { return "too few devices are free" }

// claimant is an request at work.
type claimant struct {
	Request
	board board
	units [][]unit
	// ahead holds, for each device, the waiters that came earlier, the latest last.
	ahead [][]ticket
	// inUse holds what the last reading found, or is nil.
	inUse map[hardware.ID]string
}

func newClaimant(request Request) (*claimant, error) {
	b, err := openBoard()
	c := &claimant{Request: request, board: b}
	for _, device := range request.Pool {
		c.units = append(c.units, device.unitsIn(request.Scope.String()))
	}
	if err == nil {
		c.noteWaiters()
	}
	return c, err
}

// Take claims enough free devices, or none. If there are too few, and wait is not nil, it joins the queue.
func Take(request Request, wait *Wait) (*Claim, error) {
	c, err := newClaimant(request)
	if err != nil {
		return nil, err
	}
	claim, err := c.take()
	// One that has only just locked a device may find it of no use, and leave it.
	for tries := 0; claim == nil && err == nil && wait == nil && c.anyUndecided() && tries < 100; tries++ {
		time.Sleep(poll)
		claim, err = c.take()
	}
	if claim == nil && err == nil && wait != nil {
		claim, err = c.queue(*wait)
	}
	if claim == nil {
		defer c.board.close()
		if err == nil {
			err = c.busy()
		}
	}
	return claim, err
}

// Nothing is a claim of no device, which keeps a later accel from those that others have.
func Nothing(scope Scope) (*Claim, error) {
	b, err := openBoard()
	if err != nil {
		return nil, err
	}
	own, err := b.sit(0)
	return &Claim{Record: scope.recordOf(own), board: b}, err
}

// Preview lists the devices that Take would claim now, and locks nothing.
func Preview(request Request) ([]hardware.ID, error) {
	c, err := newClaimant(request)
	if err != nil {
		return nil, err
	}
	defer c.board.close()
	c.inUse = c.Measure(c.isShared)
	if picked := c.pick(); picked != nil {
		return c.ids(picked), nil
	}
	return nil, c.busy()
}

// take locks first and measures then, since a job may allocate long after it has started. It returns nil if too few are free.
func (c *claimant) take() (*Claim, error) {
	for range 2*len(c.Pool) + 8 {
		endTurn := c.takeTurn()
		picked := c.pick()
		if picked == nil {
			endTurn()
			break
		}
		own, err := c.board.sit(c.Slots)
		for i := 0; err == nil && i < len(picked); i++ {
			for _, u := range c.units[picked[i]] {
				if !c.board.pin(u.offset(holdsZone, own.seat)) {
					err = fmt.Errorf("the kernel grants no more locks on %s", boardPath)
				}
			}
		}
		// Of two that pin at once, at least one sees the other here. That is what is safe; the turn only makes it rare.
		clash := slices.ContainsFunc(picked, func(device int) bool { return !c.admits(c.holders(device)) })
		if endTurn(); err == nil && !clash {
			c.inUse = c.Measure(c.isShared)
		}
		if err == nil && !clash && !slices.ContainsFunc(picked, c.isInUse) {
			c.board.sign(own.seat)
			return &Claim{Devices: c.ids(picked), Record: c.Scope.recordOf(own), board: c.board}, nil
		}
		if c.board.unpin(0, 0); err != nil {
			return nil, err
		}
		if clash {
			time.Sleep(rand.N(poll))
		}
	}
	return nil, nil
}

// takeTurn soon goes on without it, since whoever has the turn may have been stopped.
func (c *claimant) takeTurn() (end func()) {
	offset := turnsZone | digest(40, c.Scope.String())<<1
	for tries := 0; !c.board.pin(offset) && tries < 200; tries++ {
		time.Sleep(time.Millisecond)
	}
	return func() { c.board.unpin(offset, 1) }
}

// pick takes the least shared, and then the best. It returns nil if too few are free.
func (c *claimant) pick() (picked []int) {
	sharing := make([]int, len(c.Pool))
	for device := range c.Pool {
		if _, reserved := c.blocker(device); reserved || c.isInUse(device) {
			continue
		}
		if holders := c.holders(device); c.admits(holders) {
			picked, sharing[device] = append(picked, device), len(holders)
		}
	}
	if len(picked) < c.Count {
		return nil
	}
	slices.SortStableFunc(picked, func(a, b int) int { return sharing[a] - sharing[b] })
	return picked[:c.Count]
}

func (c *claimant) holders(device int) []seat { return c.board.seatsOn(holdsZone, c.units[device]) }

func (c *claimant) isInUse(device int) bool { return c.inUse[c.Pool[device].ID] != "" }

// admits goes by the smallest number of slots, its own among them. A whole claim has none.
func (c *claimant) admits(holders []seat) bool {
	return len(holders) == 0 || len(holders) < c.Slots && !slices.ContainsFunc(holders, func(s seat) bool {
		slots, _ := c.board.read(s, amountField)
		return len(holders) >= int(slots)
	})
}

func (c *claimant) hasDecided(s seat) bool {
	_, signed := c.board.read(s, signField)
	return signed
}

func (c *claimant) isShared(id hardware.ID) bool {
	device := slices.IndexFunc(c.Pool, func(d Device) bool { return d.ID == id })
	return slices.ContainsFunc(c.holders(device), c.hasDecided)
}

func (c *claimant) anyUndecided() bool {
	for device := range c.Pool {
		if slices.ContainsFunc(c.holders(device), func(s seat) bool { return !c.hasDecided(s) }) {
			return true
		}
	}
	return false
}

func (c *claimant) busy() *Busy {
	busy := &Busy{Reasons: map[hardware.ID]string{}}
	for device := range c.Pool {
		waiter, reserved := c.blocker(device)
		switch holders := c.holders(device); {
		case !c.admits(holders):
			var names []string
			for _, s := range holders {
				names = append(names, c.board.party(s).String())
			}
			busy.Reasons[c.Pool[device].ID] = "is claimed by " + strings.Join(names, " and ")
		case c.isInUse(device):
			busy.Reasons[c.Pool[device].ID] = c.inUse[c.Pool[device].ID]
		case reserved:
			busy.Reasons[c.Pool[device].ID] = "is being waited for by " + c.board.party(waiter.seat).String()
		}
	}
	return busy
}

func (c *claimant) ids(indices []int) (ids []hardware.ID) {
	for _, i := range indices {
		ids = append(ids, c.Pool[i].ID)
	}
	return ids
}
