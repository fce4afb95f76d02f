package main

import (
	"path/filepath"

	"github.com/accel/accel/cmd/accel/internal/cmdline"
	"github.com/accel/accel/cmd/accel/internal/shell"
	"github.com/accel/accel/cmd/accel/internal/ui"
	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/launcher"
)

type useCommand struct {
	selection
	off bool
}

func (c *useCommand) grammar() cmdline.Command {
	profile := c.profileArgument()
	profile.Optional = true
	return cmdline.Command{
		Flags:     c.flags(false, cmdline.Flag{Name: "off", On: &c.off, Help: "Put every variable back as it was."}),
		Arguments: []cmdline.Argument{profile},
		Examples: `
accel use arc-only
accel use --off
accel use          # which profile is in force`,
	}
}

func (c *useCommand) run(inv *invocation) error {
	if c.off && c.Profiles != "" {
		return hint.Errorf("use takes either a profile or --off").Hintf("see `accel use --help`")
	}
	if !c.off && c.Profiles == "" {
		return inv.printInForce()
	}
	if inv.hook == "" {
		return hint.Errorf("use changes the shell that it is typed in, and so needs accel's shell function").
			Hintf("%s", shell.SetupAdvice(filepath.Base(environ.List(inv.env).Get("SHELL"))))
	}
	if c.off && claim.ScopeOf(inv.env).IsClaim() {
		return hint.Errorf("this shell runs inside a claim, and --off would show it the other devices").
			Hintf("leave the shell to end the claim")
	}
	if c.off {
		return inv.writeForHook(launcher.Restore(inv.env, inv.host).Undo())
	}
	r, err := inv.resolveVariables(c.selection)
	if err != nil {
		return err
	}
	return inv.writeForHook(r.Plan.Changes())
}

func (inv *invocation) writeForHook(edits []launcher.Edit) error {
	if err := shell.CheckLasting(inv.env, edits); err != nil {
		return err
	}
	return shell.WriteEdits(inv.out, inv.hook, edits)
}

func (inv *invocation) printInForce() error {
	text, err := inv.inForceText()
	switch {
	case err != nil:
		return err
	case inv.hook != "":
		return shell.WritePrint(inv.out, inv.hook, ui.Printable(text)+"\n")
	}
	inv.out.Linef("%s", text)
	return nil
}
