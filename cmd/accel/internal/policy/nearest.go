package policy

import (
	"fmt"
	"slices"

	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/profiles"
)

// pickNearest is a rank's Pick. It leaves the devices to go round where the kernel places none of them.
func (r *Resolution) pickNearest(pool []profiles.Choice, count int) (places []int, reasons []string) {
	rank := claim.Rank{Scope: r.Host.Scope, Local: r.rank.Local, Size: r.rank.Size, Count: count}
	var addresses []string
	for _, choice := range pool {
		device := r.Inventory.Devices[choice.Position]
		rank.Pool, addresses = append(rank.Pool, claim.DeviceOf(device, choice.Tiles)), append(addresses, device.PCI)
	}
	distances, own := machine.RootOf(r.Host.Origin.Env()).Distances(r.cpus, addresses)
	if own == nil || !slices.ContainsFunc(distances, func(d machine.Distance) bool { return d.Node != distances[0].Node }) {
		return nil, slices.Repeat([]string{"in plain order, since none is known to be nearer"}, count)
	}
	for _, distance := range distances {
		rank.Distances = append(rank.Distances, distance.Mean)
	}
	rank.Job = r.Host.Origin.Job()
	held, err := claim.Place(rank)
	if err != nil {
		r.placing = err
		return nil, nil
	}
	r.held = append(r.held, held)
	for _, place := range held.Devices {
		why := "none is nearer"
		if rank.Distances[place] > slices.Min(rank.Distances) {
			why = "the nearer ones have their share"
		}
		reasons = append(reasons, fmt.Sprintf("it is on NUMA node %d, at distance %.0f from the rank's CPUs on node %s, and %s",
			distances[place].Node, distances[place].Mean, mask.List(own), why))
	}
	return held.Devices, reasons
}
