package origin

import (
	"slices"
	"strings"

	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/origin/slurmconf"
	"github.com/accel/accel/internal/variables"
)

// GrantedNoGPU reports whether this is a Slurm job that asked for no GPU on a node that hands them
// out. Slurm then sets no mask, and without cgroups the other jobs' GPUs are in plain sight.
func (o Origin) GrantedNoGPU() bool {
	env := o.original
	if !env.Has("SLURM_JOB_ID") || env.Has(variables.Seal) || env.Has("SLURM_GPUS_ON_NODE") ||
		slices.ContainsFunc(variables.Masks(), func(name string) bool { return env.Has(name) && !slices.Contains(o.carried, name) }) {
		return false
	}
	if env.Has("SLURM_JOB_GPUS") { // the job has GPUs, and this step was given none of them
		return true
	}
	short, _, _ := strings.Cut(o.host, ".")
	return slurmconf.ListsGPUs(machine.RootOf(env), env.Get("SLURM_CONF"), []string{env.Get("SLURMD_NODENAME"), short, o.host})
}
