package origin

import (
	"slices"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

// boundByFlux has only the mask to go by, since no variable tells gpu-affinity=per-task from the default.
// One that holds part of the node is taken for a task's own.
func boundByFlux(env environ.List, _ string) bool {
	cards := slices.DeleteFunc(machine.RootOf(env).Cards(), func(card machine.Card) bool { return card.VendorID != pciid.NVIDIA })
	return env.Has(mask.CUDA) && len(mask.Entries(env.Get(mask.CUDA))) < max(2, len(cards))
}
