package main

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/accel/accel/cmd/accel/internal/shell"
	"github.com/accel/accel/internal/hint"
)

type runCommand struct {
	selectionFlags
	nearFlag
	Profile string   `arg:"" help:"A profile, or a list such as arc-only,pocl-cpu whose first match is used."`
	Command []string `arg:"" passthrough:"partial" help:"The program and its arguments. From here on, nothing is accel's."`
}

func (*runCommand) examples() string {
	return `
accel run arc-only ./mandelbrot
accel run --require fp64 --count 1 gpu,cpu ./nbody --steps 100
srun accel run --per-rank --near-cpus gpu ./solver`
}

func (c *runCommand) run(inv *invocation) error {
	command := withoutDashes(c.Command)
	if len(command) == 0 {
		return hint.Errorf("expected a command after --").Hintf("see `accel run --help`")
	}
	// Said first, since it also explains why a login node has no GPU, or a batch script no rank.
	if warning := c.outsideLauncher(inv.args, command); warning != "" {
		inv.log.Warnf("%s", warning)
	}
	r, err := inv.resolve(wish{c.selectionFlags, c.nearFlag, c.Profile, command})
	if err != nil {
		return err
	}
	inv.announce(r)
	err = r.plan.Exec(command)
	if errors.Is(err, syscall.ENOENT) {
		return &exitError{statusNotFound, err}
	}
	if errors.As(err, new(syscall.Errno)) {
		return &exitError{statusCannotInvoke, err}
	}
	return err
}

// outsideLauncher warns of a command that starts the real program on another node, as another
// user, or with other masks.
func (c *runCommand) outsideLauncher(args, command []string) string {
	var before, after string
	name := filepath.Base(command[0])
	switch stem, _, _ := strings.Cut(name, "."); { // mpirun.openmpi, mpiexec.hydra
	case slices.Contains([]string{"srun", "mpirun", "mpiexec", "sudo"}, stem):
		before = name + " [OPTIONS] "
	case slices.Contains([]string{"sbatch", "qsub"}, name):
		after = " (in the job script)"
	case name == "ssh":
		before = "ssh HOST "
	case slices.Contains([]string{"docker", "podman", "nerdctl"}, name):
		before = name + " run [OPTIONS] IMAGE "
	case slices.Contains([]string{"apptainer", "singularity"}, name):
		before = name + " exec [OPTIONS] IMAGE "
	case slices.Contains([]string{"enroot", "ch-run", "shifter", "sarus"}, name):
		before = name + " ... "
	default:
		return ""
	}
	own := []string{"accel"}
	for _, word := range args[1 : len(args)-len(c.Command)] {
		own = append(own, shell.Word(word))
	}
	return "the plan may not reach a program that " + name + " starts; put accel inside it: " + before + strings.Join(own, " ") + " PROGRAM" + after
}
