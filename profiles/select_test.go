package profiles

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/accel/accel/internal/hardware"
)

func workstation() *hardware.Inventory {
	const gib = 1 << 30
	intel := []hardware.Route{
		{API: hardware.LevelZero, Driver: hardware.IntelGPU, FP64: hardware.NoFP64, CanEmulateFP64: true, UUID: "86809356-0800-0000-0300-00000000000a"},
		{API: hardware.OpenCL, Driver: hardware.IntelGPU, Library: "/neo.so", FP64: hardware.NoFP64, CanEmulateFP64: true, Extensions: "cl_khr_fp16 cl_khr_spir"},
	}
	cuda := []hardware.Route{{API: hardware.CUDA, Driver: hardware.NVIDIA, FP64: hardware.NativeFP64, UUID: "GPU-8be319e4-719d-7bc3-a8a6-a2764c222fa9"}}
	return &hardware.Inventory{
		Drivers: []hardware.Driver{{API: hardware.OpenCL, Library: "/neo.so", Files: []string{"/etc/intel.icd"}}},
		Devices: []hardware.Device{
			{ID: hardware.ID{Twin: 0}, Name: "Intel(R) Graphics [0x5693]", Type: hardware.GPU, VendorID: 0x8086, DeviceID: 0x5693, PCI: "0000:03:00.0", Memory: 4 * gib, Routes: intel},
			{ID: hardware.ID{Twin: 1}, Name: "NVIDIA H200", Type: hardware.GPU, VendorID: 0x10de, DeviceID: 0x2335, PCI: "0000:17:00.0", Memory: 80*gib - 9, Routes: cuda},
			{ID: hardware.ID{Twin: 2}, Name: "NVIDIA H200", Type: hardware.GPU, VendorID: 0x10de, DeviceID: 0x2335, PCI: "0001:17:00.0", Memory: 80*gib + 9, Routes: []hardware.Route{{API: hardware.CUDA, Driver: hardware.NVIDIA, FP64: hardware.NativeFP64}}},
			{ID: hardware.ID{Twin: 3}, Name: "Intel(R) Arc(TM) Z990", Type: hardware.GPU, VendorID: 0x8086, DeviceID: 0xffff, Memory: 8 * gib, Routes: []hardware.Route{{API: hardware.OpenCL, Driver: hardware.IntelGPU}}},
			{ID: hardware.ID{Twin: 4}, Name: "FPGA Emulation", Type: hardware.Accelerator, Routes: []hardware.Route{{API: hardware.OpenCL, Driver: hardware.IntelFPGAEmu, Emulator: true, FP64: hardware.NativeFP64}}},
			{ID: hardware.ID{Twin: 5}, Name: "Intel(R) Arc(TM) Graphics", Type: hardware.GPU, Integrated: true, VendorID: 0x8086, DeviceID: 0x7d55, PCI: "0000:00:02.0", Memory: 100 * gib, Routes: cuda[:0:0]},
			{ID: hardware.ID{Twin: 6}, Name: "AMD EPYC", Type: hardware.CPU, VendorID: 0x1002, Memory: 512 * gib, Routes: []hardware.Route{
				{API: hardware.OpenCL, Driver: hardware.PoCL, VendorID: 0x8086, Name: "pthread", FP64: hardware.NativeFP64},
				{API: hardware.OpenCL, Driver: hardware.IntelCPU, VendorID: 0x8086, FP64: hardware.NativeFP64, SPIRV: true},
			}},
		},
	}
}

func positions(selection Selection) []int {
	var chosen []int
	for _, choice := range selection.Kept {
		chosen = append(chosen, choice.Device.ID.Twin)
	}
	return chosen
}

