package ui

import (
	"io"

	"github.com/mattn/go-runewidth"
)

// CanRedraw reports whether this is a terminal on which a line can be written over.
func (p *Printer) CanRedraw() bool { return p.IsTerminal() && p.env.Get("TERM") != "dumb" }

// Redraw replaces the line that the cursor is on, and stays there. Empty text clears it.
func (p *Printer) Redraw(text string) {
	const clearLine = "\r\x1b[K"
	_, _ = io.WriteString(p, clearLine+runewidth.Truncate(Printable(text), p.width()-1, "..."))
}
