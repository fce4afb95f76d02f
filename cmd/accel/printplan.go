package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/cmd/accel/internal/ui"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/variables"
	"github.com/accel/accel/launcher"
)

// printPlan serves `explain` and the -v of the commands that apply a plan.
func printPlan(out *ui.Printer, launch launcher.Launch) {
	report := newPlanReport(launch, launch.Plan.Request.Origin)
	facts := [][]string{
		{"profile", report.Profile.Name + " (" + cmp.Or(report.Profile.File, "built in") + ")"},
		{"asks for", cmp.Or(strings.Join(report.Profile.Keys, " "), "anything")},
	}
	if command := report.Command; command != nil {
		sycl := "not linked"
		if command.SYCL != "" {
			sycl = fmt.Sprintf("%s (DPC++ %s)", command.SYCL, cmp.Or(command.SYCLRelease, "of an unknown release"))
		}
		facts = append(facts, []string{"command", command.Path}, []string{"SYCL", sycl},
			[]string{"OpenCL loader", cmp.Or(command.OpenCLLoader, "not linked")})
	}
	if len(report.CPUs) > 0 {
		facts = append(facts, []string{"CPUs", mask.List(report.CPUs)})
	}
	if launch.Selection.Profile.Seals() {
		facts = append(facts, []string{"seal denies", cmp.Or(strings.Join(launch.Seal.Denied, " "), "nothing: there is no other GPU")})
	}
	if _, own := launch.Selection.Profile.GraphicsMode(); own != "" {
		report.Graphics += ", since the profile names " + own + " itself"
	}
	facts = append(facts, []string{"graphics", report.Graphics},
		[]string{"unrestricted", cmp.Or(strings.Join(report.Unrestricted, ", "), "nothing")})
	for _, note := range report.Unheld {
		facts = append(facts, []string{"", note})
	}
	out.Rows("", facts)

	out.Linef("")
	rows := [][]string{{"DEVICE", "VERDICT", "WHY"}}
	labels := launch.Selection.Inventory.Labels()
	for i, device := range launch.Selection.Inventory.Devices {
		row := []string{labels[device.ID], "hidden", report.Devices[i].Reason}
		if verdict := report.Devices[i]; verdict.Kept {
			row[1], row[2] = "kept", row[2]+"; through "+through(verdict.routes)
			if len(verdict.SYCL) > 0 {
				row[2] += "; SYCL uses " + strings.Join(verdict.SYCL, ", ")
			}
		} else if slices.ContainsFunc(verdict.routes, func(route hardware.Route) bool { return !route.API.IsGraphics() }) {
			row[1] = "hidden from SYCL only"
		} else if len(verdict.routes) > 0 {
			row[2] += "; still listed by " + through(verdict.routes)
		}
		rows = append(rows, row)
	}
	out.Table(rows)

	out.Linef("")
	out.Headingf("VARIABLES")
	for _, variable := range report.Variables {
		switch {
		case variable.Value == nil:
			out.Wrapf("", "unset %s", variable.Name)
		case variable.Name == variables.Saved:
			out.Wrapf("", "%s=...", variable.Name)
		default:
			out.Wrapf("", "%s=%s", variable.Name, *variable.Value)
		}
		out.Wrapf("    ", "%s", variable.Reason)
	}
}
