package binding

import (
	"fmt"
	"os"
	"strings"
	"unsafe"
)

// zeHeader starts each of the structures below, which mirror ze_api.h as far as accel reads them.
type zeHeader struct {
	structureType uint32
	_             uintptr
}

type zeDriverProperties struct {
	zeHeader
	_       [16]byte
	version uint32
}

type zeDeviceProperties struct {
	zeHeader
	deviceType, vendorID, deviceID, flags           uint32
	_                                               [2]uint32
	maxAllocation                                   uint64
	_                                               [4]uint32
	unitsPerSubslice, subslicesPerSlice, sliceCount uint32
	_                                               [5]uint32
	uuid                                            [16]byte
	name                                            [256]byte
}

type zeComputeProperties struct {
	zeHeader
	maxGroupSize uint32
	_            [6]uint32
	localMemory  uint32
	_            [9]uint32
}

type zeModuleProperties struct {
	zeHeader
	spirvVersion, flags uint32
	_                   [2]uint32
	fp64Flags           uint32
	_                   [7]uint32
}

type zeMemoryProperties struct {
	zeHeader
	_         [4]uint32
	totalSize uint64
	_         [256]byte
}

type zePCIProperties struct {
	zeHeader
	domain, bus, device, function uint32
	_                             [2]uint64
}

// loadLevelZeroDrivers loads the drivers that the loader is about to load, because the loader does not say why one
// fails to.
func loadLevelZeroDrivers() error {
	for name := range strings.SplitSeq(os.Getenv("ZE_ENABLE_ALT_DRIVERS"), ",") {
		if name != "" && name != os.DevNull {
			if _, err := load(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func askLevelZero(lib library) ([]Platform, error) {
	const uninitialized = 0x78000001 // no driver found a device
	if status := lib.function("zeInit").call(0); status == uninitialized {
		return nil, nil
	} else if status != 0 {
		return nil, failed("zeInit", status)
	}
	drivers, err := zeHandles("zeDriverGet", func(count *uint32, handles *uintptr) int32 {
		return lib.function("zeDriverGet").call(uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(handles)))
	})
	if err != nil {
		return nil, err
	}
	var platforms []Platform
	for _, driver := range drivers {
		handles, err := zeChildren(lib, "zeDeviceGet", driver)
		if err != nil {
			return nil, err
		}
		info := zeDriverProperties{zeHeader: zeHeader{structureType: 0x1}}
		lib.function("zeDriverGetProperties").call(driver, uintptr(unsafe.Pointer(&info)))
		version := fmt.Sprintf("%d.%d.%d", info.version>>24, info.version>>16&0xff, info.version&0xffff)
		platform := Platform{Name: "Level Zero"}
		for _, handle := range handles {
			device, err := zeDevice(lib, handle)
			if err != nil {
				return nil, err
			}
			device.DriverVersion = version
			platform.Devices = append(platform.Devices, device)
		}
		platforms = append(platforms, platform)
	}
	return platforms, nil
}

func zeChildren(lib library, name string, parent uintptr) ([]uintptr, error) {
	return zeHandles(name, func(count *uint32, handles *uintptr) int32 {
		return lib.function(name).call(parent, uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(handles)))
	})
}

// zeHandles calls a function that lists handles. It asks for the count first, because Intel's 22.43 driver does not
// correct a count that is too large.
func zeHandles(name string, get func(count *uint32, handles *uintptr) int32) ([]uintptr, error) {
	var count uint32
	if status := get(&count, nil); status != 0 {
		return nil, failed(name, status)
	}
	if err := checkCount(name, count); err != nil || count == 0 {
		return nil, err
	}
	handles := make([]uintptr, count)
	if status := get(&count, &handles[0]); status != 0 {
		return nil, failed(name, status)
	}
	return handles[:min(int(count), len(handles))], nil
}

func zeDevice(lib library, handle uintptr) (Device, error) {
	const gpuType, cpuType = 1, 2
	const integratedFlag, fp16Flag, fp64Flag, softFloatFlag = 1 << 0, 1 << 0, 1 << 1, 1 << 7
	core := zeDeviceProperties{zeHeader: zeHeader{structureType: 0x3}}
	if status := lib.function("zeDeviceGetProperties").call(handle, uintptr(unsafe.Pointer(&core))); status != 0 {
		return Device{}, failed("zeDeviceGetProperties", status)
	}
	compute := zeComputeProperties{zeHeader: zeHeader{structureType: 0x4}}
	lib.function("zeDeviceGetComputeProperties").call(handle, uintptr(unsafe.Pointer(&compute)))
	module := zeModuleProperties{zeHeader: zeHeader{structureType: 0x5}}
	lib.function("zeDeviceGetModuleProperties").call(handle, uintptr(unsafe.Pointer(&module)))
	tiles, _ := zeChildren(lib, "zeDeviceGetSubDevices", handle)
	device := Device{
		Name:          text(core.name[:]),
		Type:          "accelerator",
		VendorID:      core.vendorID,
		DeviceID:      core.deviceID,
		UUID:          formatUUID(core.uuid),
		Integrated:    core.flags&integratedFlag != 0,
		Memory:        zeMemory(lib, handle),
		FP64:          module.flags&fp64Flag != 0,
		SoftFP64:      module.fp64Flags&softFloatFlag != 0,
		FP16:          module.flags&fp16Flag != 0,
		USM:           true,
		SPIRV:         module.spirvVersion != 0,
		Tiles:         len(tiles),
		ComputeUnits:  core.unitsPerSubslice * core.subslicesPerSlice * core.sliceCount,
		MaxAllocation: core.maxAllocation,
		MaxWorkGroup:  uint64(compute.maxGroupSize),
		LocalMemory:   uint64(compute.localMemory),
	}
	switch core.deviceType {
	case gpuType:
		device.Type = "gpu"
	case cpuType:
		device.Type = "cpu"
	}
	pci := zePCIProperties{zeHeader: zeHeader{structureType: 0x10008}}
	if lib.function("zeDevicePciGetPropertiesExt").call(handle, uintptr(unsafe.Pointer(&pci))) == 0 {
		device.PCI = address(pci.domain, pci.bus, pci.device, pci.function)
	}
	return device, nil
}

func zeMemory(lib library, handle uintptr) uint64 {
	get := lib.function("zeDeviceGetMemoryProperties")
	var count uint32
	if get.call(handle, uintptr(unsafe.Pointer(&count)), 0) != 0 || count == 0 || count > countLimit {
		return 0
	}
	banks := make([]zeMemoryProperties, count)
	for i := range banks {
		banks[i].structureType = 0x7
	}
	get.call(handle, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&banks[0])))
	var total uint64
	for _, bank := range banks {
		total += bank.totalSize
	}
	return total
}
