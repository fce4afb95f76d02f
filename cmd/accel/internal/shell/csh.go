package shell

import (
	"slices"
	"strings"
	"unicode"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/quote"
)

// cshGuard stands before each statement, since backquotes join the lines and csh has no block that fits on one. It is empty, and
// then only keeps aliases away, unless a trial has failed: from then on it is a command that takes the statement as idle arguments.
const cshGuard = "$_accel_guard:q"

func cshLines(edits []environ.Edit) ([]string, error) {
	trials := []string{`""set _accel_guard;`}
	var plan []string
	for _, edit := range edits {
		if strings.ContainsFunc(edit.Value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
			return nil, hint.Errorf("the value of %s holds a line break or a control character, which csh cannot be given", edit.Name).
				Hintf("use `accel run` instead")
		}
		// For these, setenv also sets the shell's variable of that name in lower case, and breaks off the eval if it is read-only.
		if !edit.Unset && slices.Contains([]string{"PATH", "HOME", "TERM", "USER", "GROUP", "SHLVL"}, edit.Name) {
			trials = append(trials, `( ""set""env `+edit.Name+` ) >& /dev/null || `+refuse+" "+edit.Name+` read-only || `+
				`set _accel_guard = ( /bin/sh -c 'exit 125' );`)
		}
		plan = append(plan, cshGuard, cshStatement(edit))
	}
	return append(append(trials, plan...), cshGuard+" "+oneLine(check)+" "+wanted(edits)+";"), nil
}

func cshStatement(edit environ.Edit) string {
	if edit.Unset {
		return "unsetenv " + edit.Name + ";"
	}
	return "setenv " + edit.Name + " " + quote.Csh(edit.Value) + ";"
}
