package profiles

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/accel/accel/internal/hardware"
)

// narrowing is what an enclosing profile adds to the keys of a part.
type narrowing struct {
	conditions []condition
	backends   []hardware.API
	// excepted holds, by position, the term that takes a device away.
	excepted map[int]string
	// lenient admits the devices that a profile must otherwise ask for. What is excepted is found so.
	lenient bool
}

// matchAll judges every device by all but the count.
func matchAll(profile Profile, inventory *hardware.Inventory) *judgement {
	j := profile.admit(inventory, narrowing{backends: profile.Backends})
	j.Profile, j.Matching, j.Notes = profile, len(j.Chosen), profile.Warnings()
	for _, c := range profile.conditions[len(profile.conditions)-profile.flagged:] {
		for _, v := range c.values {
			names := func(device hardware.Device) bool { return c.key.holds(subject{device: &device}, v) }
			if (c.key.name == "pci" || c.key.name == "uuid") && !slices.ContainsFunc(inventory.Devices, names) {
				j.Notes = append(j.Notes, fmt.Sprintf("--match %s=%s names no device that %q can have here", c.key.name, v.text, profile.Name))
			}
		}
	}
	return j
}

func (p Profile) admit(inventory *hardware.Inventory, outer narrowing) *judgement {
	j := &judgement{verdicts: make([]verdict, len(inventory.Devices))}
	n := outer
	n.conditions = slices.Concat(p.conditions, outer.conditions)
	slices.SortStableFunc(n.conditions, func(a, b condition) int { return a.place - b.place })
	var doubt string
	if len(p.except) > 0 {
		n.excepted, doubt = exceptions(p.except, inventory, outer.excepted)
	}
	if len(p.parts) > 0 {
		j.join(p.parts, inventory, n)
	}
	for position := 0; len(p.parts) == 0 && position < len(inventory.Devices); position++ {
		routes, v := n.match(&inventory.Devices[position], inventory.Drivers)
		if by := n.excepted[position]; by != "" && v.outcome == matched {
			v = verdict{outcome: excepted, term: by}
		}
		if j.verdicts[position] = v; v.outcome == matched {
			j.Chosen = append(j.Chosen, Choice{Position: position, Routes: routes})
		}
	}
	j.doubt = cmp.Or(doubt, j.doubt)
	if j.Lacking = cmp.Or(j.doubt, j.Lacking); j.Lacking != "" {
		j.Chosen = nil
	}
	return j
}

// exceptions adds what some terms find. It returns a doubt where a number might stand for another card.
func exceptions(parts []part, inventory *hardware.Inventory, outer map[int]string) (excepted map[int]string, doubt string) {
	excepted = map[int]string{}
	maps.Copy(excepted, outer)
	for _, part := range parts {
		found := part.profile.admit(inventory, narrowing{lenient: part.numbers == nil && part.profile.Count == 0})
		if part.numbers == nil {
			found.keepBest(min(part.profile.Count, len(found.Chosen)), inventory.Devices)
		}
		for number, choice := range found.Chosen {
			if part.numbers != nil && number <= slices.Max(part.numbers) {
				doubt = cmp.Or(doubt, part.doubt(inventory, choice.Position))
			}
			if part.numbers == nil || slices.Contains(part.numbers, number) {
				excepted[choice.Position] = part.text
			}
		}
		doubt = cmp.Or(doubt, found.doubt)
	}
	return excepted, doubt
}

// join takes the devices of each part, in the order given.
func (j *judgement) join(parts []part, inventory *hardware.Inventory, n narrowing) {
	place := 0
	for i, part := range parts {
		own := part.profile.admit(inventory, n)
		if part.numbers != nil {
			own.keepNumbers(part, inventory)
		}
		// A part may come out short where the whole takes its devices away.
		takenAway := false
		for position := range n.excepted {
			takenAway = takenAway || own.verdicts[position].outcome == excepted
		}
		if count := part.profile.Count; part.numbers == nil && count > len(own.Chosen) && len(own.Chosen) > 0 && !takenAway {
			own.Lacking = fmt.Sprintf("%q needs %d devices and finds %d", part.text, count, len(own.Chosen))
		} else if part.numbers == nil {
			own.keepBest(min(count, len(own.Chosen)), inventory.Devices)
		}
		if len(own.Chosen) == 0 && len(parts) > 1 && !takenAway {
			own.Lacking = cmp.Or(own.Lacking, fmt.Sprintf("its part %q finds none", part.text))
		}
		for position, v := range own.verdicts { // the reason that comes nearest to a match says most
			if kept := j.verdicts[position].outcome; i == 0 || kept != matched && (v.outcome == matched || v.outcome > kept) {
				j.verdicts[position] = v
			}
		}
		last := place
		j.parts = append(j.parts, nil)
		for _, choice := range own.Chosen {
			j.parts[i] = append(j.parts[i], choice.Position)
			choice.Place += last + 1
			place = max(place, choice.Place)
			j.add(choice)
		}
		j.Lacking, j.doubt = cmp.Or(j.Lacking, own.Lacking), cmp.Or(j.doubt, own.doubt)
	}
	slices.SortFunc(j.Chosen, func(a, b Choice) int { return a.Position - b.Position })
}

func (j *judgement) add(choice Choice) {
	held := slices.IndexFunc(j.Chosen, func(other Choice) bool { return other.Position == choice.Position })
	if held < 0 {
		j.Chosen = append(j.Chosen, choice)
		return
	}
	for _, route := range choice.Routes {
		if !slices.Contains(j.Chosen[held].Routes, route) {
			j.Chosen[held].Routes = append(slices.Clip(j.Chosen[held].Routes), route)
		}
	}
}
