package main

import (
	"slices"

	"github.com/accel/accel/cmd/accel/internal/shell"
	"github.com/accel/accel/internal/hint"
)

type envCommand struct {
	selectionFlags
	unusableNearFlag
	Format string `help:"Write for sh (and bash and zsh), fish or csh, or as json." enum:"sh,fish,csh,json" default:"sh" placeholder:"FORMAT"`
	subject
}

func (*envCommand) examples() string {
	return `
eval "$(accel env arc-only)"
accel env --format fish nvidia | source
accel env --format json pocl-cpu ./app`
}

func (c *envCommand) run(inv *invocation) error {
	r, err := inv.resolveVariables(wish{c.selectionFlags, nearFlag(c.unusableNearFlag), c.Profile, withoutDashes(c.Command)})
	if err != nil {
		return err
	}
	if c.Format != "json" {
		return shell.WriteEdits(inv.out, c.Format, r.plan.Changes())
	}
	report := struct {
		header
		Profile string            `json:"profile"`
		Set     map[string]string `json:"set"`
		Unset   []string          `json:"unset"`
	}{newHeader(), r.Selection.Profile.Name, map[string]string{}, []string{}}
	for _, edit := range r.plan.Changes() {
		if edit.Unset {
			report.Unset = append(report.Unset, edit.Name)
		} else {
			report.Set[edit.Name] = edit.Value
		}
	}
	return inv.out.JSON(report)
}

// resolveVariables is resolve for the commands that can hand on nothing but variables.
func (inv *invocation) resolveVariables(w wish) (*resolution, error) {
	if w.NearCPUs {
		return nil, hint.Errorf("--near-cpus sets the CPU affinity, which no variable can carry").Hintf("use `accel run --near-cpus`")
	}
	r, err := inv.resolveToInspect(w)
	if err == nil {
		inv.announce(r)
	}
	return r, err
}

// failEval makes `eval "$(accel env ...)"` fail, which an empty output would not. It goes by the
// arguments, since it serves usage errors too.
func failEval(inv *invocation) {
	format := slices.Index(inv.args, "--format") + 1
	if !slices.Contains(inv.args, "--format=json") && (format == len(inv.args) || inv.args[format] != "json") {
		inv.out.Linef("false")
	}
}
