package hardware

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/internal/pciid"
)

func TestRowsAreWellFormed(t *testing.T) {
	for i, family := range families {
		lacksWord := family.Word == "" && !family.Unsupported
		if family.VendorID != 0 && (lacksWord || family.Name == "" || len(family.OwnNodes) == 0) {
			t.Errorf("row %d lacks a Word, a Name or OwnNodes", i)
		}
		first := slices.IndexFunc(families, func(other Family) bool {
			return other.Type == family.Type && other.VendorID == family.VendorID
		})
		if first != i {
			t.Errorf("row %d is hidden by row %d", i, first)
		}
		for _, pattern := range slices.Concat(family.OwnNodes, family.WatchedNodes) {
			_, err := path.Match(pattern.Glob, "")
			if err != nil || strings.ContainsAny(pattern.Dir(), "*?[") {
				t.Errorf("row %d has the faulty pattern %q", i, pattern.Glob)
			}
		}
	}
}

func TestDeviceFamily(t *testing.T) {
	type facts struct {
		word, computeNode                      string
		needsControlNode, runsJAX, unscheduled bool
	}
	device := func(deviceType Type, vendorID uint32, api API) Device {
		return Device{Type: deviceType, VendorID: vendorID, Routes: []Route{{API: api}}}
	}
	const (
		render = "/dev/dri/renderD*"
		nvidia = "/dev/nvidia[0-9]*"
		accel  = "/dev/accel/*"
	)
	for name, c := range map[string]struct {
		device Device
		want   facts
	}{
		"Intel GPU":           {device(GPU, pciid.Intel, LevelZero), facts{"intel", render, false, true, false}},
		"NVIDIA through CUDA": {device(GPU, pciid.NVIDIA, CUDA), facts{"nvidia", nvidia, true, true, false}},
		"NVIDIA through Mesa": {device(GPU, pciid.NVIDIA, OpenCL), facts{"nvidia", render, false, true, false}},
		"AMD through HIP":     {device(GPU, pciid.AMD, HIP), facts{"amd", render, true, true, false}},
		"AMD through Mesa":    {device(GPU, pciid.AMD, OpenCL), facts{"amd", render, false, true, false}},
		"another GPU":         {device(GPU, 0x1234, OpenCL), facts{"0x1234", render, false, true, false}},
		"Intel NPU":           {device(Accelerator, pciid.Intel, LevelZero), facts{"intel", accel, false, false, true}},
		"another accelerator": {device(Accelerator, 0, OpenCL), facts{"0x0000", accel, false, true, true}},
		"CPU":                 {device(CPU, pciid.AMD, OpenCL), facts{"amd", "", false, false, true}},
	} {
		family := c.device.Family()
		node, _ := c.device.ComputeNode()
		got := facts{family.Word, node.Glob, c.device.NeedsControlNode(), !family.NoJAX, family.Unscheduled}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestIsSealable(t *testing.T) {
	for node, want := range map[string]bool{
		"/dev/dxg": true, "/dev/kfd": true, "/dev/nvidia12": true, "/dev/dri/card0": true, "/dev/accel/accel0": true,
		"/dev/nvidiactl": false, "/dev/nvidia-uvm": false, "/dev/nvidia-caps/nvidia-cap1": false, "/dev/null": false,
	} {
		if IsSealable(node) != want {
			t.Errorf("IsSealable(%q) should be %v", node, want)
		}
	}
}

func TestVendorWords(t *testing.T) {
	for _, family := range families {
		if got := VendorWord(family.VendorID); family.Word != "" && got != family.Word {
			t.Errorf("%q has the id %#x, whose word is %q", family.Word, family.VendorID, got)
		}
	}
	if got := VendorWord(0x1022); got != "amd" {
		t.Errorf("AMD's other id has the word %q", got)
	}
}

func TestIsSafeToOpen(t *testing.T) {
	for _, c := range []struct {
		node, kernelDriver string
		want               bool
	}{
		{"/dev/dri/renderD128", "", true},
		{"/dev/nvidia0", "", true},
		{"/dev/dxg", "", true},
		{"/dev/accel/accel0", "intel_vpu", true},
		{"/dev/accel/accel0", "amdxdna", true},
		{"/dev/accel/accel0", "habanalabs", false},
		{"/dev/accel/accel0", "qaic", false},
		{"/dev/accel/accel0", "", false},
		{"/dev/accel0", "", false},
		{"/dev/neuron0", "", false},
	} {
		if IsSafeToOpen(c.node, c.kernelDriver) != c.want {
			t.Errorf("IsSafeToOpen(%q, %q) should be %v", c.node, c.kernelDriver, c.want)
		}
	}
}
