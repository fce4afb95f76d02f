package profiles

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// Rank says which of a node's processes is to be dealt devices, and how.
type Rank struct {
	Local int
	// Size counts the local ranks, or is 0 where the launcher does not say.
	Size int
	// Warning is a doubt about Local, or "".
	Warning string
	// Bound means that the scheduler has given each rank devices of its own.
	Bound bool
	// Order lists positions in PCI order, in the order in which to deal them. Empty is ascending.
	Order []int
	// Tiles deals the tiles of cards that are listed whole.
	Tiles bool
	// Peers keeps the other matching GPUs too, after the rank's own.
	Peers bool
	// Busy says, by position, why a device is not to be dealt.
	Busy map[int]string
	// Pick, if not nil, chooses that many of the pool, and says why for each. Where it returns no places, they go round.
	Pick func(pool []Choice, count int) (places []int, reasons []string)
}

// Deal is Select for one rank: the matching devices go round the ranks, the profile's count to each.
func Deal(profile Profile, inventory *hardware.Inventory, rank Rank) (Selection, error) {
	selection := matchAll(profile, inventory)
	pool := slices.DeleteFunc(selection.Chosen, func(choice Choice) bool {
		if why := rank.Busy[choice.Position]; why != "" {
			selection.verdicts[choice.Position] = verdict{outcome: busy, term: why}
		}
		return selection.verdicts[choice.Position].outcome == busy
	})
	slices.SortStableFunc(pool, func(a, b Choice) int {
		return cmp.Or(a.Place-b.Place, pciid.CompareAddresses(inventory.Devices[a.Position].PCI, inventory.Devices[b.Position].PCI))
	})
	if rank.Tiles {
		pool = splitIntoTiles(pool)
	}
	each := max(1, profile.Count)
	if selection.Chosen, selection.Matching = nil, len(pool); len(pool) < each {
		return selection.worded(), nil
	}
	all := slices.Clone(pool)
	if rank.Warning != "" {
		selection.Notes = append(selection.Notes, rank.Warning)
	}
	// An order is written for the whole node, and says nothing about a rank's own few devices.
	if len(rank.Order) > 0 && len(pool) > each && (!rank.Bound || slices.Max(rank.Order) < len(pool)) {
		if highest := slices.Max(rank.Order); highest >= len(pool) || len(rank.Order) < each {
			return selection.worded(), hint.Errorf("--rank-order %s does not fit the %d devices that match %s, at %d to a rank",
				mask.List(rank.Order), len(pool), profile.Title(), each).Hintf("it counts them from 0, in PCI order, inside the allocation")
		}
		ordered := make([]Choice, len(rank.Order))
		for i, position := range rank.Order {
			ordered[i] = pool[position]
		}
		pool = ordered
	}
	for position := range selection.verdicts {
		if selection.verdicts[position].outcome == matched {
			selection.verdicts[position] = verdict{outcome: notDealt, number: rank.Local}
		}
	}
	var places []int
	var reasons []string
	if rank.Pick != nil && !rank.Bound {
		places, reasons = rank.Pick(pool, each)
	}
	for card := len(places); card < each; card++ {
		places, reasons = append(places, (rank.Local%len(pool)*each+card)%len(pool)), append(reasons, "")
	}
	for i, place := range places {
		if slices.ContainsFunc(places[:i], func(earlier int) bool { return reflect.DeepEqual(pool[earlier], pool[place]) }) {
			return selection.worded(), hint.Errorf("--rank-order %s gives local rank %d one device twice", mask.List(rank.Order), rank.Local)
		}
		selection.take(pool[place], reasons[i])
	}
	if rank.Peers {
		if err := selection.addPeers(all, inventory.Devices); err != nil {
			return selection.worded(), err
		}
	}
	slices.SortFunc(selection.Chosen, func(a, b Choice) int { return a.Position - b.Position })
	// The first rank to wrap round speaks for the rest, so no launcher need tell how many there are.
	if rank.Local == len(pool)/each && !rank.Bound && len(pool) <= len(all) {
		const shared = "ranks outnumber devices: %s has %d on this node, so from local rank %d on they are shared"
		selection.Notes = append(selection.Notes, fmt.Sprintf(shared, profile.Title(), len(all), rank.Local))
	}
	return selection.worded(), nil
}

func (j *judgement) take(choice Choice, reason string) {
	j.verdicts[choice.Position].outcome, j.verdicts[choice.Position].term = dealt, reason
	if held := slices.IndexFunc(j.Chosen, func(other Choice) bool { return other.Position == choice.Position }); held >= 0 {
		j.Chosen[held].Tiles = slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.Chosen[held].Tiles, choice.Tiles))))
		return
	}
	j.Chosen = append(j.Chosen, choice)
}

// addPeers puts the rest of the pool's GPUs after the rank's own. Only CUDA's and HIP's masks keep an order.
func (j *judgement) addPeers(pool []Choice, devices []hardware.Device) error {
	own := devices[j.Chosen[0].Position]
	for i := range j.Chosen {
		j.Chosen[i].Place = i + 1
	}
	for _, choice := range pool {
		device := devices[choice.Position]
		isOwn := j.verdicts[choice.Position].outcome == dealt && choice.Tiles == nil
		if isOwn || device.Type != hardware.GPU || own.Type != hardware.GPU {
			continue
		}
		ordered := func(route hardware.Route) bool { return route.API == hardware.CUDA || route.API == hardware.HIP }
		if device.VendorID != own.VendorID || !slices.ContainsFunc(choice.Routes, ordered) {
			return hint.Errorf("--show-peers cannot put the rank's own device before %s: no mask keeps that order", device.Name).
				Hintf("it works among NVIDIA's GPUs, or among AMD's; elsewhere, leave out --per-rank and let the program choose")
		}
		choice.Place, choice.Peer = len(j.Chosen)+1, true
		j.Chosen, j.verdicts[choice.Position].outcome = append(j.Chosen, choice), peer
	}
	return nil
}

func splitIntoTiles(cards []Choice) []Choice {
	var pool []Choice
	for _, card := range cards {
		tiles := tilesOf(card)
		if len(tiles) < 2 {
			pool = append(pool, card)
			continue
		}
		// No other driver can be held to a tile.
		routes := slices.DeleteFunc(slices.Clone(card.Routes), func(route hardware.Route) bool { return route.Driver != hardware.IntelGPU })
		for _, tile := range tiles {
			pool = append(pool, Choice{Position: card.Position, Routes: routes, Tiles: []int{tile}, Place: card.Place})
		}
	}
	return pool
}

// tilesOf keeps to the tiles that an inherited mask names, if it names any.
func tilesOf(card Choice) []int {
	found := slices.IndexFunc(card.Routes, func(route hardware.Route) bool { return route.Driver == hardware.IntelGPU })
	if found < 0 {
		return nil
	}
	route := card.Routes[found]
	var tiles []int
	for _, entry := range mask.Entries(route.Mask) {
		_, number, _ := strings.Cut(entry, ".")
		tile, err := strconv.Atoi(number)
		if err != nil {
			tiles = nil
			break
		}
		tiles = append(tiles, tile)
	}
	if tiles == nil {
		for tile := range route.Tiles {
			tiles = append(tiles, tile)
		}
	}
	slices.Sort(tiles)
	return tiles[:min(len(tiles), route.Tiles)] // the driver passes over entries past the card's last tile
}
