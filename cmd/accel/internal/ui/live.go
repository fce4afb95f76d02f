package ui

import (
	"io"
	"os"
	"strconv"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/sys/unix"
)

// eraseLine moves to the start of the line, and clears it.
const eraseLine = "\r\x1b[K"

// Live shows a line that is rewritten each second, until stop erases it. It shows nothing, and returns nil, unless this
// process is in the foreground of a terminal on which no other accel shows one.
func (p *Printer) Live(text func() string) (stop func()) {
	if !p.isInForeground() || p.env.Get("TERM") == "dumb" {
		return nil
	}
	terminal, err := os.OpenFile("/proc/self/fd/"+strconv.Itoa(int(p.file.Fd())), os.O_WRONLY|unix.O_NOCTTY, 0)
	if err != nil {
		return nil
	}
	if unix.Flock(int(terminal.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		_ = terminal.Close()
		_, _ = io.WriteString(p.file, eraseLine) // for what the caller prints instead
		return nil
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	draw := func(line string) {
		if p.isInForeground() { // the cursor goes back to the start, so that other output overwrites the line
			_, _ = io.WriteString(terminal, eraseLine+runewidth.Truncate(Printable(line), p.width()-1, "...")+"\r")
		}
	}
	go func() {
		defer close(stopped)
		for {
			draw("accel: " + text())
			select {
			case <-time.After(time.Second):
			case <-stopping:
				draw("")
				_ = terminal.Close()
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func (p *Printer) isInForeground() bool {
	group, err := unix.IoctlGetInt(int(p.file.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
