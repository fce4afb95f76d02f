package test

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// card is a generated GPU. Its place in a machine's list is its place on the bus.
type card struct {
	vendor     string
	serial     int
	integrated bool
	gib        int
}

func (c card) address() string { return fmt.Sprintf("0000:%02x:00.0", c.serial) }

// generateMachine installs up to three GPUs of each vendor, numbered by their drivers in any order.
func generateMachine(t *rapid.T, m *machine) []card {
	var cards []card
	for _, vendor := range []struct {
		name, id, kernelDriver, mask, platform string
		libraries                              [][]string
	}{
		{"intel", "0x8086", "i915", "intel", "Intel(R) OpenCL Graphics", [][]string{{"opencl", "libigdrcl.so", "intel.icd"}, {"level_zero", "libze_intel_gpu.so.1"}}},
		{"nvidia", "0x10de", "nvidia", "cuda", "NVIDIA CUDA", [][]string{{"opencl", "libnvidia-opencl.so.1", "nvidia.icd"}, {"cuda", "libcuda.so.1"}}},
		{"amd", "0x1002", "amdgpu", "rocm", "AMD Accelerated Parallel Processing", [][]string{{"opencl", "libamdocl64.so", "amd.icd"}, {"hip", "libamdhip64.so"}}},
	} {
		order := rapid.Permutation([]int{0, 1, 2}[:rapid.IntRange(0, 3).Draw(t, vendor.name)]).Draw(t, "order")
		config, first := "mask "+vendor.mask+"\nplatform "+vendor.platform+"\n", len(cards)
		for range order {
			c := card{vendor: vendor.name, serial: len(cards) + 1, gib: 64}
			if vendor.name != "amd" {
				c.gib, c.integrated = rapid.SampledFrom([]int{4, 64, 80}).Draw(t, "gib"), vendor.name == "intel" && rapid.Bool().Draw(t, "integrated")
			}
			cards = append(cards, c)
			m.apply("card", c.address(), vendor.id, "0x1234", vendor.kernelDriver)
		}
		for listed, number := range order {
			c := cards[first+listed]
			if vendor.name == "amd" { // ROCm numbers as it lists
				c = cards[first+number]
				m.apply("node", "/dev/kfd")
				m.apply("kfd", strconv.Itoa(c.serial<<8), "0x1234", strconv.Itoa(c.serial))
			}
			config += fmt.Sprintf("device name=GPU;vendor=%s;id=0x1234;pci=%s;gib=%d;serial=%d;index=%d;integrated=%d\n",
				vendor.id, c.address(), c.gib, c.serial, number, map[bool]int{true: 1}[c.integrated])
		}
		for _, library := range vendor.libraries[:min(2, 2*len(order))] {
			m.apply(append([]string{"driver"}, library...)...)
			m.write("lib/"+library[1]+".conf", config)
		}
	}
	return cards
}

func generateMasks(t *rapid.T) []string {
	var env []string
	for _, name := range []string{"ZE_AFFINITY_MASK", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"} {
		if rapid.IntRange(0, 3).Draw(t, "inherit") == 3 {
			entries := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"0", "1", "2", "3"}), 1, 3, rapid.ID).Draw(t, name)
			env = append(env, name+"="+strings.Join(entries, ","))
		}
	}
	return env
}

// seen reads the line of `see`.
func seen(line string) map[string][]int {
	views := map[string][]int{}
	for field := range strings.FieldsSeq(line) {
		api, serials, _ := strings.Cut(field, "=")
		for text := range strings.SplitSeq(serials, ",") {
			if serial, err := strconv.Atoi(text); err == nil {
				views[api] = append(views[api], serial)
			}
		}
	}
	return views
}

func nativeAPI(c card) string {
	return map[string]string{"intel": "level_zero", "nvidia": "cuda", "amd": "hip"}[c.vendor]
}

// allocation is what the inherited masks let a program see without accel. A mask that repeats
// ROCR's list is Slurm's copy of it, which the drivers would stack.
func allocation(m *machine, cards []card) []card {
	bare := m.with("OCL_ICD_VENDORS=" + m.path("etc/OpenCL/vendors"))
	forAMD := []string{"env"}
	for _, entry := range m.env {
		if name, list, _ := strings.Cut(entry, "="); slices.Contains(m.env, "ROCR_VISIBLE_DEVICES="+list) && (name[0] == 'C' || name[0] == 'G') {
			forAMD = append(forAMD, "-u", name)
		}
	}
	views, amdViews := seen(bare.run(see(m.t)).stdout), seen(bare.run(append(forAMD, see(m.t))...).stdout)
	return slices.DeleteFunc(slices.Clone(cards), func(c card) bool {
		view := map[bool]map[string][]int{false: views, true: amdViews}[c.vendor == "amd"]
		return !slices.Contains(view["opencl"], c.serial) || !slices.Contains(view[nativeAPI(c)], c.serial)
	})
}

// TestAnyMachineProfileAndMask works out the right devices by itself, and asks the loaders.
func TestAnyMachineProfileAndMask(t *testing.T) {
	see(t)
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	rapid.Check(t, func(r *rapid.T) {
		m := &machine{t: r, dir: t.TempDir()}
		cards := generateMachine(r, m)
		m.install()
		m.env = generateMasks(r)
		profile := rapid.SampledFrom([]string{"gpu", "gpu", "dgpu", "igpu", "intel-gpu", "nvidia", "amd", "cpu"}).Draw(r, "profile")
		want := slices.DeleteFunc(allocation(m, cards), func(c card) bool {
			return profile != "gpu" && !strings.HasPrefix(profile, c.vendor) && (profile != "dgpu" || c.integrated) && (profile != "igpu" || !c.integrated)
		})
		run, refused := []string{"accel", "run", profile}, len(want) == 0 && profile != "cpu"
		switch number := rapid.IntRange(1, 3).Draw(r, "number"); rapid.SampledFrom([]string{"all", "count", "rank"}).Draw(r, "how many") {
		case "count":
			rank := func(c card) int { return map[bool]int{true: 1000}[c.integrated] - c.gib }
			slices.SortStableFunc(want, func(a, b card) int { return rank(a) - rank(b) })
			refused = number > len(want) && (profile != "cpu" || number > 1)
			run, want = append(run, "--count", strconv.Itoa(number)), want[:min(number, len(want))]
		case "rank":
			if run, m.env = append(run, "--per-rank"), append(m.env, "LOCAL_RANK="+strconv.Itoa(number)); len(want) > 0 {
				want = want[number%len(want):][:1]
			}
		}

		got := m.run(append(run, see(r))...)
		if refused {
			if got.status != 125 || got.stdout != "" {
				r.Fatalf("%v with %v should be refused: %+v", run, m.env, got)
			}
			return
		}
		views := map[string][]int{}
		slices.SortFunc(want, func(a, b card) int { return a.serial - b.serial })
		for _, c := range want {
			views["opencl"], views[nativeAPI(c)] = append(views["opencl"], c.serial), append(views[nativeAPI(c)], c.serial)
		}
		if got.status != 0 || fmt.Sprint(seen(got.stdout)) != fmt.Sprint(views) {
			r.Fatalf("%v with %v should show %v: %+v", run, m.env, views, got)
		}
		once, twice := m.run(append(run, "env")...), m.run(slices.Concat(run, run, []string{"env"})...)
		if !slices.Equal(slices.Sorted(strings.Lines(once.stdout)), slices.Sorted(strings.Lines(twice.stdout))) {
			r.Fatalf("applying %v twice changed\n%s\nto\n%s", run, once.stdout, twice.stdout)
		}
	})
}
