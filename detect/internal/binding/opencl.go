package binding

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"
)

// Statuses that mean "nothing here". With no GPU to show, NVIDIA's driver gives the first even for
// its list of platforms, and Intel's says that it is out of memory.
const (
	clDeviceNotFound   = -1
	clOutOfHostMemory  = -6
	clPlatformNotFound = -1001
)

// Properties.
const (
	clPlatformVersion     = 0x0901
	clPlatformName        = 0x0902
	clDeviceType          = 0x1000
	clDeviceVendorID      = 0x1001
	clComputeUnits        = 0x1002
	clMaxWorkGroupSize    = 0x1004
	clMaxAllocation       = 0x1010
	clGlobalMemory        = 0x101f
	clLocalMemory         = 0x1023
	clDeviceName          = 0x102b
	clDriverVersion       = 0x102d
	clDeviceExtensions    = 0x1030
	clDoubleConfig        = 0x1032
	clHostUnifiedMemory   = 0x1035
	clMaxSubDevices       = 0x1043
	clILVersion           = 0x105b
	clDeviceUUID          = 0x106a
	clNVIDIABus           = 0x4008
	clNVIDIASlot          = 0x4009
	clNVIDIADomain        = 0x400a
	clAMDDeviceID         = 0x4034
	clAMDTopology         = 0x4037
	clAMDBoardName        = 0x4038
	clPCIBusInfo          = 0x410f
	clIntelDeviceID       = 0x4251
	clPropertyLengthLimit = 1 << 20
)

// openCL holds the functions that serve one platform.
type openCL struct{ platformInfo, deviceIDs, deviceInfo function }

func askOpenCLLoader(lib library) ([]Platform, error) {
	return openCLPlatforms("clGetPlatformIDs", lib.function("clGetPlatformIDs"), func(uintptr) openCL {
		return openCL{
			lib.function("clGetPlatformInfo"),
			lib.function("clGetDeviceIDs"),
			lib.function("clGetDeviceInfo"),
		}
	})
}

// askOpenCLDriver asks one driver as a loader would. Most drivers export only one function, which finds the others.
func askOpenCLDriver(lib library) ([]Platform, error) {
	// A driver of cl_khr_icd 2.0 starts its table with this tag in place of a function, and gives functions by name.
	const dispatchByNameTag = 0x4F50454E434C3331
	extension := lib.function("clGetExtensionFunctionAddress")
	find := func(name string) function { return cmp.Or(extension.lookUp(name), lib.function(name)) }
	return openCLPlatforms("clIcdGetPlatformIDsKHR", find("clIcdGetPlatformIDsKHR"), func(platform uintptr) openCL {
		table := slot(platform, 0)
		if slot(table, 0) != dispatchByNameTag {
			return openCL{function(slot(table, 1)), function(slot(table, 2)), function(slot(table, 3))}
		}
		byName := find("clIcdGetFunctionAddressForPlatformKHR")
		return openCL{
			byName.lookUp("clGetPlatformInfo", platform),
			byName.lookUp("clGetDeviceIDs", platform),
			byName.lookUp("clGetDeviceInfo", platform),
		}
	})
}

func openCLPlatforms(listName string, list function, functionsOf func(platform uintptr) openCL) ([]Platform, error) {
	var count uint32
	switch status := list.call(0, 0, uintptr(unsafe.Pointer(&count))); {
	case status == clPlatformNotFound, status == clDeviceNotFound, status == clOutOfHostMemory:
		return nil, nil
	case status == 0 && count == 0:
		return nil, nil
	case status != 0:
		return nil, failed(listName, status)
	}
	if err := checkCount(listName, count); err != nil {
		return nil, err
	}
	handles := make([]uintptr, count)
	if status := list.call(uintptr(count), uintptr(unsafe.Pointer(&handles[0])), 0); status != 0 {
		return nil, failed(listName, status)
	}
	var platforms []Platform
	for _, handle := range handles {
		cl := functionsOf(handle)
		devices, err := cl.devices(handle)
		if err != nil {
			return nil, err
		}
		info := properties{cl.platformInfo, handle}
		platforms = append(platforms, Platform{info.text(clPlatformName), info.text(clPlatformVersion), devices})
	}
	return platforms, nil
}

