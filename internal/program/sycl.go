package program

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/linker"
)

// The library of DPC++ 2022, the only one that does not know ONEAPI_DEVICE_SELECTOR.
const oldestSYCL = "libsycl.so.5"

func syclReleasesIn(dirs []string) []string {
	releases := []string{oldestSYCL, "libsycl.so.6", "libsycl.so.7", "libsycl.so.8", "libsycl.so.9"}
	return slices.DeleteFunc(releases, func(name string) bool { return linker.FindIn(name, dirs) == "" })
}

// syclAdapters lists those of CUDA and HIP whose adapter is beside a libsycl, or on the program's library path.
func syclAdapters(sycl linker.Library, program linker.Object) (apis []hardware.API) {
	dirs := slices.Clone(program.Dirs)
	if sycl.Path != "" {
		dirs = append(dirs, filepath.Dir(sycl.Path))
	}
	for _, api := range []hardware.API{hardware.CUDA, hardware.HIP} {
		adapter := "libur_adapter_" + string(api) + ".so.0"
		if isBefore2025(sycl.Name) {
			adapter = "libpi_" + string(api) + ".so"
		}
		if linker.Find(adapter, dirs) != "" {
			apis = append(apis, api)
		}
	}
	return apis
}

func isBefore2025(sycl string) bool {
	return slices.Contains([]string{oldestSYCL, "libsycl.so.6", "libsycl.so.7", "libsycl-preview.so.7"}, sycl)
}

// NeedsFilter reports whether the program links DPC++ 2022, or could load no other. Given the selector, that release
// would run its kernels on the host in silence. inSystem lists the runtimes that the linker finds with no path given.
func (p Program) NeedsFilter(inSystem []string) bool {
	if p.SYCL != "" {
		return p.SYCL == oldestSYCL
	}
	found := slices.Concat(p.syclOnPath, inSystem)
	isNewer := func(name string) bool { return name != oldestSYCL && strings.HasPrefix(name, "libsycl") }
	return slices.Contains(found, oldestSYCL) && !slices.ContainsFunc(found, isNewer)
}

// Obeys reports whether the program's libsycl reads the filter, or else the selector.
func (p Program) Obeys(filter bool) bool {
	if filter {
		return p.SYCL == "" || isBefore2025(p.SYCL) && !strings.Contains(p.SYCL, "preview")
	}
	return p.SYCL != oldestSYCL
}

// BansAccelerators reports whether it links DPC++ 2026, whose OpenCL adapter leaves them out.
func (p Program) BansAccelerators() bool { return strings.HasSuffix(p.SYCL, ".so.9") }

// SYCLRelease is the year of the DPC++ release that the program links, or "".
func (p Program) SYCLRelease() string {
	years := map[string]string{".5": "2022", ".6": "2023", ".7": "2024", ".8": "2025", ".9": "2026"}
	return years[filepath.Ext(p.SYCL)]
}
