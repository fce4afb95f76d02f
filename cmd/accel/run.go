package main

import (
	"errors"
	"syscall"

	"github.com/accel/accel/internal/advice"
	"github.com/accel/accel/internal/each"
	"github.com/accel/accel/launcher"
)

type runCommand struct {
	requestFlags
	// Only is how `each` tells a run which device is its own.
	Only string `hidden:""`
	runArguments
}

func (*runCommand) examples() string {
	return `
accel run gpu:1 ./mandelbrot
accel run --wait gpu python3 train.py
srun accel run --nearest gpu ./solver`
}

func (c *runCommand) run(inv *invocation) error {
	request, err := inv.request(c.requestFlags, c.Profile)
	if err != nil {
		return err
	}
	if c.Only != "" {
		request.Only = each.ParseKey(c.Only)
	} else {
		inv.warnOfLauncher(request)
	}
	_, launch, err := inv.resolve(request, (*launcher.Host).Start)
	if err != nil {
		return err
	}
	inv.announce(launch)

	err = launch.Exec(inv.line.Program)
	switch {
	case errors.Is(err, syscall.ENOENT):
		return &exitError{statusNotFound, advice.NotFound(launch, err)}
	case errors.As(err, new(syscall.Errno)):
		return &exitError{statusCannotInvoke, err}
	}
	return err
}

// warnOfLauncher comes before anything else, since it also explains why a login node has no GPU, or a batch script
// no rank.
func (inv *invocation) warnOfLauncher(request launcher.Request) {
	if warning := advice.OutsideLauncher(inv.line.Own, inv.line.NameAt, request, inv.line.Program); warning != "" {
		inv.warn(warning)
	}
}