func (cl openCL) devices(platform uintptr) ([]Device, error) {
	const allTypes = 0xffffffff
	var count uint32
	switch status := cl.deviceIDs.call(platform, allTypes, 0, 0, uintptr(unsafe.Pointer(&count))); {
	case status == clDeviceNotFound, status == 0 && count == 0:
		return nil, nil
	case status != 0:
		return nil, failed("clGetDeviceIDs", status)
	}
	if err := checkCount("clGetDeviceIDs", count); err != nil {
		return nil, err
	}
	handles := make([]uintptr, count)
	status := cl.deviceIDs.call(platform, allTypes, uintptr(count), uintptr(unsafe.Pointer(&handles[0])), 0)
	if status != 0 {
		return nil, failed("clGetDeviceIDs", status)
	}
	devices := make([]Device, count)
	for i, handle := range handles {
		devices[i] = properties{cl.deviceInfo, handle}.device()
	}
	return devices, nil
}

// properties reads one platform's or device's properties. One that fails reads as zero.
type properties struct {
	get    function
	handle uintptr
}

func (p properties) device() Device {
	const cpuBit, gpuBit, softFloatBit = 1 << 1, 1 << 2, 1 << 6
	extensions := strings.Fields(p.text(clDeviceExtensions))
	has := func(extension string) bool { return slices.Contains(extensions, extension) }
	doubles := p.number(clDoubleConfig)
	device := Device{
		Name:          p.text(clDeviceName),
		Type:          "accelerator",
		VendorID:      uint32(p.number(clDeviceVendorID)),
		PCI:           p.pciAddress(has),
		Integrated:    p.number(clHostUnifiedMemory) != 0,
		Memory:        p.number(clGlobalMemory),
		FP64:          doubles != 0 || has("cl_khr_fp64"),
		FP16:          has("cl_khr_fp16"),
		USM:           has("cl_intel_unified_shared_memory"),
		SPIRV:         strings.Contains(p.text(clILVersion), "SPIR-V"),
		Extensions:    strings.Join(extensions, " "),
		DriverVersion: p.text(clDriverVersion),
		ComputeUnits:  uint32(p.number(clComputeUnits)),
		MaxAllocation: p.number(clMaxAllocation),
		MaxWorkGroup:  p.number(clMaxWorkGroupSize),
		LocalMemory:   p.number(clLocalMemory),
	}
	if bits := p.number(clDeviceType); bits&gpuBit != 0 {
		device.Type = "gpu"
		device.SoftFP64 = doubles&softFloatBit != 0
	} else if bits&cpuBit != 0 {
		device.Type = "cpu"
	}
	if uuid := p.bytes(clDeviceUUID); has("cl_khr_device_uuid") && len(uuid) == 16 {
		device.UUID = formatUUID([16]byte(uuid))
	}
	p.addIntelProperties(&device)
	if has("cl_amd_device_attribute_query") {
		device.DeviceID = uint32(p.number(clAMDDeviceID))
		device.Name = cmp.Or(p.text(clAMDBoardName), device.Name)
	}
	return device
}

// pciAddress believes a query only if the device advertises its extension. Other drivers answer it with garbage.
func (p properties) pciAddress(has func(extension string) bool) string {
	if info := p.bytes(clPCIBusInfo); has("cl_khr_pci_bus_info") && len(info) == 16 {
		word := func(n int) uint32 { return binary.NativeEndian.Uint32(info[4*n:]) }
		return address(word(0), word(1), word(2), word(3))
	}
	if has("cl_nv_device_attribute_query") && p.bytes(clNVIDIABus) != nil {
		slot := uint32(p.number(clNVIDIASlot))
		return address(uint32(p.number(clNVIDIADomain)), uint32(p.number(clNVIDIABus)), slot>>3, slot&7)
	}
	const pcieTopology = 1
	info := p.bytes(clAMDTopology)
	if has("cl_amd_device_attribute_query") && len(info) == 24 && info[0] == pcieTopology {
		return address(0, uint32(info[21]), uint32(info[22]), uint32(info[23])) // it has no domain
	}
	return ""
}

func (p properties) bytes(property uintptr) []byte {
	var size uintptr
	status := p.get.call(p.handle, property, 0, 0, uintptr(unsafe.Pointer(&size)))
	if status != 0 || size == 0 || size > clPropertyLengthLimit {
		return nil
	}
	value := make([]byte, size)
	if p.get.call(p.handle, property, size, uintptr(unsafe.Pointer(&value[0])), 0) != 0 {
		return nil
	}
	return value
}

func (p properties) text(property uintptr) string { return text(p.bytes(property)) }

func (p properties) number(property uintptr) uint64 {
	var value [8]byte
	copy(value[:], p.bytes(property))
	return binary.LittleEndian.Uint64(value[:])
}
