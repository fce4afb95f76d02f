package main

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/accel/accel/cmd/accel/internal/cmdline"
	"github.com/accel/accel/cmd/accel/internal/policy"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/linker"
	"github.com/accel/accel/internal/mask"
)

type explainCommand struct {
	selection
	json bool
}

func (c *explainCommand) grammar() cmdline.Command {
	return cmdline.Command{
		Flags: c.flags(true, jsonFlag(&c.json)), Arguments: c.toInspect(), Assignments: &c.Flags.Env,
		Examples: `
accel explain arc-only
accel explain pocl-cpu ./app    # also what ./app links
accel explain --json --count 1 gpu`,
	}
}

func (c *explainCommand) run(inv *invocation) error {
	c.Purpose = policy.ToReport
	r, err := inv.resolveToInspect(c.selection)
	switch {
	case c.json && (err == nil || errors.As(err, new(policy.Refusal))):
		report := newPlanReport(r)
		report.Refusal = newRefusalReport(err)
		return errors.Join(inv.out.JSON(report), err)
	case err == nil:
		printPlan(inv.out, r)
		inv.warn(r.Plan)
	}
	return err
}

type planReport struct {
	header
	Profile struct {
		Name string   `json:"name"`
		File string   `json:"file,omitempty"`
		Keys []string `json:"keys"`
	} `json:"profile"`
	Command      *commandReport   `json:"command,omitempty"`
	Devices      []verdictReport  `json:"devices"`
	Variables    []variableReport `json:"variables"`
	CPUs         []int            `json:"cpus,omitempty"`
	Denied       []string         `json:"denied_nodes,omitempty"`
	Unrestricted []string         `json:"unrestricted"`
	Graphics     string           `json:"graphics"`
	Unheld       []string         `json:"unheld"`
	Warnings     []string         `json:"warnings"`
	Refusal      *refusalReport   `json:"refusal,omitempty"`
}

type commandReport struct {
	Path         string `json:"path"`
	SYCL         string `json:"sycl,omitempty"`
	SYCLRelease  string `json:"sycl_release,omitempty"`
	OpenCLLoader string `json:"opencl_loader,omitempty"`
}

type verdictReport struct {
	deviceIdentity
	Kept   bool     `json:"kept"`
	Reason string   `json:"reason"`
	APIs   []string `json:"apis"`
	SYCL   []string `json:"sycl_backends"`
	routes []hardware.Route
}

type variableReport struct {
	Name string `json:"name"`
	// Value is null for a variable that is removed.
	Value  *string `json:"value"`
	Reason string  `json:"reason"`
}

type refusalReport struct {
	Message string   `json:"message"`
	Hints   []string `json:"hints"`
}

func newRefusalReport(err error) *refusalReport {
	if err == nil {
		return nil
	}
	advised := &hint.Error{}
	errors.As(err, &advised)
	return &refusalReport{err.Error(), orEmpty(advised.Hints)}
}

// newPlanReport also takes a resolution that ended without a plan.
func newPlanReport(r *policy.Resolution) planReport {
	profile := r.Selection.Profile
	report := planReport{header: newHeader(), Variables: []variableReport{}, Unrestricted: []string{"Vulkan", "OpenGL"}, Warnings: []string{}}
	report.Profile.Name, report.Profile.File, report.Profile.Keys = profile.Name, profile.File, profile.Terms()
	report.Graphics, _ = profile.GraphicsMode()
	report.Unheld = []string{}
	if r.Target.Path != "" {
		report.Command = describeCommand(r)
	}
	for position, device := range r.Inventory.Devices {
		report.Devices = append(report.Devices,
			verdictReport{deviceIdentity: identify(device), Reason: r.Selection.Reasons[position], APIs: []string{}, SYCL: []string{}})
	}
	if r.Plan == nil {
		return report
	}
	for _, choice := range r.Selection.Chosen {
		report.Devices[choice.Position].Kept = true
		if len(choice.Tiles) > 0 {
			report.Devices[choice.Position].Reason += " as tile " + mask.List(choice.Tiles)
		}
	}
	for _, sight := range r.Plan.Visible {
		position, known := r.PositionOf(sight)
		if !known {
			continue
		}
		verdict, api := &report.Devices[position], string(sight.Route.API)
		if verdict.routes = append(verdict.routes, sight.Route); !slices.Contains(verdict.APIs, api) {
			verdict.APIs = append(verdict.APIs, api)
		}
		if sight.SYCL && !slices.Contains(verdict.SYCL, api) {
			verdict.SYCL = append(verdict.SYCL, api)
		}
	}
	for _, edit := range r.Plan.Changes() {
		variable := variableReport{Name: edit.Name, Reason: edit.Reason}
		if !edit.Unset {
			variable.Value = &edit.Value
		}
		report.Variables = append(report.Variables, variable)
	}
	report.Unrestricted, report.Unheld = orEmpty(r.Plan.Unrestricted), orEmpty(r.Plan.Unheld)
	report.CPUs, report.Denied, report.Warnings = r.Plan.CPUs, r.Denied, orEmpty(r.Plan.Warnings)
	return report
}

func describeCommand(r *policy.Resolution) *commandReport {
	const loader = "libOpenCL.so.1"
	target, env := r.Target, r.Origin.EnvFor(r.Selection.Profile)
	report := &commandReport{Path: target.Path, SYCL: target.SYCL}
	object := linker.Inspect(target.Path, env)
	if target.SYCL != "" {
		releases := map[string]string{".5": "2022", ".6": "2023", ".7": "2024", ".8": "2025", ".9": "2026"}
		report.SYCLRelease = releases[filepath.Ext(target.SYCL)]
		object = linker.Inspect(linker.Find(target.SYCL, object.Dirs), env) // its adapter, beside it, links the loader
	}
	if target.SYCL != "" || slices.Contains(object.Needed, loader) {
		report.OpenCLLoader = linker.Find(loader, object.Dirs)
	}
	return report
}
