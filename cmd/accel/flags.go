package main

import (
	"slices"
	"strconv"

	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

// selectionFlags are those of every command that takes a profile.
type selectionFlags struct {
	Match        []string `help:"Narrow the profile by a match key. Repeatable." placeholder:"KEY=VALUE" sep:"none"`
	Require      []string `help:"Require fp64, fp64-any, fp16, usm, spirv or an OpenCL extension. Repeatable." placeholder:"CAP" sep:"none"`
	Count        *string  `help:"Take exactly this many devices, best first." placeholder:"N"`
	Backend      *string  `help:"Use this SYCL backend: level_zero, opencl, cuda, hip, a list of them, or all." placeholder:"B"`
	SYCLVariable *string  `help:"Set this SYCL variable: auto, selector or filter." placeholder:"V" name:"sycl-variable"`
	PerRank      bool     `help:"Deal the devices out to the local ranks."`
	RankOrder    *string  `help:"Deal them in this order, such as 3,2,1,0." placeholder:"LIST"`
	Tiles        bool     `help:"Deal them tile by tile."`
}

// nearFlag is for the commands that start a program, or show how they would.
type nearFlag struct {
	NearCPUs bool `help:"Run on the CPUs nearest to the chosen devices." name:"near-cpus"`
}

// unusableNearFlag lets the other commands say why they cannot take it.
type unusableNearFlag struct {
	NearCPUs bool `hidden:"" name:"near-cpus"`
}

type jsonFlag struct {
	JSON bool `help:"Print JSON." name:"json"`
}

// subject is the profile and command of those that only look at the command.
type subject struct {
	Profile string   `arg:"" help:"A profile, or a list such as arc-only,pocl-cpu whose first match is used."`
	Command []string `arg:"" optional:"" passthrough:"partial" help:"The program that will be run. It is only looked at."`
}

// withoutDashes drops the "--" that kong leaves before a command.
func withoutDashes(command []string) []string {
	if len(command) > 0 && command[0] == "--" {
		return command[1:]
	}
	return command
}

// changes refuses a flag that is given and empty, as by an unset variable in a job script.
func (f selectionFlags) changes() (profiles.Flags, error) {
	changes := profiles.Flags{Match: f.Match, Require: f.Require}
	for _, flag := range []struct {
		name        string
		given, into *string
	}{
		{"--count", f.Count, &changes.Count}, {"--backend", f.Backend, &changes.Backend},
		{"--sycl-variable", f.SYCLVariable, &changes.SYCLVariable}, {"--rank-order", f.RankOrder, new(string)},
	} {
		if flag.given == nil {
			continue
		}
		if *flag.into = *flag.given; *flag.given == "" {
			return changes, hint.Errorf("%s was given an empty value", flag.name)
		}
	}
	return changes, nil
}

// rank is nil unless a flag asks for the devices to be dealt.
func (f selectionFlags) rank(origin launcher.Origin) (*profiles.Rank, error) {
	if !f.PerRank && !f.Tiles && f.RankOrder == nil {
		return nil, nil
	}
	var order []int
	if f.RankOrder != nil {
		for _, entry := range mask.Entries(*f.RankOrder) {
			position, err := strconv.Atoi(entry)
			if err != nil || position < 0 || slices.Contains(order, position) {
				return nil, hint.Errorf("--rank-order %q is no list of different numbers", *f.RankOrder).Hintf("for example: --rank-order 3,2,1,0")
			}
			order = append(order, position)
		}
	}
	rank, err := origin.Rank()
	rank.Order, rank.Tiles = order, f.Tiles
	return &rank, err
}
