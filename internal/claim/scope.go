package claim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/variables"
)

// Scope is the machine, or the inside of a claim, whose devices its inner claims share out among themselves.
type Scope struct {
	// root keeps simulated machines apart.
	root string
	// record is the value of ACCEL_CLAIM up to the innermost claim that still stands: its tickets, from the outermost on.
	record string
}

// ScopeOf ignores the record of a claim that has ended.
func ScopeOf(env environ.List) Scope {
	scope := Scope{root: string(machine.RootOf(env))}
	record := env.Get(variables.Claim)
	if record == "" {
		return scope
	}
	b, err := openBoard()
	if err != nil {
		return scope
	}
	defer b.close()
	for scope.record = record; scope.record != ""; scope = scope.outer() {
		if b.stands(scope.ticket()) {
			break
		}
	}
	return scope
}

// IsClaim reports whether this is the inside of one.
func (s Scope) IsClaim() bool { return s.record != "" }

// Outermost is the machine itself.
func (s Scope) Outermost() Scope { return Scope{root: s.root} }

func (s Scope) String() string { return s.root + " " + s.record }

func (s Scope) outer() Scope {
	return Scope{s.root, s.record[:max(0, strings.LastIndexByte(s.record, '/'))]}
}

func (s Scope) recordOf(inner ticket) string {
	return strings.TrimPrefix(fmt.Sprintf("%s/%d.%d", s.record, inner.seat, inner.since), "/")
}

func (s Scope) ticket() (t ticket) {
	_, _ = fmt.Sscanf(s.record[strings.LastIndexByte(s.record, '/')+1:], "%d.%d", &t.seat, &t.since)
	return ticket{t.seat & (seatCount - 1), t.since & (1<<valueBits - 1)}
}

// Covers reports whether the claim that this is the inside of holds all of a device.
func (s Scope) Covers(device Device) bool {
	b, err := openBoard()
	if err != nil {
		return false
	}
	defer b.close()
	unheld := func(u unit) bool {
		_, own := b.find(u.offset(holdsZone, s.ticket().seat), 1)
		_, card := b.find(unit{card: u.card}.offset(holdsZone, s.ticket().seat), 1)
		return !own && !card
	}
	return !slices.ContainsFunc(device.unitsIn(s.outer().String()), unheld)
}
