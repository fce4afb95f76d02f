package claim

import (
	"cmp"
	"slices"
	"time"
)

const (
	// poll is for the moments in which others are deciding. A waiter sleeps until one before it, or a holder, leaves.
	poll = 15 * time.Millisecond
	// A waiter signs at each beat. One that has missed it is stopped, and is passed over until it signs again.
	beat         = 2 * time.Second
	stoppedAfter = beat + 1500*time.Millisecond
	// Readings of use cost a process each, so they grow rarer while nothing changes.
	firstReading, rarestReading = 50 * time.Millisecond, 2 * time.Second
)

// Wait says how to wait.
type Wait struct {
	// Timeout is nil for none.
	Timeout *time.Duration
	// Announce is called once, before the waiting starts.
	Announce func(*Busy)
}

// noteWaiters must come before joining them. Then no two can each think the other ahead.
func (c *claimant) noteWaiters() {
	c.ahead = make([][]ticket, len(c.Pool))
	tickets := map[seat]ticket{}
	for device, units := range c.units {
		for _, s := range c.board.seatsOn(waitsZone, units) {
			if _, known := tickets[s]; !known {
				tickets[s], _ = c.board.ticketOf(s)
			}
			c.ahead[device] = append(c.ahead[device], tickets[s])
		}
		slices.SortFunc(c.ahead[device], func(a, b ticket) int { return cmp.Compare(a.since, b.since) })
	}
}

// blocker finds the latest of the earlier waiters for a device that is still there and running.
func (c *claimant) blocker(device int) (waiter ticket, found bool) {
	for i := len(c.ahead[device]) - 1; i >= 0; i-- {
		if waiter = c.ahead[device][i]; !c.board.stands(waiter) {
			c.ahead[device] = slices.Delete(c.ahead[device], i, i+1)
		} else if c.board.isRunning(waiter.seat) {
			return waiter, true
		}
	}
	return waiter, false
}

func (b board) isRunning(waiter seat) bool {
	signed, _ := b.read(waiter, signField)
	return ageOf(signed) < stoppedAfter
}

// queue returns nil at the timeout.
func (c *claimant) queue(wait Wait) (*Claim, error) {
	place, err := c.join()
	if err != nil {
		return nil, err
	}
	defer place.leave()
	wait.Announce(c.busy())

	started, watch := time.Now(), watcher{map[ticket]bool{}, make(chan struct{}, 1)}
	readings := readings{pause: firstReading, due: started.Add(firstReading)}
	for wait.Timeout == nil || time.Since(started) < *wait.Timeout {
		nap := beat
		if place.sign(); c.isFirst(watch) {
			claim, err := c.tryAgain(watch, &readings)
			if claim != nil {
				claim.Waited = true
			}
			if claim != nil || err != nil {
				return claim, err
			}
			if c.anyInUse() {
				nap = time.Until(readings.due)
			}
		}
		if wait.Timeout != nil {
			nap = min(nap, *wait.Timeout-time.Since(started))
		}
		select {
		case <-watch.left:
		case <-time.After(nap):
		}
	}
	return nil, nil
}

// readings paces the readings of use.
type readings struct {
	holders []ticket
	pause   time.Duration
	due     time.Time
}

// tryAgain returns nil only once every holder that stood in the way is watched.
func (c *claimant) tryAgain(watch watcher, r *readings) (*Claim, error) {
	for holders := c.allHolders(); ; {
		for _, holder := range holders {
			watch.add(holder)
		}
		if !slices.Equal(holders, r.holders) { // a job that has just ended may show in a reading for a moment
			*r, c.inUse = readings{holders, firstReading, time.Now().Add(firstReading)}, nil
		} else if c.anyInUse() && !time.Now().Before(r.due) {
			c.inUse = c.Measure(c.isShared) // with no lock, which would be held for as long as this process might be stopped
			r.pause = min(2*r.pause, rarestReading)
			r.due = time.Now().Add(r.pause)
		}
		if claim, err := c.take(); claim != nil || err != nil {
			return claim, err
		}
		if holders = c.allHolders(); slices.Equal(holders, r.holders) {
			return nil, nil
		}
	}
}

func (c *claimant) anyInUse() bool {
	return len(c.inUse) > 0
}

func (c *claimant) allHolders() (tickets []ticket) {
	for device := range c.Pool {
		for _, s := range c.holders(device) {
			holder, _ := c.board.ticketOf(s)
			tickets = append(tickets, holder)
		}
	}
	return tickets
}

// isFirst reports whether enough devices have no earlier waiter, and watches those that there are.
func (c *claimant) isFirst(watch watcher) bool {
	open, blocked := 0, false
	var waiter ticket
	for device, ahead := range c.ahead {
		if !blocked || len(ahead) == 0 || ahead[len(ahead)-1] != waiter { // mostly, one stands before it at every device
			waiter, blocked = c.blocker(device)
		}
		if blocked {
			watch.add(waiter)
		} else {
			open++
		}
	}
	return open >= c.Count
}
