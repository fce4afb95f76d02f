package binding

import (
	"fmt"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// library is a handle from dlopen.
type library uintptr

// function is the address of a C function, or 0 for one that the library lacks.
type function uintptr

// unavailable is what a missing function returns. No API gives it a meaning.
const unavailable = -0x7fffffff

func load(name string) (library, error) {
	handle, err := purego.Dlopen(name, purego.RTLD_LAZY|purego.RTLD_LOCAL) // as the loaders do
	return library(handle), err
}

func (l library) function(name string) function {
	address, _ := purego.Dlsym(uintptr(l), name)
	return function(address)
}

// path asks the dynamic linker which file it took.
func (l library) path() string {
	const linkMapRequest, nameSlot = 2, 1
	var linkMap uintptr
	if library(purego.RTLD_DEFAULT).function("dlinfo").call(uintptr(l), linkMapRequest, uintptr(unsafe.Pointer(&linkMap))) != 0 {
		return ""
	}
	path, _ := filepath.Abs(textAt(slot(linkMap, nameSlot)))
	return path
}

// call is for the functions that return a status.
//
//go:uintptrescapes
func (f function) call(args ...uintptr) int32 {
	if f == 0 {
		return unavailable
	}
	status, _, _ := purego.SyscallN(uintptr(f), args...)
	return int32(status)
}

// lookUp is for the functions that take a name last and return a function.
func (f function) lookUp(name string, before ...uintptr) function {
	if f == 0 {
		return 0
	}
	text := append([]byte(name), 0)
	var address uintptr
	if len(before) == 0 {
		address, _, _ = purego.SyscallN(uintptr(f), uintptr(unsafe.Pointer(&text[0])))
	} else {
		address, _, _ = purego.SyscallN(uintptr(f), before[0], uintptr(unsafe.Pointer(&text[0])))
	}
	return function(address)
}

func failed(name string, status int32) error {
	if status == unavailable {
		return fmt.Errorf("it has no %s", name)
	}
	if status >= 1<<24 { // Level Zero's codes are known in hexadecimal
		return fmt.Errorf("%s returned %#x", name, status)
	}
	return fmt.Errorf("%s returned %d", name, status)
}

// pointer is for addresses in the driver's memory, which Go's collector never moves.
func pointer(address uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

// slot reads the nth word of a C table.
func slot(table uintptr, n int) uintptr {
	return *(*uintptr)(unsafe.Add(pointer(table), n*int(unsafe.Sizeof(table))))
}

func text(buffer []byte) string { return strings.TrimSpace(unix.ByteSliceToString(buffer)) }

func textAt(address uintptr) string { return unix.BytePtrToString((*byte)(pointer(address))) }
