// Package claim shares a machine's devices with no daemon and no file. All that is known of a claim is a set of
// one-byte locks, whose offsets are its record, and which the kernel drops when the last process that holds them ends.
package claim

import (
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// boardPath is on every machine, anyone may write it, and unlike /dev/null no program has a reason to lock it.
const boardPath = "/dev/zero"

// The top bits of an offset say what the rest mean. Releases that share a machine must agree on all of this.
const (
	holdsZone int64 = (iota + 1) << 60 // a card, a part of it, and the seat that holds that
	waitsZone                          // the same, for a seat that waits
	seatsZone                          // a seat, a field, and its value
	turnsZone                          // a scope, whose claims take turns at choosing
	ranksZone                          // a place for one rank of a job
)

// board is one open file description. It never sees its own locks.
type board int

func openBoard() (board, error) {
	descriptor, err := unix.Open(boardPath, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, fmt.Errorf("claims are locks on %s, which cannot be opened: %w", boardPath, err)
	}
	b := board(descriptor)
	probe := unix.Flock_t{Type: unix.F_RDLCK, Start: holdsZone}
	if err = b.control(unix.F_OFD_GETLK, &probe); err == nil && probe.Type != unix.F_UNLCK && probe.Len != 1 {
		err = errors.New("another program has locked all of it")
	}
	if err != nil {
		b.close()
		return -1, fmt.Errorf("claims are locks on %s, which cannot be had: %w", boardPath, err)
	}
	return b, nil
}

func (b board) control(command int, lock *unix.Flock_t) error {
	return unix.FcntlFlock(uintptr(b), command, lock)
}

// pin reports whether the offset was free.
func (b board) pin(offset int64) bool {
	return b.control(unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}) == nil
}

// unpin takes 0 for all up to the end.
func (b board) unpin(offset, length int64) {
	_ = b.control(unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK, Start: offset, Len: length})
}

// find returns any pin in a range.
func (b board) find(start, length int64) (offset int64, found bool) {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: start, Len: length}
	if length <= 0 || b.control(unix.F_OFD_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK {
		return 0, false
	}
	return lock.Start, lock.Len == 1
}

// list misses no pin that stays for as long as it looks.
func (b board) list(start, length int64) []int64 {
	offset, found := b.find(start, length)
	if !found {
		return nil
	}
	return slices.Concat(b.list(start, offset-start), []int64{offset}, b.list(offset+1, start+length-offset-1))
}

// awaitUnpin blocks. Its read lock is no pin, and nobody sees it.
func (b board) awaitUnpin(offset int64) {
	for errors.Is(b.control(unix.F_OFD_SETLKW, &unix.Flock_t{Type: unix.F_RDLCK, Start: offset, Len: 1}), unix.EINTR) {
	}
	b.unpin(offset, 1)
}

// close unpins first, since a child that is being started may share the description for a moment.
func (b board) close() {
	b.unpin(0, 0)
	_ = unix.Close(int(b))
}

// passOn has the pins outlive exec, on a descriptor that scripts do not name. One past 63 would have the kernel grow the
// table, which takes a process with threads longer than a whole launch.
func (b board) passOn() error {
	const usual, underLowLimit = 47, 10
	_, err := unix.FcntlInt(uintptr(b), unix.F_DUPFD, usual)
	if err != nil {
		_, err = unix.FcntlInt(uintptr(b), unix.F_DUPFD, underLowLimit)
	}
	return err
}

// digest keeps that many bits of a hash.
func digest(bits int, texts ...string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(strings.Join(texts, "\x00")))
	return int64(hash.Sum64() * 0x9e3779b97f4a7c15 >> (64 - bits)) // FNV alone leaves the top bits of like texts alike
}
