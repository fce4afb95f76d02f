package main

import (
	"fmt"
	"strings"

	"github.com/accel/accel/cmd/accel/internal/policy"
	"github.com/accel/accel/cmd/accel/internal/ui"
	"github.com/accel/accel/internal/hardware"
)

const howToLift = "`accel use --off` lifts it"

// inForceText is the line that a bare `accel use` prints.
func (inv *invocation) inForceText() (string, error) {
	host, err := inv.load()
	if err != nil {
		return "", err
	}
	if host.ProfileInForce() == "" {
		return "no profile is in force in this shell", nil
	}
	inventory := host.Probe(host.Options(host.Origin.Env()))
	return describeInForce(inventory, host.InForce(inventory)), nil
}

func describeInForce(inventory *hardware.Inventory, inForce *policy.InForce) string {
	labels := ui.DeviceLabels(inventory.Devices)
	var hidden []string
	for _, position := range inForce.Hidden {
		hidden = append(hidden, labels[position])
	}
	if len(hidden) == 0 {
		hidden = []string{"no device"}
	}
	return fmt.Sprintf("the profile %q is in force in this shell, and hides %s", inForce.Profile, strings.Join(hidden, ", "))
}

type inForceReport struct {
	Profile string           `json:"profile"`
	Hidden  []deviceIdentity `json:"hidden"`
}

// newInForceReport is nil where no profile is in force.
func newInForceReport(inventory *hardware.Inventory, inForce *policy.InForce) *inForceReport {
	if inForce == nil {
		return nil
	}
	report := &inForceReport{inForce.Profile, []deviceIdentity{}}
	for _, position := range inForce.Hidden {
		report.Hidden = append(report.Hidden, identify(inventory.Devices[position]))
	}
	return report
}
