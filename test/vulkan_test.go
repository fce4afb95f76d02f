package test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// withNewLoader has programs use a current Vulkan loader, and not Debian's.
func (m *machine) withNewLoader() *machine {
	return m.with("LD_LIBRARY_PATH=" + m.path("lib") + ":" + installed(m.t, "vulkan-loader/lib"))
}

func vulkanOf(got outcome) string {
	shown, _, _ := strings.Cut(strings.TrimPrefix(got.stdout, "vulkan="), " ")
	return shown
}

func TestOneDriversDevicesAreSplitOrTheUserIsTold(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		request, want string
		// byOldLayer means that Mesa's layer 22 can do it under Debian's loader.
		byOldLayer bool
	}{
		{"arc-only", "1", true},
		{"igpu", "2", true},
		{"gpu --match pci=03:00.0,09:00.0 --require vulkan", "1,28", false},
		{"nvidia --match pci=17:00.0", "11", false},
		{"nvidia --match pci=17:00.0,b1:00.0", "11,13", false},
	} {
		for _, setUp := range []string{"old", "old layer", "new", "new layer"} {
			t.Run(strings.ReplaceAll(c.request+" "+setUp, ",", " "), func(t *testing.T) {
				t.Parallel()
				parts := []string{"laptop", "laptop-graphics", "nvidia", "nvidia-graphics", "radeon"}
				m := newMachine(t, append(parts, strings.Fields(setUp)[1:]...)...)
				if strings.HasPrefix(setUp, "new") {
					m = m.withNewLoader()
				}
				request := strings.Fields(c.request)
				auto := append([]string{"accel", "run"}, request...)
				strict := append([]string{"accel", "run", "--graphics", "strict"}, request...)
				checkAuto := append([]string{"accel", "check"}, request...)
				checkStrict := append([]string{"accel", "check", "--graphics", "strict"}, request...)
				canSplit := strings.HasPrefix(setUp, "new") || setUp == "old layer" && c.byOldLayer
				if !canSplit {
					const leak = "Vulkan still shows"
					m.expectMessage(125, []string{leak}, append(strict, "true")...)
					m.expectMessage(1, []string{leak}, checkStrict...)
					m.expectMessage(0, []string{leak}, checkAuto...)
					m.expectMessage(0, []string{leak, "--graphics strict"}, append(auto, seeGraphics(t))...)
					m.expect("", append(auto, "true")...)
					return
				}
				for _, words := range [][]string{append(auto, seeGraphics(t)), append(strict, seeGraphics(t), "1.0")} {
					if got := m.run(words...); vulkanOf(got) != c.want || got.stderr != "" {
						t.Errorf("%v: %+v", words, got)
					}
				}
				m.expectMessage(0, nil, checkStrict...)
			})
		}
	}
}

func TestVulkanVerdictIsCached(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "laptop", "laptop-graphics", "layer")
	m.configure("libvulkan_intel.so", "log $MACHINE/loads")
	m.expect("", "accel", "run", "--graphics", "strict", "arc-only", "true")
	before := m.read("loads")
	m.expect("", "accel", "run", "--graphics", "strict", "arc-only", "true")
	if m.read("loads") != before {
		t.Error("a warm launch asked the loader")
	}
	m.with("NODEVICE_SELECT=1").
		expectMessage(125, []string{"Vulkan still shows"}, "accel", "run", "--graphics", "strict", "arc-only", "true")
	m.apply("remove", "usr/share/vulkan/implicit_layer.d")
	m.expectMessage(125, []string{"Vulkan still shows"}, "accel", "run", "--graphics", "strict", "arc-only", "true")
}

func TestLlamaListsTheChosenCards(t *testing.T) {
	t.Parallel()
	llama := installed(t, "llama/bin/llama-cli")
	m := newMachine(t, "laptop", "laptop-graphics", "nvidia", "nvidia-graphics", "lavapipe", "layer")
	config := m.read("lib/nvidia.conf")
	for serial := 11; serial <= 14; serial++ { // so that its list tells twins apart
		config = strings.Replace(config, "name=NVIDIA H100;", "name=H"+strconv.Itoa(serial)+";", 1)
	}
	m.write("lib/nvidia.conf", config)
	oldLoader := m.with("LD_PRELOAD=/usr/lib/x86_64-linux-gnu/libvulkan.so.1")
	for _, machine := range []*machine{m, oldLoader, oldLoader.with("DISPLAY=:9")} {
		for request, want := range map[string]string{
			"cpu":                                "",
			"igpu":                               igpu,
			"nvidia --match pci=31:00.0,ca:00.0": "H12 H14",
		} {
			words := slices.Concat([]string{"accel", "run"}, strings.Fields(request), []string{llama, "--list-devices"})
			got := machine.run(words...)
			listed := strings.Join(captures(`(?m)^  Vulkan\d+: (.*) \(\d+ MiB`, got.stdout), " ")
			if listed != want || got.status != 0 {
				t.Errorf("%s with %v: %+v", request, machine.env, got)
			}
		}
	}
}

func TestShaderRunsOnLavapipe(t *testing.T) {
	t.Parallel()
	need(t, "glslangValidator")
	header := build(t, "compute/compute.h", nil,
		"glslangValidator", "-V", "--vn", "shader", "-o", "OUT", "programs/compute.comp")
	program := build(t, "compute/compute", nil,
		"cc", "-o", "OUT", "-I"+filepath.Dir(header), "programs/compute.c", "-lvulkan")
	got := newMachine(t, "laptop", "laptop-graphics", "lavapipe", "layer").run("accel", "run", "cpu", program)
	if !strings.HasPrefix(got.stdout, "5559680 on llvmpipe") {
		t.Errorf("got %+v", got)
	}
}
