package main

import (
	"fmt"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/launcher"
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
	inventory := host.Inventory()
	return describeInForce(inventory, host.InForce(inventory)), nil
}

func describeInForce(inventory *hardware.Inventory, inForce *launcher.InForce) string {
	labels := inventory.Labels()
	var hidden []string
	for _, device := range inForce.Hidden {
		hidden = append(hidden, labels[device.ID])
	}
	if len(hidden) == 0 {
		hidden = []string{"no device"}
	}
	const format = "the profile %q is in force in this shell, and hides %s"
	return fmt.Sprintf(format, inForce.Profile, strings.Join(hidden, ", "))
}

type inForceReport struct {
	Profile string           `json:"profile"`
	Hidden  []deviceIdentity `json:"hidden"`
}

// newInForceReport is nil where no profile is in force.
func newInForceReport(inForce *launcher.InForce) *inForceReport {
	if inForce == nil {
		return nil
	}
	report := &inForceReport{inForce.Profile, []deviceIdentity{}}
	for _, device := range inForce.Hidden {
		report.Hidden = append(report.Hidden, identify(device))
	}
	return report
}
