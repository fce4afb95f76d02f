package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

const grantedNoGPU = "is not this job's: Slurm granted it no GPU"

// prober probes in the original environment, with the settings of the profile files.
type prober struct {
	inv     *invocation
	origin  launcher.Origin
	set     *profiles.Set
	timeout time.Duration
}

func (inv *invocation) newProber() (p *prober, err error) {
	p = &prober{inv: inv, origin: launcher.Restore(inv.env, inv.host)}
	timeout := cmp.Or(strings.TrimSpace(environ.List(inv.env).Get("ACCEL_PROBE_TIMEOUT")), "20s")
	if p.timeout, err = time.ParseDuration(timeout); err != nil || p.timeout <= 0 {
		return nil, hint.Errorf("ACCEL_PROBE_TIMEOUT is %q, which is no length of time", timeout).
			Hintf(`give a number and its unit, such as "20s" or "500ms"`)
	}
	p.set, err = profiles.Load(p.origin.Env(), inv.Profiles)
	return p, err
}

// probe takes the zero Profile, and "" for the program's path, where there is none.
func (p *prober) probe(profile profiles.Profile, program string, refresh bool) *detect.Inventory {
	options := p.options(p.origin.EnvFor(profile))
	options.Command, options.Refresh = program, refresh
	for _, variable := range profile.Env {
		options.AlsoKeyedOn = append(options.AlsoKeyedOn, variable.Name)
	}
	return p.ask(options)
}

// ask also bars the GPUs in a job that was granted none.
func (p *prober) ask(options detect.Options) *detect.Inventory {
	inventory := detect.Probe(options)
	if len(inventory.Devices) > 1 && p.origin.GrantedNoGPU() {
		for i, device := range inventory.Devices {
			if device.Type == detect.GPU {
				inventory.Devices[i].Barred = grantedNoGPU
			}
		}
	}
	return inventory
}

func (p *prober) options(env []string) detect.Options {
	return detect.Options{
		Env: env, Timeout: p.timeout, ICDPaths: p.set.ICDPaths, SkipDrivers: p.set.SkipDrivers, Started: p.inv.started,
		Waiting: func(drivers []string) { p.inv.log.Notef("waiting for %s", strings.Join(drivers, ", ")) },
	}
}
