package mask

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func partitioned() AMD {
	return AMD{"GPU-aaaa000000000001", "GPU-aaaa000000000002", "GPU-bbbb000000000003", "GPU-bbbb000000000003"}
}

func TestAMDViews(t *testing.T) {
	// HIP's view, OpenCL's, and the allocation.
	for settings, want := range map[string]string{
		"":                                      "0,1,2,3 0,1,2,3 0,1,2,3",
		ROCR + "=3,1":                           "3,1 3,1 1,3",
		ROCR + "=":                              "-2 -2 -2",
		ROCR + "=1,1,2":                         "1 1 1",
		ROCR + "=0,9,1":                         "0 0 0",
		ROCR + "=gpu-AAAA000000000002,GPU-bbbb": "1 1 1",
		ROCR + "=3,1 " + HIP + "=1":             "1 3,1 1",
		ROCR + "=1 " + HIP + "=1":               "-2 1 -2",
		CUDA + "=2":                             "2 0,1,2,3 2",
		CUDA + "=-1 " + HIP + "=1,1,0":          "1,0 0,1,2,3 0,1",
		HIP + "=01":                             "-2 0,1,2,3 -2",
		HIP + "=GPU-aaaa000000000002":           "1 0,1,2,3 1",
		HIP + "=0,1 " + Ordinal + "=1,2":        "0,1 1,2 1",
		ROCR + "=2,3 " + CUDA + "=2,3 " + Ordinal + "=2,3": "-2 -2 2,3",
	} {
		env := strings.Fields(settings)
		amd := partitioned()
		views := []string{List(amd.HIPView(env)), List(amd.OpenCLView(env)), List(amd.Allocation(env))}
		if got := strings.Join(views, " "); got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}

func TestIntel(t *testing.T) {
	if got := IntelByCard("10, 2,0.1,-1,0.0,2"); !cmp.Equal(got, []string{"0.1,0.0", "2", "10"}) {
		t.Errorf("got %q", got)
	}
	for value, want := range map[string]bool{
		"": true, "default": true, "0,1.1": true, "-2": true,
		"none": false, "GPU-1": false, ",1": false, " ": false,
	} {
		if IntelWellFormed(value) != want {
			t.Errorf("IntelWellFormed(%q) should be %v", value, want)
		}
	}
}

func FuzzMasks(f *testing.F) {
	f.Add("2,3", "1", "0.1,0x1")
	f.Add("GPU-a,GPU-", "GPU-b", "-0, 1")
	f.Fuzz(func(t *testing.T, rocr, hip, other string) {
		amd := partitioned()
		env := []string{ROCR + "=" + rocr, HIP + "=" + hip, Ordinal + "=" + other}
		left := amd.ROCrView(env)
		for _, view := range [][]int{left, amd.HIPView(env), amd.OpenCLView(env), amd.Allocation(env)} {
			for i, gpu := range view {
				exists := 0 <= gpu && gpu < len(amd)
				repeated := slices.Index(view, gpu) != i
				if !exists || repeated || !slices.Contains(left, gpu) {
					t.Fatalf("%q gave %v within %v", env, view, left)
				}
			}
		}
		groups := IntelByCard(other)
		if again := IntelByCard(strings.Join(groups, ",")); !slices.Equal(again, groups) {
			t.Errorf("%q gave %q, and that gave %q", other, groups, again)
		}
	})
}
