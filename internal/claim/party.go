package claim

import (
	"cmp"
	"fmt"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
)

// Process is one that holds, waits for or uses a device.
type Process struct {
	// PID is 0 for one in another container.
	PID  int    `json:"pid,omitempty"`
	User string `json:"user,omitempty"`
	// Command is "" where it cannot be read.
	Command string `json:"command,omitempty"`
	// Ended means that something which it started holds on in its place.
	Ended bool `json:"ended,omitempty"`
}

func (p Process) String() string {
	const longest = 60
	command := []rune(p.Command)
	if len(command) > longest {
		command = append(command[:longest], []rune("...")...)
	}
	about := strings.Trim(p.User+": "+string(command), ": ")
	switch {
	case p.PID == 0:
		return "a process of " + p.User + " in another container"
	case p.Ended:
		return fmt.Sprintf("something that pid %d (%s) left running", p.PID, p.User)
	}
	return strings.TrimSuffix(fmt.Sprintf("pid %d (%s)", p.PID, about), " ()")
}

// ProcessOf looks a process up.
func ProcessOf(pid int) Process {
	dir := "/proc/" + strconv.Itoa(pid)
	process := Process{PID: pid, Command: strings.TrimSpace(strings.ReplaceAll(machine.Root(dir).Text("/cmdline"), "\x00", " "))}
	var status syscall.Stat_t
	if syscall.Stat(dir, &status) == nil {
		process.User = userName(int64(status.Uid))
	}
	return process
}

func userName(uid int64) string {
	number := strconv.FormatInt(uid, 10)
	if account, err := user.LookupId(number); err == nil {
		return account.Username
	}
	return number
}

// Party is a claim or a waiter.
type Party struct {
	Process
	Age time.Duration
	// Amount is a claim's slots, or 0 for a whole one; and how many devices a waiter wants.
	Amount int
	// Stopped is for a waiter.
	Stopped bool
	Devices []hardware.ID
}

func (b board) party(s seat) Party {
	read := func(f field) int64 {
		value, _ := b.read(s, f)
		return value
	}
	since := read(sinceField)
	party := Party{Age: ageOf(since), Amount: int(read(amountField)), Stopped: !b.isRunning(s)}
	if pid := int(read(pidField)); read(namespaceField) == pidNamespace() {
		party.Process = ProcessOf(pid)
		if syscall.Kill(pid, 0) == syscall.ESRCH || startOf(pid) > since { // its number may have passed on
			party.Process = Process{PID: pid, Ended: true}
		}
	}
	party.User = userName(read(userField))
	return party
}

func startOf(pid int) int64 {
	const startField, perSecond = 19, 100
	status := machine.Root("").Text("/proc", strconv.Itoa(pid), "stat")
	fields := append(strings.Fields(status[strings.LastIndexByte(status, ')')+1:]), make([]string, startField+1)...)
	start, _ := strconv.ParseInt(fields[startField], 10, 64)
	return start * int64(time.Second/perSecond/tick)
}

// Survey lists the claims on some devices and their waiters, the oldest first.
func Survey(scope Scope, devices []Device) (claims, waiters []Party, err error) {
	b, err := openBoard()
	if err != nil {
		return nil, nil, err
	}
	defer b.close()
	in := func(zone int64) (parties []Party) {
		places := map[seat][]hardware.ID{}
		for _, device := range devices {
			for _, s := range b.seatsOn(zone, device.unitsIn(scope.String())) {
				places[s] = append(places[s], device.ID)
			}
		}
		for s, devices := range places {
			party := b.party(s)
			if _, stands := b.ticketOf(s); stands {
				party.Devices = devices
				parties = append(parties, party)
			}
		}
		slices.SortFunc(parties, func(a, b Party) int { return cmp.Compare(b.Age, a.Age) })
		return parties
	}
	return in(holdsZone), in(waitsZone), nil
}
