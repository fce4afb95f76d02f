package policy

import (
	"strconv"
	"strings"
	"time"

	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

// Order is what a command line asks for, as typed.
type Order struct {
	// Profiles is a name, or a list of them.
	Profiles string
	Flags    profiles.Flags
	// Program is COMMAND, or "".
	Program string
	// Only is the Key of one Run of a series, or "".
	Only string
	// Thorough asks every driver, as a report must, and not only those that the profiles could want.
	Thorough bool

	PerRank, Tiles, NearCPUs bool
	RankOrder                string
	Nearest, ShowPeers       bool
	Wait                     bool
	WaitTimeout              string
	// Purpose is what the plan is for.
	Purpose Purpose
}

// Purpose decides what becomes of a claim or a seal.
type Purpose int

const (
	// ToRun takes them.
	ToRun Purpose = iota
	// ToReport says what they would come to.
	ToReport
	// ToExport refuses them, since no variable can carry either.
	ToExport
)

// wait is nil unless a flag asks for it.
func (o Order) wait() (*claim.Wait, error) {
	if o.WaitTimeout == "" && o.Wait {
		return &claim.Wait{}, nil
	} else if o.WaitTimeout == "" {
		return nil, nil
	}
	timeout, err := time.ParseDuration(strings.ToLower(strings.TrimSpace(o.WaitTimeout)))
	if err != nil || timeout < 0 {
		return nil, hint.Errorf("--wait-timeout %q is no length of time", o.WaitTimeout).
			Hintf(`give a number and its unit, such as "10m" or "1h30m"`)
	}
	return &claim.Wait{Timeout: max(timeout, 1)}, nil
}

// check refuses what cannot go together.
func (o Order) check(chain []profiles.Profile) error {
	for _, profile := range chain {
		var held string
		if profile.Seals() {
			held = "seal"
		} else if profile.Claims() {
			held = "claim"
		}
		switch {
		case held != "" && o.Purpose == ToExport:
			return hint.Errorf("a %s is held by a process, and no variable can carry it", held).
				Hintf("use `accel run --%s`; for a whole shell, with $SHELL as its command", held)
		case held != "" && o.ShowPeers:
			return hint.Errorf("--show-peers keeps the other ranks' devices in sight, which a %s is there to keep away", held)
		}
	}
	if o.Nearest && o.Purpose == ToExport {
		return hint.Errorf("--nearest holds a rank's place while it runs, which no variable can do").Hintf("use `accel run --nearest`")
	}
	if o.Nearest && o.RankOrder != "" {
		return hint.Errorf("--nearest and --rank-order each decide a rank's device").Hintf("give one of them")
	}
	return nil
}

// rank is nil unless a flag asks for the devices to be dealt.
func (o Order) rank(origin launcher.Origin) (*profiles.Rank, error) {
	if !o.PerRank && !o.Tiles && !o.Nearest && !o.ShowPeers && o.RankOrder == "" {
		return nil, nil
	}
	var order []int
	for _, entry := range mask.Entries(o.RankOrder) {
		position, err := strconv.Atoi(entry)
		if err != nil || position < 0 {
			return nil, hint.Errorf("--rank-order %q is no list of numbers", o.RankOrder).Hintf("for example: --rank-order 3,2,1,0")
		}
		order = append(order, position)
	}
	rank, err := origin.Rank()
	rank.Order, rank.Tiles, rank.Peers = order, o.Tiles, o.ShowPeers
	return &rank, err
}
