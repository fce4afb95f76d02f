// Package ui prints. Its rules: messages go to stderr in lower case, as "accel: error: ..." and
// then "accel: hint: ..."; tables fit the terminal; colour is for terminals only; and whatever
// comes from a user or a driver is shown as text, never obeyed as a control sequence.
package ui

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hint"
)

// Terminal styles.
const (
	bold   = "1"
	red    = "1;31"
	yellow = "1;33"
)

// Printer writes to one stream, and remembers the first write that failed.
type Printer struct {
	file *os.File
	env  environ.List
	err  error
}

// New prints to a file, in colour if that is a terminal and env allows it.
func New(file *os.File, env environ.List) *Printer { return &Printer{file: file, env: env} }

// IsTerminal reports whether a person is reading.
func (p *Printer) IsTerminal() bool { return term.IsTerminal(int(p.file.Fd())) }

func (p *Printer) colour() bool {
	return p.IsTerminal() && p.env.Get("NO_COLOR") == "" && p.env.Get("TERM") != "dumb"
}

// Write passes bytes through as they are.
func (p *Printer) Write(bytes []byte) (int, error) {
	n, err := p.file.Write(bytes)
	if p.err == nil {
		p.err = err
	}
	return n, err
}

// Err is the first failure to write, such as a full disk.
func (p *Printer) Err() error { return p.err }

// Linef prints one line, however long.
func (p *Printer) Linef(format string, args ...any) { p.line(sprintf(format, args)) }

// Headingf prints one line in bold.
func (p *Printer) Headingf(format string, args ...any) { p.line(p.styled(bold, sprintf(format, args))) }

// Notef prints a message that is neither a warning nor an error.
func (p *Printer) Notef(format string, args ...any) { p.line("accel: " + sprintf(format, args)) }

// Warnf prints a warning.
func (p *Printer) Warnf(format string, args ...any) {
	p.line("accel: " + p.styled(yellow, "warning:") + " " + sprintf(format, args))
}

// Error prints an error with its rows and hints.
func (p *Printer) Error(err error) {
	p.line("accel: " + p.styled(red, "error:") + " " + Printable(err.Error()))
	if advised := new(hint.Error); errors.As(err, &advised) {
		p.Rows("  ", advised.Rows)
		for _, next := range advised.Hints {
			p.line("accel: " + p.styled(bold, "hint:") + " " + Printable(next))
		}
	}
}

// Finding prints the first lines of a finding whose severity is "error" or "warning".
func (p *Printer) Finding(severity, message string) {
	style := yellow
	if severity == "error" {
		style = red
	}
	label := p.styled(style, severity+":")
	for _, line := range wrap(Printable(message), p.width()-len(severity)-len(": ")) {
		p.line(label + " " + line)
		label = strings.Repeat(" ", len(severity)+1)
	}
}

// JSON prints one indented value.
func (p *Printer) JSON(value any) error {
	encoder := json.NewEncoder(p)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// line is one write, so that the lines of many ranks do not mix.
func (p *Printer) line(text string) { _, _ = io.WriteString(p, text+"\n") }

func (p *Printer) styled(style, text string) string {
	if !p.colour() {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// sprintf trusts the format and not the arguments.
func sprintf(format string, args []any) string {
	shown := make([]any, len(args))
	for i, arg := range args {
		if shown[i] = arg; reflect.ValueOf(arg).Kind() == reflect.String {
			shown[i] = Printable(fmt.Sprint(arg))
		}
	}
	return fmt.Sprintf(format, shown...)
}

// Printable spells out what a terminal would act on or could not show.
func Printable(text string) string {
	var shown strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return shown.String()
}
