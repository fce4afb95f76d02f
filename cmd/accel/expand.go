package main

import (
	"regexp"
	"slices"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/variables"
)

// variableFor names the variable that a placeholder stands for, or is "" for any other text.
func variableFor(placeholder string) string {
	return map[string]string{
		"{device}": variables.Device, "{count}": variables.DeviceCount, "{name}": variables.DeviceName,
		"{pci}": variables.DevicePCI, "{uuid}": variables.DeviceUUID, "{render_node}": variables.RenderNode,
		"{run}": variables.Run,
	}[placeholder]
}

// bracedWord takes in a dollar sign before the braces, so that a shell's ${name} is no placeholder.
func bracedWord() *regexp.Regexp { return regexp.MustCompile(`\$?\{[a-z_]+\}`) }

func usesPlaceholder(command []string, placeholder string) bool {
	braced := bracedWord()
	return slices.ContainsFunc(command[1:], func(argument string) bool {
		return slices.Contains(braced.FindAllString(argument, -1), placeholder)
	})
}

// checkExpandable refuses at once what no choice of devices could fill in.
func checkExpandable(command []string, env environ.List) error {
	if env.Get(variables.Run) == "" && usesPlaceholder(command, "{run}") {
		return hint.Errorf("{run} has a value only under `accel each`").Hintf("{device} names the device")
	}
	return nil
}

// expanded fills in the placeholders of a command's arguments from the program's environment.
func expanded(command []string, env environ.List) (filled []string, err error) {
	fill := func(text string) string {
		name := variableFor(text)
		if name == "" {
			return text
		}
		if env.Get(name) == "" {
			err = hint.Errorf("%s has no value for %s", text, env.Get(variables.DeviceName)).
				Hintf("`accel devices -v` shows what is known of each device")
		}
		return env.Get(name)
	}
	braced := bracedWord()
	filled = slices.Clone(command)
	for i := 1; i < len(filled); i++ {
		filled[i] = braced.ReplaceAllStringFunc(filled[i], fill)
	}
	return filled, err
}
