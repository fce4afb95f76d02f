package origin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/mask"
)

const slurmRank = "SLURM_LOCALID"

// Rank says which of a job's processes on this node this one is.
type Rank struct {
	Local int
	// Size counts the local ranks, or is 0 where the launcher does not say.
	Size int
	// Warning says why Local may be wrong, or is "".
	Warning string
	// Bound means that the scheduler has given each rank devices of its own.
	Bound bool
}

// rankSource is a launcher's variable for the local rank.
type rankSource struct {
	name string
	// size counts the local ranks. jobs lists, between spaces, the variables that tell one of the launcher's jobs from the next.
	size, jobs string
	// bound reports whether the scheduler has given this rank GPUs of its own. It is nil where none does.
	bound func(env environ.List, rank string) bool
}

// A launcher's variables reach the launchers nested in it. So torchrun, which is run by the others,
// comes first, and Slurm, which gives 0 to every rank of an mpirun, comes last.
func rankSources() []rankSource {
	return []rankSource{
		{name: "LOCAL_RANK", size: "LOCAL_WORLD_SIZE", jobs: "MASTER_PORT"},
		{name: "OMPI_COMM_WORLD_LOCAL_RANK", size: "OMPI_COMM_WORLD_LOCAL_SIZE", jobs: "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid"},
		{name: "MPI_LOCALRANKID", size: "MPI_LOCALNRANKS"},
		{name: "MV2_COMM_WORLD_LOCAL_RANK", size: "MV2_COMM_WORLD_LOCAL_SIZE", jobs: "MPIRUN_ID"},
		{name: "PALS_LOCAL_RANKID", size: "PALS_LOCAL_SIZE", jobs: "PALS_APID", bound: boundByCraysSrun},
		{name: "PMI_LOCAL_RANK", size: "PMI_LOCAL_SIZE", jobs: "PALS_APID", bound: boundByCraysSrun},
		{name: "FLUX_TASK_LOCAL_ID", jobs: "FLUX_JOB_ID", bound: boundByFlux},
		{name: slurmRank, jobs: "SLURM_STEP_ID", bound: boundBySlurm},
	}
}

// launchers lists those that have given this process a rank, the innermost first.
func (o Origin) launchers() []rankSource {
	return slices.DeleteFunc(rankSources(), func(source rankSource) bool {
		return o.original.Get(source.name) == "" || source.name == slurmRank && inSlurmScript(o.original)
	})
}

// Rank finds this process's number among those that its launcher started on this node.
func (o Origin) Rank() (Rank, error) {
	env, launchers := o.original, o.launchers()
	if len(launchers) == 0 {
		var names []string
		for _, source := range rankSources() {
			names = append(names, source.name)
		}
		return Rank{}, hint.Errorf("--per-rank needs a local rank, and no launcher has given this process one").
			Hintf("put accel inside the launcher: srun accel run --per-rank gpu ./solver").
			Hintf("accel reads %s", strings.Join(names, ", "))
	}
	source := launchers[0]
	text := env.Get(source.name)
	local, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || local < 0 {
		return Rank{}, hint.Errorf("%s is %q, which is no rank", source.name, text)
	}
	rank := Rank{Local: local, Bound: source.bound != nil && source.bound(env, text)}
	rank.Size, _ = strconv.Atoi(strings.TrimSpace(env.Get(source.size)))
	if rank.Size == 0 && env.Get(slurmRank) == text && source.bound != nil {
		rank.Size = slurmTasksHere(env)
	}
	setByTrainer := env.Has("TORCHELASTIC_RUN_ID") || env.Has("CROSS_RANK") // torchrun's, and DeepSpeed's
	disputed := len(launchers) > 1 && strings.TrimSpace(env.Get(launchers[1].name)) != strconv.Itoa(local)
	if source.name == "LOCAL_RANK" && !setByTrainer && disputed {
		rank.Warning = fmt.Sprintf("going by LOCAL_RANK=%d, though %s is %s; if it was left exported, unset it",
			local, launchers[1].name, env.Get(launchers[1].name))
	}
	return rank, nil
}

// slurmTasksHere reads this node's entry of a list such as "4(x2),3", or is 0.
func slurmTasksHere(env environ.List) int {
	node, _ := strconv.Atoi(env.Get("SLURM_NODEID"))
	for _, entry := range mask.Entries(env.Get("SLURM_STEP_TASKS_PER_NODE")) {
		tasks, nodes := 0, 1
		_, _ = fmt.Sscanf(entry, "%d(x%d)", &tasks, &nodes)
		if node -= nodes; node < 0 {
			return tasks
		}
	}
	return 0
}

// inSlurmScript tells a batch script and salloc's shell. They have SLURM_LOCALID=0 though they are no
// rank, and would give GPU 0 to all that they start.
func inSlurmScript(env environ.List) bool {
	const firstSpecialStep = 0xfffffff0 // from 26.05 these are written as negative numbers
	text, set := env.Lookup("SLURM_STEP_ID")
	if !set {
		return env.Has("SLURM_JOB_ID") && env.Has("SLURM_JOB_NAME")
	}
	step, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
	return err != nil || step >= firstSpecialStep
}

// boundBySlurm knows that Slurm then lists a task's own GPUs, and counts the whole step's.
func boundBySlurm(env environ.List, _ string) bool {
	onNode, _ := strconv.Atoi(env.Get("SLURM_GPUS_ON_NODE"))
	own := len(mask.Entries(env.Get("SLURM_STEP_GPUS")))
	return env.Has("SLURM_GPUS_PER_TASK") || 0 < own && own < onNode
}

// boundByCraysSrun tells the srun that sets PALS's variables from PALS's own mpiexec inside a job.
func boundByCraysSrun(env environ.List, rank string) bool {
	return rank == env.Get(slurmRank) && !inSlurmScript(env) && boundBySlurm(env, rank)
}
