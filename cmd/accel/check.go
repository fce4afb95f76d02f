package main

import (
	"errors"
	"slices"

	"github.com/accel/accel/cmd/accel/internal/cmdline"
	"github.com/accel/accel/cmd/accel/internal/policy"
	"github.com/accel/accel/cmd/accel/internal/ui"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/verify"
)

type checkCommand struct {
	selection
	json bool
}

func (c *checkCommand) grammar() cmdline.Command {
	return cmdline.Command{
		Flags: c.flags(true, jsonFlag(&c.json)), Arguments: c.toInspect(), Assignments: &c.Flags.Env,
		Examples: `
accel check arc-only
accel check --count 4 nvidia || exit    # the first line of a job script
accel check pocl-cpu ./app              # through the loaders that ./app links`,
	}
}

type checkReport struct {
	header
	Profile string          `json:"profile"`
	OK      bool            `json:"ok"`
	APIs    []verify.Result `json:"apis"`
	Refusal *refusalReport  `json:"refusal,omitempty"`
}

func (c *checkCommand) run(inv *invocation) error {
	c.Purpose = policy.ToReport
	r, err := inv.resolveToInspect(c.selection)
	if errors.As(err, new(policy.Refusal)) {
		if c.json {
			_ = inv.out.JSON(checkReport{newHeader(), r.Selection.Profile.Name, false, []verify.Result{}, newRefusalReport(err)})
		}
		return &exitError{statusFoundFault, err}
	}
	if err != nil {
		return err
	}
	inv.announce(r)
	for _, choice := range r.Selection.Chosen {
		if r.Selection.Profile.Claims() && !c.json {
			inv.log.Notef("%s %s", ui.DeviceLabels(r.Inventory.Devices)[choice.Position], r.Selection.Reasons[choice.Position])
		}
	}
	for _, note := range r.Plan.Unheld {
		inv.log.Warnf("%s", note)
	}
	results := verify.Run(r.Planned, r.Plan, r.Host.Options(r.ProbeEnv(r.Plan.Env())))
	passed := !slices.ContainsFunc(results, verify.Result.Failed)
	if c.json {
		err = inv.out.JSON(checkReport{newHeader(), r.Selection.Profile.Name, passed, results, nil})
	} else {
		inv.out.Table(checkRows(results))
	}
	if !passed {
		fault := hint.Errorf("%s does not hold: %s", r.Selection.Profile.Title(), verify.Summary(results))
		if slices.ContainsFunc(results, func(result verify.Result) bool { return result.Failure != "" }) {
			fault = fault.Hintf("see `accel doctor`")
		}
		return &exitError{statusFoundFault, fault}
	}
	return err
}

func checkRows(results []verify.Result) [][]string {
	words := map[string]string{verify.OK: "ok", verify.Leaked: "LEAKED", verify.Missing: "MISSING", verify.Unheld: "not held"}
	rows := [][]string{{"THROUGH", "RESULT", "DEVICE"}}
	for _, result := range results {
		switch {
		case result.Skipped != "":
			rows = append(rows, []string{result.API, "not asked", result.Skipped})
		case result.Failure != "":
			rows = append(rows, []string{result.API, "FAILED", result.Failure})
		case len(result.Devices) == 0:
			rows = append(rows, []string{result.API, "ok", "none"})
		}
		for _, device := range result.Devices {
			rows = append(rows, []string{result.API, words[device.Status], device.String()})
		}
	}
	return rows
}
