package main

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/accel/accel/internal/each"
	"github.com/accel/accel/internal/sigaction"
	"github.com/accel/accel/launcher"
)

type eachCommand struct {
	requestFlags
	runArguments
}

func (*eachCommand) examples() string {
	return `
accel each all ./tests
accel each --backend all intel-gpu ./tests    # once for each backend too
accel each nvidia:0-3 python3 burn_in.py`
}

func (c *eachCommand) run(inv *invocation) error {
	request, err := inv.request(c.requestFlags, c.Profile)
	if err != nil {
		return err
	}
	inv.warnOfLauncher(request)
	host, launch, err := inv.resolve(request, (*launcher.Host).Choose)
	if err != nil {
		return err
	}
	inv.warn(launch.Warnings()...)

	runs := each.Runs(host.Origin, launch)
	results, ended := each.Execute(runs, inv.env, func(i int) []string {
		name := strings.TrimSuffix(runs[i].Device+" through "+string(runs[i].Backend), " through ")
		inv.log.Notef("run %d of %d: %s", i+1, len(runs), name)
		words, at := inv.args[1:], inv.line.NameAt
		return slices.Concat(words[:at], []string{"run", "--only=" + runs[i].Key()}, words[at+1:])
	})
	inv.log.Table(eachRows(runs, results))

	if signal, interrupted := ended.(syscall.Signal); interrupted { // a shell goes by this, to end its own loop too
		sigaction.Default(signal)
		_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), signal)
	}
	if slices.ContainsFunc(results, func(result each.Result) bool { return result.Status != each.OK }) {
		return &exitError{status: statusFoundFault}
	}
	return nil
}

func eachRows(runs []each.Run, results []each.Result) [][]string {
	rows := [][]string{{"DEVICE", "BACKEND", "STATUS", "TIME"}}
	for i, result := range results {
		took := "-"
		if result.Took > 0 {
			took = result.Took.Round(time.Millisecond).String()
		}
		rows = append(rows, []string{runs[i].Device, cmp.Or(string(runs[i].Backend), "-"), result.Status, took})
	}
	return rows
}
