package profiles

import (
	"slices"

	"github.com/accel/accel/internal/hint"
)

// termLimit bounds the work of choosing, which doubles with each profile that names another twice.
const termLimit = 1024

// part is a term with its profile looked up.
type part struct {
	term
	profile Profile
}

// lookUp finds what a name stands for.
type lookUp func(name string) (Profile, *hint.Error)

func partsOf(terms []term, find lookUp) ([]part, *hint.Error) {
	parts := make([]part, len(terms))
	for i, t := range terms {
		profile, fault := find(t.name)
		if fault != nil {
			return nil, fault
		}
		parts[i] = part{t, profile}
	}
	return parts, nil
}

// compose makes a profile of a union. Its parts choose their own devices, and pool their other keys.
func compose(terms union, find lookUp) (Profile, *hint.Error) {
	if terms.isName() {
		return find(terms[0].name)
	}
	parts, fault := partsOf(terms, find)
	if fault != nil {
		return Profile{}, fault
	}
	whole := Profile{Name: terms.String(), parts: parts}
	for i, part := range parts {
		for _, earlier := range parts[:i] {
			if key := conflict(earlier.profile, part.profile); key != "" {
				const format = "%q and %q cannot be joined: they disagree on %s"
				return Profile{}, hint.Errorf(format, earlier.text, part.text, key).
					Hintf("define a profile that extends one of them and agrees with the other")
			}
		}
		whole.Options = whole.over(part.profile.Options)
		whole.Env = mergeEnv(part.profile.Env, whole.Env)
		whole.Count = 0 // a part's count is its own
		whole.warnings = slices.Concat(whole.warnings, part.profile.warnings)
		whole.ancestors = max(whole.ancestors, part.profile.ancestors)
		whole.terms += 1 + part.profile.terms
		if whole.terms > termLimit || len(whole.Env) > variableLimit {
			const format = "it comes to more than the limit of %d terms or %d variables"
			return Profile{}, hint.Errorf(format, termLimit, variableLimit)
		}
	}
	if len(parts) == 1 {
		whole.File = parts[0].profile.File
	}
	return whole, nil
}

// conflict names a key on which two profiles differ, or is "". Each has its count to itself.
func conflict(a, b Profile) string {
	if a.Shares() && b.Shares() && a.GPUMemory.IsSet() != b.GPUMemory.IsSet() {
		return "slots and gpu_memory"
	}
	for _, option := range a.given() {
		other, _ := b.field(option.key())
		if option.key() != "count" && !other.value.IsZero() && other.text() != option.text() {
			return option.key()
		}
	}
	for _, variable := range a.Env {
		differs := func(other Variable) bool { return other.Name == variable.Name && other != variable }
		if slices.ContainsFunc(b.Env, differs) {
			return "the variable " + variable.Name
		}
	}
	return ""
}

// excepting adds terms whose devices are taken away.
func (p Profile) excepting(terms []term, find lookUp) (Profile, *hint.Error) {
	parts, fault := partsOf(terms, find)
	for _, part := range parts {
		p.terms += 1 + part.profile.terms
		if p.terms > termLimit {
			return p, hint.Errorf("it comes to more than the limit of %d terms", termLimit)
		}
	}
	p.except = slices.Concat(p.except, parts)
	return p, fault
}

// parseAll reads a key that holds one expression or a list of them.
func parseAll(key string, raw any) (texts []string, unions []union, fault *hint.Error) {
	texts, fault = stringList(key, raw)
	for i := 0; fault == nil && i < len(texts); i++ {
		var more []union
		more, fault = parseExpression(texts[i])
		unions = append(unions, more...)
	}
	return texts, unions, fault
}
