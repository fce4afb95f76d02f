package main

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/profiles"
)

type profilesCommand struct {
	jsonFlag
	Profile string `arg:"" name:"PROFILE" optional:"" help:"Show this one in full."`
}

func (*profilesCommand) examples() string {
	return `
accel profiles
accel profiles --verbose    # with each one's keys and file
accel profiles solver       # one in full`
}

type profileReport struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	File        string   `json:"file,omitempty"`
	Keys        []string `json:"keys"`
	Fallback    []string `json:"fallback"`
	// Env has null for a variable that is removed.
	Env map[string]*string `json:"env,omitempty"`
	// Devices counts those that it would choose here, before any fallback.
	Devices int `json:"devices"`
	chosen  []string
}

func (c *profilesCommand) run(inv *invocation) error {
	host, err := inv.load()
	if err != nil {
		return err
	}
	all, err := host.Set.All(profiles.Flags{})
	if c.Profile != "" {
		all, err = host.Set.Chain(c.Profile, profiles.Flags{})
		all = all[:min(1, len(all))]
	}
	if err != nil {
		return err
	}
	var reports []profileReport
	inventories := host.InventoriesFor(all)
	for i, profile := range all {
		for _, warning := range profile.Warnings() {
			inv.log.Warnf("%s", warning)
		}
		reports = append(reports, newProfileReport(profile, inventories[i]))
	}
	if c.JSON {
		return inv.out.JSON(struct {
			header
			Profiles []profileReport `json:"profiles"`
		}{newHeader(), reports})
	}
	if c.Profile != "" {
		inv.out.Rows("", reports[0].inFull(all[0].Heading()))
		return nil
	}
	rows := [][]string{{"PROFILE", "DEVICES", "DESCRIPTION"}}
	for _, report := range reports {
		keys := slices.Clone(report.Keys)
		if len(report.Fallback) > 0 {
			keys = append(keys, "fallback="+strings.Join(report.Fallback, ","))
		}
		description := cmp.Or(report.Description, strings.Join(keys, " "))
		rows = append(rows, []string{report.Name, strconv.Itoa(report.Devices), description})
		if inv.Verbose {
			keys = append(keys, "("+cmp.Or(report.File, "built in")+")")
			rows = append(rows, []string{"", "", strings.Join(keys, " ")})
		}
	}
	inv.out.Table(rows)
	return nil
}

func newProfileReport(profile profiles.Profile, inventory *hardware.Inventory) profileReport {
	report := profileReport{
		Name: profile.Name, Description: profile.Description, File: profile.File, Keys: profile.Terms(),
		Fallback: orEmpty(profile.Fallback), Env: map[string]*string{},
	}
	for _, variable := range profile.Env {
		report.Env[variable.Name] = &variable.Value
		if variable.Unset {
			report.Env[variable.Name] = nil
		}
	}
	labels := inventory.Labels()
	for _, choice := range profiles.Match(profile, inventory).Best().Kept {
		report.Devices++
		report.chosen = append(report.chosen, labels[choice.Device.ID])
	}
	return report
}

func (r profileReport) inFull(title string) (rows [][]string) {
	add := func(heading string, values ...string) {
		for _, value := range values {
			if value != "" {
				rows, heading = append(rows, []string{heading, value}), ""
			}
		}
	}
	add("profile", title)
	add("description", r.Description)
	add("keys", r.Keys...)
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		if value := r.Env[name]; value != nil {
			add("env", name+"="+*value)
		} else {
			add("unset", name)
		}
	}
	add("fallback", strings.Join(r.Fallback, ", "))
	add("chooses", r.chosen...)
	if len(r.chosen) == 0 {
		add("chooses", "nothing here")
	}
	return rows
}
