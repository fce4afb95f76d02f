package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/accel/accel/cmd/accel/internal/ui"
	"github.com/accel/accel/internal/bytesize"
	"github.com/accel/accel/internal/claim"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/words"
	"github.com/accel/accel/launcher"
)

type statusCommand struct {
	jsonFlag
}

func (*statusCommand) examples() string {
	return `
accel status
watch accel status
accel status --json`
}

type statusReport struct {
	header
	Devices []deviceStatus `json:"devices"`
	Waiters []waiterReport `json:"waiters"`
}

type deviceStatus struct {
	deviceIdentity
	Ref         string `json:"ref,omitempty"`
	MemoryBytes uint64 `json:"memory_bytes"`
	// These two are null where they are not known.
	UsedBytes   *uint64         `json:"memory_used_bytes"`
	Utilization *int            `json:"utilization_percent"`
	UseUnknown  string          `json:"use_unknown,omitempty"`
	Claims      []claimReport   `json:"claims"`
	Processes   []processReport `json:"processes"`
}

type claimReport struct {
	claim.Process
	AgeSeconds int `json:"age_seconds"`
	Slots      int `json:"slots,omitempty"`
}

type processReport struct {
	claim.Process
	UsedBytes uint64 `json:"memory_used_bytes"`
}

type waiterReport struct {
	claim.Process
	AgeSeconds int      `json:"age_seconds"`
	Count      int      `json:"count"`
	Among      []string `json:"among"`
	Stopped    bool     `json:"stopped,omitempty"`
}

func (c *statusCommand) run(inv *invocation) error {
	host, err := inv.load()
	if err != nil {
		return err
	}
	status, err := host.Status()
	if err != nil {
		return err
	}
	report := newStatusReport(status, host.Set.Refs(status.Inventory))
	if c.JSON {
		return inv.out.JSON(report)
	}
	printStatus(inv.out, report)
	return nil
}

func newStatusReport(status launcher.Status, refs map[hardware.ID]string) statusReport {
	report := statusReport{newHeader(), []deviceStatus{}, []waiterReport{}}
	for _, device := range status.Devices {
		use := status.Uses[device.ID]
		entry := deviceStatus{
			deviceIdentity: identify(device), Ref: refs[device.ID], MemoryBytes: cmp.Or(use.Total, device.Memory), UseUnknown: use.Unknown,
			Claims: []claimReport{}, Processes: []processReport{},
		}
		if use.Total > 0 {
			entry.UsedBytes = &use.Used
		}
		if use.Utilization >= 0 {
			entry.Utilization = &use.Utilization
		}
		for _, party := range status.Claims {
			if slices.Contains(party.Devices, device.ID) {
				entry.Claims = append(entry.Claims, claimReport{party.Process, int(party.Age.Seconds()), party.Amount})
			}
		}
		for _, pid := range slices.Sorted(maps.Keys(use.Processes)) {
			entry.Processes = append(entry.Processes, processReport{claim.ProcessOf(pid), use.Processes[pid]})
		}
		report.Devices = append(report.Devices, entry)
	}
	for _, party := range status.Waiters {
		waiter := waiterReport{Process: party.Process, AgeSeconds: int(party.Age.Seconds()), Count: party.Amount, Stopped: party.Stopped}
		for _, id := range party.Devices {
			waiter.Among = append(waiter.Among, cmp.Or(refs[id], status.Inventory.Labels()[id]))
		}
		report.Waiters = append(report.Waiters, waiter)
	}
	return report
}

func printStatus(out *ui.Printer, report statusReport) {
	if len(report.Devices) == 0 {
		out.Linef("there is no GPU here, and the CPU is never claimed")
		return
	}
	rows := [][]string{{"REF", "DEVICE", "MEMORY IN USE", "BUSY", "WHO"}}
	for _, device := range report.Devices {
		row := []string{cmp.Or(device.Ref, "-"), strings.TrimSpace(device.Name + " " + device.Part), "?", "?"}
		if device.UsedBytes != nil {
			row[2] = cmp.Or(strings.Trim(bytesize.Format(*device.UsedBytes), "-"), "0")
		}
		if row[2] += " of " + bytesize.Format(device.MemoryBytes); device.Utilization != nil {
			row[3] = strconv.Itoa(*device.Utilization) + "%"
		}
		for _, who := range device.who() {
			rows, row = append(rows, append(row, who)), make([]string, len(row))
		}
	}
	out.Table(rows)
	if len(report.Waiters) == 0 {
		return
	}
	rows = [][]string{{"WAITING", "WANTS", "WHO"}}
	for _, waiter := range report.Waiters {
		age := ageText(waiter.AgeSeconds)
		if waiter.Stopped {
			age += ", stopped"
		}
		rows = append(rows, []string{age, strconv.Itoa(waiter.Count) + " of " + strings.Join(waiter.Among, " "), waiter.String()})
	}
	out.Linef("")
	out.Table(rows)
}

func (d deviceStatus) who() (lines []string) {
	for _, held := range d.Claims {
		kind := "claimed"
		if held.Slots > 0 {
			kind = "1 of " + words.Count(held.Slots, "slot")
		}
		lines = append(lines, fmt.Sprintf("%s for %s by %s", kind, ageText(held.AgeSeconds), held))
	}
	for _, process := range d.Processes {
		if !slices.ContainsFunc(d.Claims, func(held claimReport) bool { return held.PID == process.PID }) {
			lines = append(lines, "used by "+process.String())
		}
	}
	if len(lines) == 0 {
		lines = []string{"unclaimed"}
	}
	if d.UseUnknown != "" {
		lines = append(lines, "use is unknown, so claims alone decide: "+d.UseUnknown)
	}
	return lines
}

func ageText(seconds int) string { return (time.Duration(seconds) * time.Second).String() }
