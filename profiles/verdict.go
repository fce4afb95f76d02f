package profiles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
)

// outcome is what became of a device.
type outcome int

const (
	matched outcome = iota
	failedKey
	unnamedEmulator
	barred
	onlyVulkan
	lacksBackend
	notNamed
	excepted
	busy
	notAmongBest
	dealt
	notDealt
	peer
)

// verdict is an outcome with what is needed to word it.
type verdict struct {
	outcome outcome
	subject subject
	// failed is the condition, for failedKey.
	failed *condition
	// number is the local rank for dealt and notDealt, the device's own for notNamed, and the count for notAmongBest.
	number int
	// term is the one at issue, or for dealt and busy the reason.
	term string
}

// words completes a sentence about the device.
func (v verdict) words(profile Profile) string {
	switch v.outcome {
	case failedKey:
		return v.failed.miss(v.subject)
	case unnamedEmulator:
		return `is an emulator, which only the key "driver" can choose`
	case barred:
		return v.subject.device.Denied
	case onlyVulkan:
		return "is reached only through Vulkan"
	case lacksBackend:
		return "has no matching route through " + strings.Join(profile.backendNames(), " or ")
	case notAmongBest:
		return fmt.Sprintf("matches, but is not among the best %d", v.number)
	case notNamed:
		return fmt.Sprintf("is %s:%d", v.term, v.number)
	case busy:
		return v.term
	case excepted:
		return "is taken away by except " + v.term
	case dealt:
		return strings.TrimSuffix(fmt.Sprintf("matches, and is dealt to local rank %d: %s", v.number, v.term), ": ")
	case peer:
		return fmt.Sprintf("matches, and is shown to local rank %d as a peer", v.number)
	case notDealt:
		return fmt.Sprintf("matches, but is not dealt to local rank %d", v.number)
	}
	return "matches"
}

// judgement is a Selection in the making.
type judgement struct {
	Selection
	// verdicts has one for each of the inventory's devices.
	verdicts []verdict
	// doubt is Lacking, where that is for a number that might stand for another card.
	doubt string
}

// worded ends the judging.
func (j *judgement) worded() Selection {
	j.Reasons = make([]string, len(j.verdicts))
	for position, verdict := range j.verdicts {
		j.Reasons[position] = verdict.words(j.Profile)
	}
	return j.Selection
}

// WouldMatchThroughVulkan reports whether a device is passed over only because nothing but Vulkan reaches it.
func (p Profile) WouldMatchThroughVulkan(inventory *hardware.Inventory) bool {
	return slices.ContainsFunc(matchAll(p, inventory).verdicts, func(v verdict) bool { return v.outcome == onlyVulkan })
}
