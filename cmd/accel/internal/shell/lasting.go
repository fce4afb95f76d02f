package shell

import (
	"slices"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/variables"
)

// CheckLasting fails if the edits change or rely on a variable that the shell is about to take back: a prefix
// assignment, or a local of the calling function. env is accel's own environment, in which the shell function marks
// those.
func CheckLasting(env environ.List, edits []environ.Edit) error {
	edited := func(name string) bool {
		return slices.ContainsFunc(edits, func(edit environ.Edit) bool { return edit.Name == name })
	}
	temporary := strings.Fields(env.Get("_accel_locals"))
	if mark := slices.Index(env, "_accel_mark="); mark < 0 { // in bash, the statements reach past what they edit
		temporary = slices.DeleteFunc(temporary, edited)
	} else {
		for _, entry := range env[mark+1:] {
			name, _, _ := strings.Cut(entry, "=")
			temporary = append(temporary, name)
		}
	}
	known := variables.All()
	for _, name := range temporary {
		variable := known.Of(name)
		reliedOn := variable.Is(variables.Selector) || variable.Instead != "" || len(variable.Orders) > 0
		if reliedOn || edited(name) {
			return hint.Errorf("%s is set for this command or function only, and the plan would not outlast it", name).
				Hintf("export %s first, or use `accel run`", name)
		}
	}
	return nil
}
