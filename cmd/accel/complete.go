package main

import (
	"github.com/accel/accel/cmd/accel/internal/completion"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

// completeMarker is how the shells' completion functions call accel. The shell's name follows,
// then the words after "accel" up to the cursor. It never probes.
const completeMarker = "__complete"

func complete(inv *invocation, args []string) error {
	parser, err := newParser(inv, commands(), inv.out)
	if err != nil || len(args) < 2 {
		return err
	}
	load := func(files []string) []profiles.Profile {
		set, err := profiles.Load(launcher.Restore(inv.env, inv.host).Env(), files)
		if err != nil {
			return nil // a message here would land in the middle of the command line
		}
		all, _ := set.All(profiles.Flags{})
		return all
	}
	result := completion.Complete(parser.Model.Node, args[1:], args[0] == "bash", load)
	inv.out.Linef("%s", result.Action)
	for _, candidate := range result.Candidates {
		inv.out.Linef("%s\t%s", candidate.Word, candidate.Description)
	}
	return nil
}
