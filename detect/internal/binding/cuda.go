package binding

import (
	"fmt"
	"unsafe"

	"github.com/accel/accel/internal/pciid"
)

// Statuses of cuInit that mean "nothing here". The stub is the toolkit's, for linking against.
const (
	cudaStubLibrary = 34
	cudaNoDevice    = 100
)

// Device attributes.
const (
	cudaMaxThreadsPerBlock = 1
	cudaSharedMemory       = 8
	cudaMultiprocessors    = 16
	cudaIntegrated         = 18
	cudaPCIBus             = 33
	cudaPCIDevice          = 34
	cudaPCIDomain          = 50
	cudaCapabilityMajor    = 75
	cudaCapabilityMinor    = 76
)

func askCUDA(lib library) ([]Platform, error) {
	if status := lib.function("cuInit").call(0); status == cudaNoDevice || status == cudaStubLibrary {
		return nil, nil
	} else if status != 0 {
		return nil, cudaFailed(lib, "cuInit", status)
	}
	var count, version uint32
	if status := lib.function("cuDeviceGetCount").call(uintptr(unsafe.Pointer(&count))); status != 0 {
		return nil, cudaFailed(lib, "cuDeviceGetCount", status)
	}
	if err := checkCount("cuDeviceGetCount", count); err != nil {
		return nil, err
	}
	lib.function("cuDriverGetVersion").call(uintptr(unsafe.Pointer(&version)))
	platform := Platform{Name: "CUDA"}
	for ordinal := range uintptr(count) {
		var handle int32
		if status := lib.function("cuDeviceGet").call(uintptr(unsafe.Pointer(&handle)), ordinal); status != 0 {
			return nil, cudaFailed(lib, "cuDeviceGet", status)
		}
		device := cudaDevice(lib, uintptr(handle))
		device.DriverVersion = fmt.Sprintf("CUDA %d.%d", version/1000, version%1000/10)
		platform.Devices = append(platform.Devices, device)
	}
	return []Platform{platform}, nil
}

func cudaDevice(lib library, handle uintptr) Device {
	attribute := func(which uintptr) uint32 {
		var value uint32
		lib.function("cuDeviceGetAttribute").call(uintptr(unsafe.Pointer(&value)), which, handle)
		return value
	}
	name := make([]byte, 256)
	lib.function("cuDeviceGetName").call(uintptr(unsafe.Pointer(&name[0])), uintptr(len(name)), handle)
	var memory uint64
	lib.function("cuDeviceTotalMem_v2").call(uintptr(unsafe.Pointer(&memory)), handle)
	device := Device{
		Name:          text(name),
		Type:          "gpu",
		VendorID:      pciid.NVIDIA,
		PCI:           address(attribute(cudaPCIDomain), attribute(cudaPCIBus), attribute(cudaPCIDevice), 0),
		Integrated:    attribute(cudaIntegrated) != 0,
		Memory:        memory,
		FP64:          true,
		FP16:          attribute(cudaCapabilityMajor)*10+attribute(cudaCapabilityMinor) >= 53,
		USM:           true,
		ComputeUnits:  attribute(cudaMultiprocessors),
		MaxAllocation: memory,
		MaxWorkGroup:  uint64(attribute(cudaMaxThreadsPerBlock)),
		LocalMemory:   uint64(attribute(cudaSharedMemory)),
	}
	// The first version of the call names the card, and the second the MIG slice if there is one.
	var card, slice [16]byte
	lib.function("cuDeviceGetUuid").call(uintptr(unsafe.Pointer(&card)), handle)
	status := lib.function("cuDeviceGetUuid_v2").call(uintptr(unsafe.Pointer(&slice)), handle)
	if status == 0 && slice != card {
		device.UUID = "MIG-" + formatUUID(slice)
	} else if card != [16]byte{} {
		device.UUID = "GPU-" + formatUUID(card)
	}
	return device
}

func cudaFailed(lib library, name string, status int32) error {
	var words uintptr
	describe := lib.function("cuGetErrorString")
	if describe.call(uintptr(status), uintptr(unsafe.Pointer(&words))) != 0 || words == 0 {
		return failed(name, status)
	}
	return fmt.Errorf("%w (%s)", failed(name, status), textAt(words))
}
