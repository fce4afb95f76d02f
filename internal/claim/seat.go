package claim

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	seatBits  = 12
	seatCount = 1 << seatBits
	fieldBits = 3
	valueBits = 45
)

// seat is the number under which one claim, or one waiter, says who it is.
type seat int64

type field int64

const (
	occupied field = iota
	pidField
	namespaceField
	userField
	sinceField
	// amountField is a holder's slots, or 0 for a whole claim; and how many devices a waiter wants.
	amountField
	// signField is when a waiter last showed that it is running. A holder sets it once it has found its devices free.
	signField
)

// tick is the unit of the times on the board, which count from boot.
const tick = 100 * time.Microsecond

func now() int64 {
	var clock unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &clock)
	return clock.Nano() / int64(tick)
}

func ageOf(ticks int64) time.Duration { return time.Duration(now()-ticks) * tick }

func (s seat) offset(f field, value int64) int64 {
	return seatsZone | int64(s)<<(fieldBits+valueBits) | int64(f)<<valueBits | value
}

func (b board) read(s seat, f field) (value int64, found bool) {
	offset, found := b.find(s.offset(f, 0), 1<<valueBits)
	return offset & (1<<valueBits - 1), found
}

// ticket is a seat at one time. A later occupant has another.
type ticket struct {
	seat  seat
	since int64
}

func (b board) ticketOf(s seat) (t ticket, found bool) {
	since, found := b.read(s, sinceField)
	return ticket{s, since}, found
}

func (b board) stands(t ticket) bool {
	_, found := b.find(t.seat.offset(sinceField, t.since), 1)
	return found
}

// sit takes a free seat, and fills it in.
func (b board) sit(amount int) (ticket, error) {
	for step := range seatCount {
		t := ticket{seat((os.Getpid() + step) % seatCount), now()}
		if !b.pin(t.seat.offset(occupied, 0)) {
			continue
		}
		for f, value := range map[field]int64{
			pidField: int64(os.Getpid()), namespaceField: pidNamespace(), userField: int64(os.Getuid()),
			sinceField: t.since, amountField: int64(amount),
		} {
			b.pin(t.seat.offset(f, value))
		}
		return t, nil
	}
	return ticket{}, fmt.Errorf("this machine has reached the limit of %d claims and waiters", seatCount)
}

// sign replaces the last sign, which goes second so that a reader never finds none.
func (b board) sign(s seat) {
	at := now() &^ 1 // even, since the kernel would join neighbouring pins into one
	b.pin(s.offset(signField, at))
	b.unpin(s.offset(signField, 0), at)
}

func pidNamespace() int64 {
	var status unix.Stat_t
	_ = unix.Stat("/proc/self/ns/pid", &status)
	return int64(uint32(status.Ino))
}
