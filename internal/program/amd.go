package program

import (
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/icd"
	"github.com/accel/accel/internal/linker"
	"github.com/accel/accel/internal/machine"
)

const hipLibrary = "libamdhip64.so"

// usesROCr tells a program that reaches AMD's GPUs below HIP, as OpenMP and OpenACC offloading do.
func usesROCr(object linker.Object) bool {
	return object.OffloadsByGCC || slices.ContainsFunc(object.Needed, func(name string) bool {
		stem, _, _ := strings.Cut(name, ".")
		return slices.Contains([]string{"libomptarget", "libhsa-runtime64", "libcrayacc_amdgpu", "libopenacc_amdgpu"}, stem)
	})
}

// mayLoadOldHIP looks for a HIP of version 5 or older, which until 5.5 reads an empty mask as no mask.
func mayLoadOldHIP(path string, object linker.Object, env environ.List) bool {
	root := machine.RootOf(env)
	if !root.Exists("/dev/kfd") && !root.Exists("/dev/dxg") {
		return false
	}
	if linked := slices.IndexFunc(object.Needed, func(name string) bool { return strings.HasPrefix(name, hipLibrary+".") }); linked >= 0 {
		return isOldHIP(object.Needed[linked])
	}
	dirs := append(slices.Clone(object.Dirs), root.Path("/opt/rocm/lib"))
	for _, prefix := range icd.Prefixes(env, path) {
		dirs = append(dirs, prefix+"/lib")
		for minor := 7; minor <= 12; minor++ { // the Pythons for which PyTorch's wheels brought such a HIP
			dirs = append(dirs, prefix+"/lib/python3."+strconv.Itoa(minor)+"/site-packages/torch/lib")
		}
	}
	for _, version := range []string{".5", ".4", ".3"} {
		if linker.FindIn(hipLibrary+version, dirs) != "" {
			return true
		}
	}
	return slices.ContainsFunc(dirs, func(dir string) bool { return isOldHIP(linker.Soname(dir + "/" + hipLibrary)) })
}

func isOldHIP(soname string) bool {
	major, _, _ := strings.Cut(strings.TrimPrefix(soname, hipLibrary+"."), ".")
	version, err := strconv.Atoi(major)
	return err == nil && version <= 5
}

// MayUseOldHIP reports whether the program could end up with a HIP that reads an empty mask as no mask.
// inSystem lists the runtimes that the linker finds with no path given.
func (p Program) MayUseOldHIP(inSystem []string) bool {
	return p.oldHIP || !p.linksHIP && slices.ContainsFunc(inSystem, isOldHIP)
}
