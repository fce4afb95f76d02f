package binding

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// IntelState is what i915 or xe says of a card through its render node.
type IntelState struct {
	// Wedged means that the kernel driver has given up on the card.
	Wedged bool
	// Memory has an entry for each tile that has memory of its own. Only xe gives it.
	Memory []TileMemory
}

// TileMemory is in bytes. Used is 0 where the kernel keeps it from ordinary users.
type TileMemory struct {
	Tile        int
	Total, Used uint64
}

// xeRegions is the answer to xe's query for memory regions.
type xeRegions struct {
	_       [2]uint32 // their number, and padding; the unused regions stay zero
	regions [16]struct {
		class, instance uint16
		_               uint32
		total, used     uint64
		_               [8]uint64
	}
}

// askIntelKernel opens a render node, which wakes a sleeping card. A node that cannot be opened or asked says nothing.
func askIntelKernel(through Interface, node string) Answer {
	const i915Throttle = 0x6458
	var state IntelState
	descriptor, err := unix.Open(node, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return Answer{}
	}
	defer unix.Close(descriptor)
	if through == I915 {
		state.Wedged = errors.Is(ioctl(descriptor, i915Throttle, nil), unix.EIO)
	} else {
		state.Memory, err = xeMemory(descriptor)
		state.Wedged = errors.Is(err, unix.ECANCELED)
	}
	return Answer{Intel: state}
}

func xeMemory(descriptor int) ([]TileMemory, error) {
	const deviceQuery, memoryRegions, videoMemory = 0xc0286440, 1, 1
	answer := new(xeRegions)
	query := struct {
		_          uint64
		kind, size uint32
		data       *xeRegions
		_          [2]uint64
	}{kind: memoryRegions, data: answer}
	// The first call gives the size, which the second must name exactly.
	if err := ioctl(descriptor, deviceQuery, unsafe.Pointer(&query)); err != nil {
		return nil, err
	}
	if uintptr(query.size) > unsafe.Sizeof(*answer) {
		return nil, unix.E2BIG
	}
	if err := ioctl(descriptor, deviceQuery, unsafe.Pointer(&query)); err != nil {
		return nil, err
	}
	var tiles []TileMemory
	for _, region := range answer.regions {
		if region.class == videoMemory { // instance 0 is the host's memory
			tiles = append(tiles, TileMemory{Tile: int(region.instance) - 1, Total: region.total, Used: region.used})
		}
	}
	return tiles, nil
}

func ioctl(descriptor int, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(descriptor), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}
