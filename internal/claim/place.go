package claim

import (
	"slices"
	"sync"
	"time"
)

// place is a waiter's in the queue of each of its devices.
type place struct {
	mutex  sync.Mutex
	board  board
	seat   seat
	signed time.Time
	// overdue signs while a slow reading holds the loop up. It is nil once the waiter has left.
	overdue *time.Timer
}

func (c *claimant) join() (*place, error) {
	c.noteWaiters()
	b, err := openBoard()
	if err != nil {
		return nil, err
	}
	own, err := b.sit(c.Count)
	if err != nil {
		b.close()
		return nil, err
	}
	p := &place{board: b, seat: own.seat}
	p.overdue = time.AfterFunc(time.Hour, p.sign)
	p.sign()
	for _, u := range slices.Concat(c.units...) {
		b.pin(u.offset(waitsZone, own.seat))
	}
	return p, nil
}

func (p *place) sign() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.overdue != nil && time.Since(p.signed) > beat/8 {
		p.signed = time.Now()
		p.board.sign(p.seat)
		p.overdue.Reset(beat + beat/4)
	}
}

func (p *place) leave() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.overdue.Stop()
	p.overdue = nil
	p.board.close()
}

// watcher tells when a holder or a waiter leaves.
type watcher struct {
	watched map[ticket]bool
	left    chan struct{}
}

func (w watcher) add(t ticket) {
	if w.watched[t] {
		return
	}
	w.watched[t] = true
	go func() {
		if b, err := openBoard(); err == nil {
			b.awaitUnpin(t.seat.offset(sinceField, t.since))
			b.close()
			select {
			case w.left <- struct{}{}:
			default:
			}
		}
	}()
}
