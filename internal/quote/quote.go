// Package quote writes text so that a shell takes it as text.
package quote

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Word quotes text for sh only if it needs it, for a command that is shown to be pasted.
func Word(text string) string {
	if text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./,:=+@", r)
	}) {
		return text
	}
	return singleQuoted(strings.ReplaceAll(text, "'", `'\''`), "", shByte)
}

// shByte spells out a byte inside single quotes. It cannot give a line break, which $(...) drops.
const shByte = `'"$(printf '\%03o')"'`

// Sh also guards against an eval without quotes, which would match patterns against files and squeeze blanks.
func Sh(text string) string {
	text = strings.NewReplacer("'", `'\''`, "+(", `+'""'(`, "@(", `@'""'(`, "!(", `!'""'(`).Replace(text)
	return partSpaces(singleQuoted(text, "*?[\t", shByte))
}

// Fish spells out line breaks, at which eval (...) would split.
func Fish(text string) string {
	return singleQuoted(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text), "\n", `'\X%02x'`)
}

// Csh spells out what an eval without quotes would expand. The text must hold no line break.
func Csh(text string) string {
	spelt := func(b byte) string { return fmt.Sprintf("'\"`printf '\\%03o'`\"'", b) }
	return partSpaces("'" + strings.NewReplacer("'", `'\''`, "!", `'\!'`, `\`, `'\\'`, " ~", ` '""'~`, " =", ` '""'=`,
		"{", spelt('{'), "}", spelt('}'), "\t", spelt('\t')).Replace(text) + "'")
}

// partSpaces puts an empty string between spaces, so that each survives the splitting into words.
func partSpaces(quoted string) string {
	for strings.Contains(quoted, "  ") {
		quoted = strings.ReplaceAll(quoted, "  ", ` '""' `)
	}
	return quoted
}

// singleQuoted spells out the characters of also, and each byte that a terminal would act on, since the statements are often printed there.
func singleQuoted(text, also, byteFormat string) string {
	quoted := []byte{'\''}
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsControl(r) && r != '\n' && r != '\t' || r == utf8.RuneError && size == 1 || strings.ContainsRune(also, r) {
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

// Octal is text as an argument for printf's %b. Every shell reads it alike, and no splitting or pattern can alter it.
func Octal(text string) string {
	quoted := []byte{'\''}
	for _, b := range []byte(text) {
		if b < utf8.RuneSelf && (b == '_' || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b))) {
			quoted = append(quoted, b)
		} else {
			quoted = fmt.Appendf(quoted, `\0%03o`, b)
		}
	}
	return string(quoted) + "'"
}
