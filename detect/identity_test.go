package detect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/pciid"
)

const (
	firstAddress  = "0000:18:00.0"
	secondAddress = "0000:42:00.0"
	max1550       = 0x0bd5 // a card with two tiles
	arcA370M      = 0x5693
)

// intelGPU is a device that Level Zero reports under an entry of the mask, with so many tiles inside it.
func intelGPU(deviceID uint32, address, entry string, tiles int) hardware.Device {
	route := hardware.Route{API: hardware.LevelZero, Driver: hardware.IntelGPU, Mask: entry, Tiles: tiles}
	return hardware.Device{
		Name: "Intel GPU", Type: hardware.GPU, VendorID: pciid.Intel, DeviceID: deviceID, PCI: address,
		Routes: []hardware.Route{route},
	}
}

func nvidiaGPU(address, entry, uuid string) hardware.Device {
	return hardware.Device{
		Name: "H100", Type: hardware.GPU, VendorID: pciid.NVIDIA, PCI: address, UUID: uuid,
		Routes: []hardware.Route{{API: hardware.CUDA, Driver: hardware.NVIDIA, Mask: entry}},
	}
}

func amdPartition(entry, renderNode string) hardware.Device {
	return hardware.Device{
		Name: "MI300X", Type: hardware.GPU, VendorID: pciid.AMD, PCI: firstAddress, UUID: "GPU-shared",
		Partition: true, Nodes: []string{renderNode},
		Routes: []hardware.Route{{API: hardware.HIP, Driver: hardware.ROCm, Mask: entry}},
	}
}

// amdUnderWSL is the device at an index of ROCm's OpenCL. It has an entry only if no mask was inherited.
func amdUnderWSL(index int, entry string) hardware.Device {
	return hardware.Device{
		Name: "Radeon", Type: hardware.GPU, VendorID: pciid.AMD,
		Routes: []hardware.Route{{API: hardware.OpenCL, Driver: hardware.ROCm, Index: index, Mask: entry}},
	}
}

// Claims are locked by ID.Card, so a change to one of these spellings would let two releases share a card.
func TestIdentify(t *testing.T) {
	type devices = []hardware.Device
	unknown := hardware.Device{Name: "Widget", Type: hardware.Accelerator, VendorID: 0x1234}
	emulator := hardware.Device{
		Name: "Oclgrind", Type: hardware.CPU, Routes: []hardware.Route{{API: hardware.OpenCL, Emulator: true}},
	}
	for name, c := range map[string]struct {
		env     string
		devices devices
		// want has "CARD|PART|TWIN|TILES" for each device.
		want []string
	}{
		"whole cards": {
			devices: devices{intelGPU(arcA370M, firstAddress, "1", 0), nvidiaGPU(secondAddress, "0", "GPU-a")},
			want:    []string{firstAddress + "||0|[]", secondAddress + "||0|[]"},
		},
		"tiles listed flat": {
			devices: devices{
				intelGPU(max1550, firstAddress, "0", 0),
				intelGPU(max1550, firstAddress, "1", 0),
				intelGPU(max1550, secondAddress, "2", 0),
			},
			want: []string{
				firstAddress + "|tile 0|0|[0]",
				firstAddress + "|tile 1|0|[1]",
				secondAddress + "|tile 0|0|[0]",
			},
		},
		"one flat tile that a mask leaves": {
			devices: devices{intelGPU(max1550, secondAddress, "3", 0)},
			want:    []string{secondAddress + "|tile 1|0|[1]"},
		},
		"a card with tiles, listed whole": {
			devices: devices{intelGPU(max1550, secondAddress, "1", 2)},
			want:    []string{secondAddress + "||0|[]"},
		},
		"a card narrowed to a tile": {
			devices: devices{intelGPU(max1550, firstAddress, "0.1", 0)},
			want:    []string{firstAddress + "||0|[1]"},
		},
		"MIG slices": {
			devices: devices{nvidiaGPU(firstAddress, "MIG-a", "MIG-a"), nvidiaGPU(firstAddress, "MIG-b", "MIG-b")},
			want:    []string{firstAddress + "|MIG-a|0|[]", firstAddress + "|MIG-b|0|[]"},
		},
		"AMD partitions": {
			devices: devices{amdPartition("0", "renderD128"), amdPartition("1", "renderD129")},
			want:    []string{firstAddress + "|renderD128|0|[]", firstAddress + "|renderD129|0|[]"},
		},
		"an AMD partition that a seal has renumbered": {
			devices: devices{amdPartition("0", "renderD129")},
			want:    []string{firstAddress + "|renderD129|0|[]"},
		},
		"WSL2 without masks": {
			devices: devices{intelGPU(arcA370M, "", "1", 0), nvidiaGPU("", "0", "GPU-a"), amdUnderWSL(1, "1")},
			want:    []string{"8086 1||0|[]", "10de GPU-a||0|[]", "1002 1||0|[]"},
		},
		"WSL2 with masks": {
			env:     "ZE_AFFINITY_MASK=1.0 CUDA_VISIBLE_DEVICES=GPU-a ROCR_VISIBLE_DEVICES=1",
			devices: devices{intelGPU(arcA370M, "", "1.0", 0), nvidiaGPU("", "GPU-a", "GPU-a"), amdUnderWSL(0, "")},
			want:    []string{"8086 1||0|[0]", "10de GPU-a||0|[]", "1002 1||0|[]"},
		},
		"WSL2 with AMD's masks stacked": {
			env:     "ROCR_VISIBLE_DEVICES=3,2 GPU_DEVICE_ORDINAL=1",
			devices: devices{amdUnderWSL(0, "")},
			want:    []string{"1002 2||0|[]"},
		},
		"twins that nothing tells apart": {
			devices: devices{unknown, unknown},
			want:    []string{"1234 Widget||0|[]", "1234 Widget||1|[]"},
		},
		"the CPU, and an emulator on it": {
			devices: devices{{Name: "EPYC", Type: hardware.CPU, VendorID: pciid.AMD}, emulator},
			want:    []string{"cpu||0|[]", "0 Oclgrind||0|[]"},
		},
	} {
		labelParts(c.devices)
		identify(c.devices, strings.Fields(c.env))
		var got []string
		for _, device := range c.devices {
			got = append(got, fmt.Sprintf("%s|%s|%d|%v", device.ID.Card, device.ID.Part, device.ID.Twin, device.Tiles))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
