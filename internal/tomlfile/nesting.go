package tomlfile

import (
	"strings"

	"github.com/accel/accel/internal/hint"
)

// checkNesting counts the open brackets, and the dots in a key, outside comments and strings.
func (f *File) checkNesting() error {
	depth, dots := 0, 0
	for i := 0; i < len(f.Text); i++ {
		switch f.Text[i] {
		case '#':
			comment, _, _ := strings.Cut(f.Text[i:], "\n")
			i += len(comment) - 1
		case '"', '\'':
			i += stringLength(f.Text[i:]) - 1
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(0, depth-1)
		case '.':
			dots++
		case '\n', ',', '=':
			dots = 0
		}
		if depth > nestingLimit || dots > nestingLimit {
			line := 1 + strings.Count(f.Text[:i], "\n")
			return hint.Errorf("%s:%d: nested deeper than the limit of %d levels", f.Path, line, nestingLimit)
		}
	}
	return nil
}

// stringLength measures the TOML string that text starts with. The decoder stops at one that is not closed.
func stringLength(text string) int {
	quote := text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		quote = triple
	}
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote[0] == '"':
			i++
		case !strings.HasPrefix(text[i:], quote):
		case len(quote) == 1:
			return i + 1
		default: // more quotes before the closing three belong to the string
			return len(text) - len(strings.TrimLeft(text[i:], quote))
		}
	}
	return len(text)
}
