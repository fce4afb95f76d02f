package main

import (
	"path/filepath"

	"github.com/accel/accel/cmd/accel/internal/shell"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/launcher"
)

type useCommand struct {
	selectionFlags
	unusableNearFlag
	Off     bool   `help:"Put every variable back as it was."`
	Profile string `arg:"" optional:"" help:"A profile, or a list such as arc-only,pocl-cpu whose first match is used."`
}

func (*useCommand) examples() string {
	return `
accel use arc-only
accel use --count 1 nvidia
accel use --off`
}

func (c *useCommand) run(inv *invocation) error {
	if c.Off == (c.Profile != "") {
		return hint.Errorf("use takes either a profile or --off").Hintf("see `accel use --help`")
	}
	if inv.Hook == "" {
		return hint.Errorf("use changes the shell that it is typed in, and so needs accel's shell function").
			Hintf("%s", shell.SetupAdvice(filepath.Base(environ.List(inv.env).Get("SHELL"))))
	}
	if c.Off {
		return shell.WriteEdits(inv.out, inv.Hook, launcher.Restore(inv.env, inv.host).Undo())
	}
	r, err := inv.resolveVariables(wish{c.selectionFlags, nearFlag(c.unusableNearFlag), c.Profile, nil})
	if err != nil {
		return err
	}
	return shell.WriteEdits(inv.out, inv.Hook, r.plan.Changes())
}
