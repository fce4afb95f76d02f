package profiles

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/pciid"
)

// Probe lists the devices for a profile, inside the inherited masks or without them.
type Probe func(profile Profile, masked bool) *hardware.Inventory

// draft is the text that Save adds.
type draft struct {
	set   *Set
	name  string
	probe Probe
	// helpers holds a profile for each numbered term that is not the whole expression.
	helpers []string
}

func (d *draft) write(expression string, flags Flags) (string, error) {
	chain, err := d.set.Chain(expression, flags)
	if err != nil {
		return "", err
	}
	changes, _ := flags.parse(d.set)
	if len(chain) > 1 && len(changes.Terms())+len(changes.Env) > 0 {
		return "", hint.Errorf("flags apply to the fallbacks too, and a profile's keys do not").
			Hintf("save each with the flags, and then their list: accel save %s FIRST,SECOND", d.name)
	}
	unions, _ := parseExpression(expression)
	keys, parent, err := d.base(unions[0], chain[0])
	if err == nil {
		keys, err = keys.narrowed(parent, changes)
	}
	if err == nil && len(changes.except) > 0 {
		var except string
		terms := unionOf(changes.except)
		for _, t := range terms {
			slices.Sort(t.numbers) // what is taken away has no order
		}
		except, err = d.lasting(terms)
		keys = keys.put("except", except)
	}
	fallbacks := slices.Clone(parent.Fallback)
	for i := 1; err == nil && i < len(unions); i++ {
		var fallback string
		fallback, err = d.fallback(unions[i])
		fallbacks = append(fallbacks, fallback)
	}
	if len(fallbacks) > 0 {
		keys = keys.put("fallback", fallbacks)
	}
	return strings.Join(append([]string{keys.text(d.name)}, d.helpers...), "\n"), err
}

// base returns the keys that stand for the first union, and the profile whose keys they would replace.
func (d *draft) base(terms union, withFlags Profile) (keys table, parent Profile, err error) {
	if len(terms) == 1 && terms[0].numbers != nil {
		keys, err = d.identify(terms[0], withFlags)
		parent, _ = d.set.find(terms[0].name)
		if withFlags.Shares() { // a shared claim takes one of them
			keys = keys.put("count", 1)
		}
		parent.Fallback = nil
		return keys, parent, err
	}
	extends, err := d.lasting(terms)
	parent, _ = compose(terms, d.set.find)
	keys = table{{"extends", extends}}
	if withFlags.typedNumbers && withFlags.Claims() && !withFlags.Shares() { // stored, a union would claim only one
		keys = keys.put("count", Match(withFlags, d.probe(withFlags, true)).Count)
	}
	return keys, parent, err
}

// fallback writes a union that follows a comma. A claim of numbered cards needs a profile of its own, for its count.
func (d *draft) fallback(terms union) (string, error) {
	chain, err := d.set.Chain(terms.String(), Flags{})
	if err != nil || !chain[0].typedNumbers || !chain[0].Claims() {
		return d.lasting(terms)
	}
	keys, _, err := d.base(terms, chain[0])
	if err != nil {
		return "", err
	}
	return d.addHelper(keys, terms.String())
}

// addHelper adds a profile that stands for a part of the expression, and returns its name.
func (d *draft) addHelper(keys table, standsFor string) (string, error) {
	name := d.name + "-part" + strconv.Itoa(len(d.helpers)+1)
	if d.set.Has(name) {
		return "", hint.Errorf("the name %q is needed for %s, and is taken", name, standsFor).
			Hintf("choose another name")
	}
	d.helpers = append(d.helpers, keys.text(name))
	return name, nil
}

// lasting writes a union with a profile of identities in place of each numbered term.
func (d *draft) lasting(terms union) (string, error) {
	terms = slices.Clone(terms)
	for i, t := range terms {
		if t.numbers == nil {
			continue
		}
		alone, _ := compose(union{t}, d.set.find)
		keys, err := d.identify(t, alone)
		if err != nil {
			return "", err
		}
		if terms[i].text, err = d.addHelper(keys, t.text); err != nil {
			return "", err
		}
	}
	return terms.String(), nil
}

// identify finds a key that names the devices of a numbered term, and no others, whatever the mask.
func (d *draft) identify(t term, withFlags Profile) (table, error) {
	if !slices.IsSorted(t.numbers) {
		return nil, hint.Errorf("%s gives an order, which the cards' identities cannot", t.text).Hintf("list the numbers in ascending order")
	}
	inventory, whole := d.probe(withFlags, true), d.probe(withFlags, false)
	named := Match(withFlags, inventory)
	if len(named.Kept) == 0 {
		return nil, hint.Errorf("no device matches %s", strings.TrimSuffix(withFlags.Title()+": "+named.Lacking, ": ")).
			Hintf("see `accel devices`")
	}
	if len(named.Kept) < withFlags.Count {
		return nil, hint.Errorf("%s needs %d devices and finds %d", withFlags.Title(), withFlags.Count, len(named.Kept))
	}
	identities := map[string][]string{}
	for _, choice := range named.Kept {
		device := choice.Device
		identities["pci"] = append(identities["pci"], device.PCI)
		if device.Type == hardware.CPU && len(named.Kept) == 1 { // of which there is only ever one
			identities["type"] = []string{string(hardware.CPU)}
		}
		identities["device_id"] = append(identities["device_id"], fmt.Sprintf("%04x:%04x", device.VendorID, device.DeviceID))
		if device.PCI == "" && device.VendorID == pciid.Intel { // there its UUID changes with the mask
			device.UUID = ""
		}
		identities["uuid"] = append(identities["uuid"], device.UUID)
	}
	candidates := []string{"pci", "uuid", "device_id", "type"}
	if named.Kept[0].Device.VendorID == pciid.NVIDIA { // its UUID follows a card to another slot
		candidates = append([]string{"uuid"}, candidates...)
	}
	parent, _ := d.set.find(t.name)
	for _, key := range candidates {
		values := slices.Compact(identities[key])
		var trial Profile
		var raw []any
		for _, text := range values {
			raw = append(raw, text)
		}
		if trial.set(d.set.keys, key, raw) == nil && len(trial.extending(parent).match(whole, filter{}).kept) == len(named.Kept) {
			return table{{"extends", t.name}}.put(key, values).put("count", len(named.Kept)), nil
		}
	}
	return nil, hint.Errorf("no address, UUID or id tells %s from the other devices", t.text).
		Hintf("write extends = %q into the file, which counts inside whatever mask is then set", t.text)
}