func TestSelect(t *testing.T) {
	for keys, want := range map[string][]int{
		"":                                              {0, 1, 2, 3, 5, 6},
		"family = 'arc'":                                {0, 3},
		"kind = 'integrated'":                           {5},
		"vendor = 'amd'":                                {6},
		"vendor = ['0x10DE', 0x1022]":                   {1, 2, 6},
		"vendor = 'intel'\ntype = 'cpu'":                nil,
		"type = 'accelerator'":                          nil,
		"driver = 'intel-fpga-emu'":                     {4},
		"driver = 'INTEL.icd'":                          {0},
		"driver = 'pocl'\nrequire = 'spirv'":            nil,
		"name = 'graphics [0x5693]'":                    {0},
		"name = '*[0x5693]'":                            {0},
		"name = 'intel arc'":                            {3, 5},
		"name = 'nvidia h[12]00'":                       {1, 2},
		"name = 'pthread'":                              {6},
		"device_id = '5693'":                            {0},
		"device_id = '22163'":                           {0},
		"device_id = '[8086:5693]'":                     {0},
		"device_id = '10de:5693'":                       nil,
		"device_id = '0x233510DE'":                      {1, 2},
		"device_id = '22163(0x5693)'":                   {0},
		"pci = '17:00.0'":                               {1, 2},
		"pci = '00000001:17:00.0'":                      {2},
		"pci = 768":                                     {0},
		"uuid = '8BE319E4719D7BC3A8A6A2764C222FA9'":     {1},
		"uuid = '86809356-0800-0000-0300-00000000000A'": {0},
		"require = 'fp64'":                              {1, 2, 6},
		"require = 'fp64-any'":                          {0, 1, 2, 6},
		"require = ['cl_khr_fp16', 'cl_khr_spir']":      {0},
		"require = 'cl_khr_fp1'":                        nil,
		"min_memory = '8GiB'\nkind = 'discrete'":        {1, 2, 3},
		"min_memory = '8.6 GB'\nkind = 'discrete'":      {1, 2},
		"min_memory = '4096M'\nfamily = 'arc'":          {0, 3},
		"backend = ['level_zero', 'cuda']":              {0, 1, 2},
		"count = 1":                                     {1},
		"count = 5":                                     {0, 1, 2, 3, 5},
		"count = 7":                                     nil,
	} {
		selection := Match(chain(t, "a", Flags{}, "[profiles.a]\n"+keys)[0], workstation()).Best()
		if got := positions(selection); !cmp.Equal(got, want) {
			t.Errorf("%q chose %v, not %v: %v", keys, got, want, selection.Reasons)
		}
		if len(selection.Reasons) != len(workstation().Devices) {
			t.Errorf("%q left a device without a reason", keys)
		}
	}
}

func TestFlagsOnlyNarrow(t *testing.T) {
	if got := positions(Match(chain(t, "nvidia", Flags{Match: []string{"vendor=intel"}})[0], workstation()).Best()); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestOnlyMatchingRoutesAreKept(t *testing.T) {
	routes := Match(chain(t, "cpu", Flags{Require: []string{"spirv"}})[0], workstation()).Best().Kept[0].Routes
	if len(routes) != 1 || routes[0].Driver != hardware.IntelCPU {
		t.Errorf("got %+v", routes)
	}
}

func TestCouldUse(t *testing.T) {
	kinds := []hardware.DriverKind{hardware.IntelGPU, hardware.NVIDIA, hardware.PoCL, hardware.Clover, hardware.IntelFPGAEmu, hardware.OtherDriver}
	for name, want := range map[string]string{
		"arc-only": "intel-gpu clover other", "nvidia": "nvidia clover other", "pocl-cpu": "pocl other",
		"fp64": "intel-gpu nvidia pocl clover other", "fpga-emu": "intel-fpga-emu other",
	} {
		var got []string
		for _, kind := range kinds {
			if chain(t, name, Flags{})[0].CouldUse(kind, "") {
				got = append(got, string(kind))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s could use %v, not %s", name, got, want)
		}
	}
}

// A value that parses is shown in a spelling that parses to the same value.
func FuzzValue(f *testing.F) {
	for _, text := range []string{"8 gb", "1.5gib", "0x233510de", "8086:5693", "22163", "00000000:03:00.0", "25344", "gpu-0123456789abcdef", "1e9g", "0x1022"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, key := range matchKeys() {
			first, fault := key.parseValues(text)
			if fault != nil {
				continue
			}
			Match(Profile{conditions: []condition{{key: &key, values: first}}}, workstation())
			if second, fault := key.parseValues(first[0].text); fault != nil || second[0] != first[0] {
				t.Errorf("%s %q gave %+v, and that gave %+v, %v", key.name, text, first, second, fault)
			}
		}
	})
}
