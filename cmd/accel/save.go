package main

import (
	"errors"
	"strings"

	"github.com/accel/accel/cmd/accel/internal/cmdline"
	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/variables"
	"github.com/accel/accel/profiles"
)

type saveCommand struct {
	selection
	name string
}

func (c *saveCommand) grammar() cmdline.Command {
	return cmdline.Command{
		Flags: append(c.keyFlags(), c.heldFlags()...), Assignments: &c.Flags.Env,
		Arguments: []cmdline.Argument{{Name: "NAME", Text: &c.name, Help: "The new profile's name."}, c.profileArgument()},
		Examples: `
accel save third gpu:2    # that very card, under any mask
accel save big --match min_memory=40GiB --count 1 nvidia
accel save quiet --except igpu all OMP_NUM_THREADS=4`,
	}
}

func (c *saveCommand) run(inv *invocation) error {
	host, err := inv.load()
	if err != nil {
		return err
	}
	probe := func(profile profiles.Profile, masked bool) *hardware.Inventory {
		options := host.OptionsFor(profile)
		if masked {
			return host.Probe(options)
		}
		options.Env = environ.List(options.Env).Without(variables.Masks()...)
		return detect.Probe(options)
	}
	path, added, err := profiles.Save(host.Origin.Env(), c.name, c.Profiles, c.Flags, probe)
	if advised := new(hint.Error); errors.As(err, &advised) && len(inv.profileFiles) > 0 {
		return advised.Hintf("save goes by the system's file and yours alone, since the profile must load without any other")
	}
	if err != nil {
		return err
	}
	for line := range strings.Lines(added) {
		inv.out.Linef("%s", strings.TrimSuffix(line, "\n"))
	}
	inv.log.Notef("saved in %s", path)
	return nil
}
