package launcher

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/linker"
)

// The library of DPC++ 2022, the only one that does not know ONEAPI_DEVICE_SELECTOR.
const oldestSYCL = "libsycl.so.5"

// Target is what can be told about a command without starting it.
type Target struct {
	// Name is the command as typed.
	Name string
	// Path is the program's absolute path, or "" if there is none.
	Path string
	// SYCL is the libsycl that the program links itself, such as "libsycl.so.8", or "".
	SYCL string

	// syclOnPath lists the releases that a command which links none might load.
	syclOnPath       []string
	adapters         []hardware.API
	usesROCr         bool
	oldHIP, linksHIP bool
	linksVulkan      bool
	libraryDirs      []string
}

// Inspect looks at a command, which may be "".
func Inspect(command string, env []string) Target {
	target := Target{Name: command}
	for _, path := range candidates(command, env) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && unix.Access(path, unix.X_OK) == nil {
			target.Path, _ = filepath.Abs(path)
			break
		}
	}
	object := linker.Inspect(target.Path, env)
	target.usesROCr, target.oldHIP = usesROCr(object), mayLoadOldHIP(target.Path, object, env)
	target.linksHIP = slices.ContainsFunc(object.Needed, func(name string) bool { return strings.HasPrefix(name, hipLibrary+".") })
	target.linksVulkan, target.libraryDirs = slices.Contains(object.Needed, "libvulkan.so.1"), object.Dirs
	linked := slices.IndexFunc(object.Needed, func(name string) bool {
		return strings.HasPrefix(name, "libsycl.so") || strings.HasPrefix(name, "libsycl-preview.so")
	})
	if linked < 0 {
		for _, name := range []string{oldestSYCL, "libsycl.so.6", "libsycl.so.7", "libsycl.so.8", "libsycl.so.9"} {
			if linker.FindIn(name, object.Dirs) != "" {
				target.syclOnPath = append(target.syclOnPath, name)
			}
		}
		return target
	}
	target.SYCL = object.Needed[linked]
	dirs := object.Dirs
	if library := linker.Find(target.SYCL, dirs); library != "" {
		dirs = append(dirs, filepath.Dir(library))
	}
	for _, api := range []hardware.API{hardware.CUDA, hardware.HIP} {
		adapter := "libur_adapter_" + string(api) + ".so.0"
		if target.before2025() {
			adapter = "libpi_" + string(api) + ".so"
		}
		if linker.Find(adapter, dirs) != "" {
			target.adapters = append(target.adapters, api)
		}
	}
	return target
}

// needsFilter also serves a script. Left to the selector, DPC++ 2022 would run its kernels on the host device in silence.
func (t Target) needsFilter(inSystem []string) bool {
	found := slices.Concat(t.syclOnPath, inSystem)
	isNewer := func(name string) bool { return name != oldestSYCL && strings.HasPrefix(name, "libsycl") }
	return t.SYCL == oldestSYCL || t.SYCL == "" && slices.Contains(found, oldestSYCL) && !slices.ContainsFunc(found, isNewer)
}

func (t Target) before2025() bool {
	return slices.Contains([]string{oldestSYCL, "libsycl.so.6", "libsycl.so.7", "libsycl-preview.so.7"}, t.SYCL)
}

// obeys reports whether the program's libsycl reads the filter, or else the selector.
func (t Target) obeys(filter bool) bool {
	if filter {
		return t.SYCL == "" || t.before2025() && !strings.Contains(t.SYCL, "preview")
	}
	return t.SYCL != oldestSYCL
}

// bansAccelerators tells DPC++ 2026, whose OpenCL adapter leaves them out.
func (t Target) bansAccelerators() bool { return strings.HasSuffix(t.SYCL, ".so.9") }
