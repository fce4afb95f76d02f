package detect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/pciid"
)

// driverWith makes a driver's result from words such as "a/5693/03": a name, a device id and a bus.
// The last two may be empty.
func driverWith(api hardware.API, platform string, vendorID uint32, words string) *driverResult {
	driver := &driverResult{Driver: hardware.Driver{API: api, Library: string(api) + platform}}
	answer := binding.Platform{Name: platform}
	for word := range strings.FieldsSeq(words) {
		fields := strings.Split(word, "/")
		device := binding.Device{Name: fields[0], Type: "gpu", VendorID: vendorID, UUID: "GPU-" + fields[0]}
		_, _ = fmt.Sscanf(fields[1], "%x", &device.DeviceID)
		if fields[2] != "" {
			device.PCI = "0000:" + fields[2] + ":00.0"
		}
		answer.Devices = append(answer.Devices, device)
	}
	driver.setAnswer(binding.Answer{Platforms: []binding.Platform{answer}})
	return driver
}

func TestJoin(t *testing.T) {
	for name, c := range map[string]struct{ levelZero, openCL, want string }{
		"by address, in any order":            {"a/1/03 b/1/04", "B/1/04 A/1/03", "a+A b+B"},
		"by id where there is no address":     {"a/1/ b/2/", "B/2/ A/1/", "a+A b+B"},
		"twins by order":                      {"a/1/ b/1/", "A/1/ B/1/", "a+A b+B"},
		"by order alone if both list all":     {"a// b//", "A// B//", "a+A b+B"},
		"not by order if one lists fewer":     {"a// b//", "B//", "a b B"},
		"not across addresses":                {"a/1/03", "A/1/04", "a A"},
		"not across ids at one address":       {"a/1/03", "A/2/03", "a A"},
		"a whole card to each of its tiles":   {"a/1/03 b/1/03", "A/1/03", "a+A b+A"},
		"tiles to tiles, each once, in order": {"a/1/03 b/1/03", "A/1/03 B/1/03", "a+A b+B"},
	} {
		var got []string
		drivers := []*driverResult{
			driverWith(hardware.OpenCL, "Intel", pciid.Intel, c.openCL),
			driverWith(hardware.LevelZero, "", pciid.Intel, c.levelZero),
		}
		for _, device := range join(drivers)[1:] {
			var names []string
			for _, route := range device.Routes {
				names = append(names, route.Name)
			}
			got = append(got, strings.Join(names, "+"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCUDAEntries(t *testing.T) {
	for _, c := range []struct {
		devices  string
		underMPS bool
		want     string
	}{
		{"a//ca b//17 c//31", false, "2 0 1"},
		{"a//ca b//17", true, "GPU-a GPU-b"},
		{"a// b//17", false, "GPU-a GPU-b"},
		{"a//17 b//17", false, "GPU-a GPU-b"},
		{"a//", false, "0"},
	} {
		got := cudaEntries(driverWith(hardware.CUDA, "", pciid.NVIDIA, c.devices).devices, c.underMPS)
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestReportedKind(t *testing.T) {
	intelGPU := binding.Device{Type: "gpu", VendorID: pciid.Intel}
	cpu := binding.Device{Type: "cpu", VendorID: pciid.Intel}
	for _, c := range []struct {
		platform binding.Platform
		device   binding.Device
		want     hardware.DriverKind
	}{
		{binding.Platform{Name: "Intel(R) OpenCL Graphics"}, intelGPU, hardware.IntelGPU},
		{binding.Platform{Name: "Intel(R) OpenCL"}, cpu, hardware.IntelCPU},
		{binding.Platform{Name: "rusticl"}, intelGPU, hardware.Rusticl},
		{binding.Platform{Name: "Intel's own build", Version: "OpenCL 3.0 PoCL 7.1"}, cpu, hardware.PoCL},
		{binding.Platform{Name: "Someone's"}, intelGPU, hardware.OtherDriver},
	} {
		if got := reportedKind(hardware.OpenCL, c.platform, c.device); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestCacheKey(t *testing.T) {
	key := func(keyedOn string, env ...string) string {
		options := Options{Env: append(env, "ACCEL_SYSROOT=/nowhere"), AlsoKeyedOn: strings.Fields(keyedOn)}
		return cacheKey(options, findSearchPaths(options))
	}
	for name, c := range map[string]struct {
		a, b string
		same bool
	}{
		"a variable that no driver reads": {key(""), key("", "SLURM_PROCID=3"), true},
		"the order of variables":          {key("", "ZE_A=1", "ZE_B=1"), key("", "ZE_B=1", "ZE_A=1"), true},
		"an empty mask":                   {key(""), key("", "HIP_VISIBLE_DEVICES="), false},
		"a variable known by its prefix":  {key(""), key("", "HSA_OVERRIDE_GFX_VERSION=11.0.0"), false},
		"a profile's variable":            {key("A", "A=1"), key("A", "A=2"), false},
		"a profile's unset":               {key("", "A=1"), key("A"), false},
	} {
		if (c.a == c.b) != c.same {
			t.Errorf("%s: the keys are %s and %s", name, c.a, c.b)
		}
	}
}
