package profiles

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/accel/accel/internal/hardware"
)

// workstation numbers its devices by ID.Twin, which is how the tests name them.
func workstation() *hardware.Inventory {
	const gib = 1 << 30
	type routes = []hardware.Route
	intel := routes{{
		API: hardware.LevelZero, Driver: hardware.IntelGPU, FP64: hardware.NoFP64, CanEmulateFP64: true,
		UUID: "86809356-0800-0000-0300-00000000000a",
	}, {
		API: hardware.OpenCL, Driver: hardware.IntelGPU, FP64: hardware.NoFP64, CanEmulateFP64: true,
		Library: "/neo.so", Extensions: "cl_khr_fp16 cl_khr_spir",
	}}
	cuda := func(uuid string) routes {
		return routes{{API: hardware.CUDA, Driver: hardware.NVIDIA, FP64: hardware.NativeFP64, UUID: uuid}}
	}
	devices := []hardware.Device{{
		Name: "Intel(R) Graphics [0x5693]", Type: hardware.GPU, VendorID: 0x8086, DeviceID: 0x5693,
		PCI: "0000:03:00.0", Memory: 4 * gib, Routes: intel,
	}, {
		Name: "NVIDIA H200", Type: hardware.GPU, VendorID: 0x10de, DeviceID: 0x2335,
		PCI: "0000:17:00.0", Memory: 80*gib - 9, Routes: cuda("GPU-8be319e4-719d-7bc3-a8a6-a2764c222fa9"),
	}, {
		Name: "NVIDIA H200", Type: hardware.GPU, VendorID: 0x10de, DeviceID: 0x2335,
		PCI: "0001:17:00.0", Memory: 80*gib + 9, Routes: cuda("GPU-8bf00000-719d-7bc3-a8a6-a2764c222fa9"),
	}, {
		Name: "Intel(R) Arc(TM) Z990", Type: hardware.GPU, VendorID: 0x8086, DeviceID: 0xffff,
		Memory: 8 * gib, Routes: routes{{API: hardware.OpenCL, Driver: hardware.IntelGPU}},
	}, {
		Name: "FPGA Emulation", Type: hardware.Accelerator,
		Routes: routes{
			{API: hardware.OpenCL, Driver: hardware.IntelFPGAEmu, Emulator: true, FP64: hardware.NativeFP64},
		},
	}, {
		Name: "Intel(R) Arc(TM) Graphics", Type: hardware.GPU, Integrated: true, VendorID: 0x8086, DeviceID: 0x7d55,
		PCI: "0000:00:02.0", Memory: 100 * gib,
	}, {
		Name: "AMD EPYC", Type: hardware.CPU, VendorID: 0x1002, Memory: 512 * gib, Routes: routes{
			{API: hardware.OpenCL, Driver: hardware.PoCL, VendorID: 0x8086, Name: "pthread", FP64: hardware.NativeFP64},
			{API: hardware.OpenCL, Driver: hardware.IntelCPU, VendorID: 0x8086, FP64: hardware.NativeFP64, SPIRV: true},
		},
	}}
	for i := range devices {
		devices[i].ID.Twin = i
	}
	drivers := []hardware.Driver{{API: hardware.OpenCL, Library: "/neo.so", Files: []string{"/etc/intel.icd"}}}
	return &hardware.Inventory{Drivers: drivers, Devices: devices}
}

func chosenNumbers(selection Selection) []int {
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
		"uuid = 'GPU-8be'":                              {1},
		"uuid = ['8bf', '8680']":                        {0, 2},
		"uuid = 'GPU-8b'":                               nil,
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
		if got := chosenNumbers(selection); !cmp.Equal(got, want) {
			t.Errorf("%q chose %v, not %v: %v", keys, got, want, selection.Reasons)
		}
		if len(selection.Reasons) != len(workstation().Devices) {
			t.Errorf("%q left a device without a reason", keys)
		}
	}
}

func TestBuiltIns(t *testing.T) {
	for name, want := range map[string][]int{
		"all": {0, 1, 2, 3, 5, 6}, "gpu": {0, 1, 2, 3, 5}, "dgpu": {0, 1, 2, 3}, "igpu": {5},
		"intel-gpu": {0, 3, 5}, "arc-only": {0, 3}, "nvidia": {1, 2}, "amd": nil, "vulkan": nil,
		"cpu": {6}, "pocl-cpu": {6}, "intel-cpu": {6}, "fp64": {1}, "fpga-emu": {4},
	} {
		profile := chain(t, name, Flags{})[0]
		if got := chosenNumbers(Match(profile, workstation()).Best()); !cmp.Equal(got, want) {
			t.Errorf("%s chose %v, not %v", name, got, want)
		}
		if profile.Description == "" || profile.Heading() != name+" (built in)" {
			t.Errorf("%s is shown as %q: %q", name, profile.Heading(), profile.Description)
		}
	}
}

func TestAnExpressionIsShownAsTyped(t *testing.T) {
	profile := chain(t, "gpu:1+cpu", Flags{Require: []string{"fp64"}})[0]
	const want = "gpu:1+cpu asks for gpu:1 (type=gpu) + cpu (type=cpu) require=fp64"
	if got := profile.Heading() + " asks for " + profile.Summary(); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAPrefixOfTwoUUIDsIsRefusedAlsoWhereItTakesAway(t *testing.T) {
	for name, flags := range map[string]Flags{"twins": {}, "gpu": {Except: []string{"twins"}}} {
		got := Match(chain(t, name, flags, "[profiles.twins]\nuuid = 'GPU-8b'")[0], workstation())
		if len(got.Kept) > 0 || !strings.Contains(got.Lacking, "2 devices have a UUID that starts with gpu-8b") {
			t.Errorf("%s kept %v: %q", name, chosenNumbers(got), got.Lacking)
		}
	}
}

func TestFlagsOnlyNarrow(t *testing.T) {
	profile := chain(t, "nvidia", Flags{Match: []string{"vendor=intel"}})[0]
	if got := chosenNumbers(Match(profile, workstation()).Best()); got != nil {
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
	kinds := []hardware.DriverKind{
		hardware.IntelGPU, hardware.NVIDIA, hardware.PoCL, hardware.Clover, hardware.IntelFPGAEmu, hardware.OtherDriver,
	}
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
	for _, text := range []string{
		"8 gb", "1.5gib", "0x233510de", "8086:5693", "22163", "00000000:03:00.0", "25344",
		"gpu-0123456789abcdef", "1e9g", "0x1022",
	} {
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
