package main

import (
	"fmt"
	"slices"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/launcher"
	"github.com/accel/accel/profiles"
)

// wish is what a command line asks for.
type wish struct {
	selectionFlags
	nearFlag
	profiles string
	// command may be empty.
	command []string
}

// resolution is a wish on its way to a plan.
type resolution struct {
	launcher.Request
	prober  *prober
	changes profiles.Flags
	rank    *profiles.Rank
	plan    *launcher.Plan
	// refused holds the profiles that were tried and had no match.
	refused []launcher.Request
}

// unmet is the error for a sound wish that this machine cannot grant.
type unmet struct{ error }

func (u unmet) Unwrap() error { return u.error }

// resolve tells the whole story: restore the original environment, load the profiles, probe,
// select, plan and prepare. Every command that takes a profile goes through it, so none can
// disagree with another. Beside an unmet error it returns how far it came.
func (inv *invocation) resolve(w wish) (*resolution, error) {
	prober, err := inv.newProber()
	if err != nil {
		return nil, err
	}
	r := &resolution{Request: launcher.Request{Origin: prober.origin}, prober: prober}
	if r.changes, err = w.changes(); err != nil {
		return nil, err
	}
	chain, err := prober.set.Chain(w.profiles, r.changes)
	if err != nil {
		return nil, err
	}
	if r.rank, err = w.rank(r.Origin); err != nil {
		return nil, err
	}
	if w.NearCPUs {
		if r.Affinity, err = launcher.Affinity(); err != nil {
			return nil, fmt.Errorf("cannot read the CPU affinity: %w", err)
		}
	}

	program := ""
	if len(w.command) > 0 {
		program = w.command[0]
	}
	err = r.choose(chain, program, inv.Refresh)
	if r.plan == nil && slices.ContainsFunc(append(r.refused, r.Request), wasCached) {
		err = r.choose(chain, program, true) // never refuse on an old answer
	}
	if err != nil {
		return r, unmet{err}
	}
	if r.plan == nil {
		return r, unmet{r.refusal()}
	}
	return r, r.plan.Prepare()
}

func wasCached(request launcher.Request) bool { return request.Inventory.Cached }

// choose plans for the first profile of the chain that matches, and leaves no plan where none does.
func (r *resolution) choose(chain []profiles.Profile, program string, refresh bool) (err error) {
	r.refused = nil
	for i, profile := range chain {
		if i == 0 || !slices.Equal(profile.Env, chain[i-1].Env) {
			r.Target = launcher.Inspect(program, r.Origin.EnvFor(profile))
			r.Inventory = r.prober.probe(profile, r.Target.Path, refresh)
		}
		if r.Selection, err = r.pick(profile, r.Inventory); err != nil {
			return err
		}
		if len(r.Selection.Chosen) == 0 {
			r.refused = append(r.refused, r.Request)
			continue
		}
		if len(r.refused) > 0 {
			r.Selection.Notes = slices.Insert(r.Selection.Notes, 0, fmt.Sprintf("%s; falling back on %q", r.shortfall(), profile.Name))
		}
		r.plan, err = launcher.NewPlan(r.Request)
		return err
	}
	return nil
}

func (r *resolution) pick(profile profiles.Profile, inventory *detect.Inventory) (profiles.Selection, error) {
	if r.rank != nil {
		return profiles.Deal(profile, inventory, *r.rank)
	}
	return profiles.Select(profile, inventory), nil
}

// resolveToInspect is resolve for the commands that only look at COMMAND, and would plan wrongly without it.
func (inv *invocation) resolveToInspect(w wish) (*resolution, error) {
	r, err := inv.resolve(w)
	if err == nil && r.Target.Name != "" && r.Target.Path == "" {
		return r, &exitError{statusNotFound, fmt.Errorf("cannot find a program %q", r.Target.Name)}
	}
	return r, err
}

// announce says on stderr what a command that applies a plan has to say of it.
func (inv *invocation) announce(r *resolution) {
	if inv.Verbose {
		printPlan(inv.log, r)
	}
	inv.warn(r.plan)
}

func (inv *invocation) warn(plan *launcher.Plan) {
	for _, warning := range plan.Warnings {
		inv.log.Warnf("%s", warning)
	}
}
