package test

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/accel/accel/internal/environ"
)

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

// seen reads the line of `see`, and sorts each list.
func seen(line string) map[string][]int {
	views := map[string][]int{}
	for field := range strings.FieldsSeq(line) {
		api, serials, _ := strings.Cut(field, "=")
		for text := range strings.SplitSeq(serials, ",") {
			if serial, err := strconv.Atoi(text); err == nil {
				views[api] = append(views[api], serial)
			}
		}
		slices.Sort(views[api])
	}
	return views
}

func nativeAPI(c card) string {
	return map[string]string{"intel": "level_zero", "nvidia": "cuda", "amd": "hip"}[c.vendor]
}

// allocation is what the inherited masks let a program see without accel. A mask that repeats
// ROCR's list is Slurm's copy of it, which the drivers would stack.
func allocation(m *machine, cards []card) []card {
	bare := m.with("OCL_ICD_VENDORS="+m.path("etc/OpenCL/vendors"), "RUSTICL_ENABLE=") // Mesa obeys no mask
	forAMD := []string{"env"}
	for _, entry := range m.env {
		if name, list, _ := strings.Cut(entry, "="); slices.Contains(m.env, "ROCR_VISIBLE_DEVICES="+list) && (name[0] == 'C' || name[0] == 'G') {
			forAMD = append(forAMD, "-u", name)
		}
	}
	views, amdViews := seen(bare.run(see(m.t)).stdout), seen(bare.run(append(forAMD, see(m.t))...).stdout)
	return slices.DeleteFunc(slices.Clone(cards), func(c card) bool {
		view := map[bool]map[string][]int{false: views, true: amdViews}[c.vendor == "amd"]
		if c.slice {
			return !allowsSlice(m, c)
		}
		return !slices.Contains(view["opencl"], c.serial) || c.vendor != "cpu" && !slices.Contains(view[nativeAPI(c)], c.serial)
	})
}

// allowsSlice tries the entries of CUDA's mask one by one, since together they show only the first.
func allowsSlice(m *machine, c card) bool {
	list, masked := environ.List(m.env).Lookup("CUDA_VISIBLE_DEVICES")
	return !masked || slices.ContainsFunc(strings.Split(list, ","), func(entry string) bool {
		return slices.Contains(seen(m.with("CUDA_VISIBLE_DEVICES=" + entry).run(see(m.t)).stdout)["cuda"], c.serial)
	})
}

func (c card) matches(profile string) bool {
	if c.vendor == "cpu" || profile == "cpu" {
		return c.vendor == profile
	}
	return profile == "gpu" || strings.HasPrefix(profile, c.vendor) || profile == map[bool]string{false: "dgpu", true: "igpu"}[c.integrated]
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
		m.env = append(m.env, generateMasks(r)...)
		profile := rapid.SampledFrom([]string{"gpu", "gpu", "dgpu", "igpu", "intel-gpu", "nvidia", "amd", "cpu"}).Draw(r, "profile")
		want := slices.DeleteFunc(allocation(m, cards), func(c card) bool { return !c.matches(profile) })
		slices.SortStableFunc(want, func(a, b card) int { return a.bus - b.bus })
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

		sliced := slices.DeleteFunc(slices.Clone(want), func(c card) bool { return !c.slice })
		cause := `error: (no device matches|"[-a-z]+" needs \d+ devices)`
		if !refused && len(sliced) > 1 {
			refused, cause = true, "only by itself"
		}
		got := m.run(append(run, see(r))...)
		if refused {
			if got.status != 125 || got.stdout != "" || !regexp.MustCompile(cause).MatchString(got.stderr) {
				r.Fatalf("%v with %v should be refused with %q: %+v", run, m.env, cause, got)
			}
			return
		}
		views := map[string][]int{}
		slices.SortFunc(want, func(a, b card) int { return a.serial - b.serial })
		for _, c := range want {
			views["opencl"], views[nativeAPI(c)] = append(views["opencl"], c.serial), append(views[nativeAPI(c)], c.serial)
		}
		delete(views, "")
		if got.status != 0 || strings.Contains(got.stdout, "failed") || fmt.Sprint(seen(got.stdout)) != fmt.Sprint(views) {
			r.Fatalf("%v with %v should show %v: %+v", run, m.env, views, got)
		}
		checkVulkan(r, m, run, want)
		once, twice := m.run(append(run, "env")...), m.run(slices.Concat(run, run, []string{"env"})...)
		if !slices.Equal(slices.Sorted(strings.Lines(once.stdout)), slices.Sorted(strings.Lines(twice.stdout))) {
			r.Fatalf("applying %v twice changed\n%s\nto\n%s", run, once.stdout, twice.stdout)
		}
	})
}

// checkVulkan holds strict to exactly the chosen cards under a new loader, and to those or a refusal under the old.
func checkVulkan(r *rapid.T, m *machine, run []string, chosen []card) {
	var want []int
	for _, c := range chosen {
		if c.vulkan {
			want = append(want, c.serial)
		}
	}
	isNew := rapid.Bool().Draw(r, "a new loader")
	if isNew {
		m = m.withNewLoader()
	}
	got := m.run(append(slices.Clone(run), "--graphics", "strict", seeGraphics(r))...)
	if !isNew && got.status == 125 && strings.Contains(got.stderr, "Vulkan still shows") {
		return
	}
	if got.status != 0 || !slices.Equal(seen(got.stdout)["vulkan"], want) {
		r.Fatalf("%v with %v should show %v in Vulkan: %+v", run, m.env, want, got)
	}
}
