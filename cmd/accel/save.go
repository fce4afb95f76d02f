package main

import (
	"errors"
	"strings"

	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/profiles"
)

type saveCommand struct {
	profiles.Flags `embed:""`
	Name           string `arg:"" name:"NAME" help:"The new profile's name."`
	Profile        string `arg:"" name:"PROFILE" help:"${profile}"`
}

func (*saveCommand) examples() string {
	return `
accel save third gpu:2    # that very card, under any mask
accel save big --match min_memory=40GiB --count 1 nvidia
accel save quiet --except igpu all OMP_NUM_THREADS=4`
}

func (c *saveCommand) run(inv *invocation) error {
	host, err := inv.load()
	if err != nil {
		return err
	}
	c.Env = inv.line.Assignments
	path, added, err := host.Save(c.Name, c.Profile, c.Flags)
	if advised := new(hint.Error); errors.As(err, &advised) && len(inv.ProfileFiles) > 0 {
		return advised.Hintf("save reads only the system's file and yours: the profile must load without any other")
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
