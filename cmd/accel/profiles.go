package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/profiles"
)

type profilesCommand struct{ jsonFlag }

func (*profilesCommand) examples() string {
	return `
accel profiles
accel profiles --verbose    # with each one's keys and file
accel profiles --profiles ./project.toml`
}

type profileReport struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	File        string   `json:"file,omitempty"`
	Keys        []string `json:"keys"`
	Fallback    []string `json:"fallback"`
	// Devices counts those that it would choose here, before any fallback.
	Devices int `json:"devices"`
}

func (c *profilesCommand) run(inv *invocation) error {
	prober, err := inv.newProber()
	if err != nil {
		return err
	}
	all, err := prober.set.All(profiles.Flags{})
	if err != nil {
		return err
	}
	var reports []profileReport
	plain := prober.probe(profiles.Profile{}, "", inv.Refresh)
	for _, profile := range all {
		inventory := plain
		if len(profile.Env) > 0 {
			// For a count, a variable that no driver is known to read is not worth a probe of its own.
			options := prober.options(prober.origin.EnvFor(profile))
			options.Refresh = inv.Refresh
			inventory = prober.ask(options)
		}
		reports = append(reports, profileReport{
			profile.Name, profile.Description, profile.File, profile.Terms(), orEmpty(profile.Fallback),
			len(profiles.Select(profile, inventory).Chosen),
		})
	}
	if c.JSON {
		return inv.out.JSON(struct {
			header
			Profiles []profileReport `json:"profiles"`
		}{newHeader(), reports})
	}
	rows := [][]string{{"PROFILE", "DEVICES", "DESCRIPTION"}}
	for _, report := range reports {
		keys := slices.Clone(report.Keys)
		if len(report.Fallback) > 0 {
			keys = append(keys, "fallback="+strings.Join(report.Fallback, ","))
		}
		rows = append(rows, []string{report.Name, strconv.Itoa(report.Devices), cmp.Or(report.Description, strings.Join(keys, " "))})
		if inv.Verbose {
			rows = append(rows, []string{"", "", strings.Join(append(keys, "("+cmp.Or(report.File, "built in")+")"), " ")})
		}
	}
	inv.out.Table(rows)
	return nil
}
