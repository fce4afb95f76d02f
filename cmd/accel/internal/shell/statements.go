// Package shell writes code for shells to evaluate. A value is always quoted, and so stays text.
package shell

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/launcher"
)

// WriteEdits writes statements in the format "sh", "fish" or "csh": all of them or none.
func WriteEdits(out io.Writer, format string, edits []launcher.Edit) error {
	var code strings.Builder
	for _, edit := range edits {
		switch {
		case !environ.ValidName(edit.Name):
			return fmt.Errorf("%q is not a variable's name", edit.Name)
		case format == "sh" && edit.Unset:
			fmt.Fprintf(&code, "unset %s\n", edit.Name)
		case format == "sh":
			fmt.Fprintf(&code, "export %s=%s\n", edit.Name, quoteSh(edit.Value))
		case format == "fish" && edit.Unset:
			fmt.Fprintf(&code, "set -e -g %s; or true\n", edit.Name)
		case format == "fish":
			fmt.Fprintf(&code, "set -g -x %s %s\n", edit.Name, quoteFish(edit.Value))
		case format != "csh":
			return fmt.Errorf("unknown shell format %q", format)
		case edit.Unset: // backquotes join the lines, so each statement needs its semicolon
			fmt.Fprintf(&code, "unsetenv %s;\n", edit.Name)
		case strings.ContainsFunc(edit.Value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
			return hint.Errorf("the value of %s holds a line break or a control character, which csh cannot be given", edit.Name).
				Hintf("use `accel run` instead")
		default:
			fmt.Fprintf(&code, "setenv %s '%s';\n", edit.Name, strings.NewReplacer("'", `'\''`, "!", `'\!'`, `\`, `'\\'`).Replace(edit.Value))
		}
	}
	_, err := io.WriteString(out, code.String())
	return err
}

// Word quotes text for sh only if it needs it, for a command that is shown to be pasted.
func Word(text string) string {
	if text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./,:=+@", r)
	}) {
		return text
	}
	return quoteSh(text)
}

func quoteSh(text string) string {
	return quote(strings.ReplaceAll(text, "'", `'\''`), `'"$(printf '\%03o')"'`)
}

func quoteFish(text string) string {
	return quote(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text), `'\X%02x'`)
}

// quote spells out each byte that a terminal would act on, since the statements are often printed there.
func quote(text, byteFormat string) string {
	quoted := []byte{'\''}
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsControl(r) && r != '\n' && r != '\t' || r == utf8.RuneError && size == 1 {
			for _, b := range []byte(text[:size]) {
				quoted = fmt.Appendf(quoted, byteFormat, b)
			}
		} else {
			quoted = append(quoted, text[:size]...)
		}
		text = text[size:]
	}
	return string(quoted) + "'"
}
