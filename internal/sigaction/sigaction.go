// Package sigaction sets a signal's disposition without telling the Go runtime, for a process that
// is about to run foreign code or become another program.
package sigaction

import (
	"syscall"
	"unsafe"
)

// Default gives the signal its default effect.
func Default(signal syscall.Signal) { set(signal, 0) }

// Ignore has the signal ignored, which lasts through exec.
func Ignore(signal syscall.Signal) { set(signal, 1) }

func set(signal syscall.Signal, handler uintptr) {
	const signalSetSize = 8
	action := [4]uintptr{handler} // a struct sigaction, whose flags, restorer and mask are zero
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(&action)), 0, signalSetSize, 0, 0)
}
