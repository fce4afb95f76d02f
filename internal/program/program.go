// Package program tells what a command links, without starting it.
package program

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/linker"
)

// The library of DPC++ 2022, the only one that does not know ONEAPI_DEVICE_SELECTOR.
const oldestSYCL = "libsycl.so.5"

// Program is what can be told about a command without starting it.
type Program struct {
	// Name is the command as typed.
	Name string
	// Path is the program's absolute path, or "" if there is none.
	Path string
	// SYCL is the libsycl that the program links itself, such as "libsycl.so.8", or "".
	SYCL string

	// syclOnPath lists the releases that a command which links none might load.
	syclOnPath []string
	// Adapters lists those of CUDA and HIP that its libsycl can use.
	Adapters []hardware.API
	// UsesROCr means that it reaches AMD's GPUs below HIP.
	UsesROCr bool
	// oldHIP means that it links, or has within reach, a HIP of version 5 or older.
	oldHIP, linksHIP bool
	LinksVulkan      bool
	// LibraryDirs is where its libraries are looked for, before the system's.
	LibraryDirs []string
}

// Inspect looks at a command, which may be "".
func Inspect(command string, env []string) Program {
	program := Program{Name: command}
	for _, path := range Candidates(command, env) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && unix.Access(path, unix.X_OK) == nil {
			program.Path, _ = filepath.Abs(path)
			break
		}
	}
	object := linker.Inspect(program.Path, env)
	program.UsesROCr, program.oldHIP = usesROCr(object), mayLoadOldHIP(program.Path, object, env)
	program.linksHIP = slices.ContainsFunc(object.Needed, func(name string) bool { return strings.HasPrefix(name, hipLibrary+".") })
	program.LinksVulkan, program.LibraryDirs = slices.Contains(object.Needed, "libvulkan.so.1"), object.Dirs
	linked := slices.IndexFunc(object.Needed, func(name string) bool {
		return strings.HasPrefix(name, "libsycl.so") || strings.HasPrefix(name, "libsycl-preview.so")
	})
	if linked < 0 {
		for _, name := range []string{oldestSYCL, "libsycl.so.6", "libsycl.so.7", "libsycl.so.8", "libsycl.so.9"} {
			if linker.FindIn(name, object.Dirs) != "" {
				program.syclOnPath = append(program.syclOnPath, name)
			}
		}
		return program
	}
	program.SYCL = object.Needed[linked]
	dirs := object.Dirs
	if library := linker.Find(program.SYCL, dirs); library != "" {
		dirs = append(dirs, filepath.Dir(library))
	}
	for _, api := range []hardware.API{hardware.CUDA, hardware.HIP} {
		adapter := "libur_adapter_" + string(api) + ".so.0"
		if program.before2025() {
			adapter = "libpi_" + string(api) + ".so"
		}
		if linker.Find(adapter, dirs) != "" {
			program.Adapters = append(program.Adapters, api)
		}
	}
	return program
}

// NeedsFilter also serves a script. Left to the selector, DPC++ 2022 would run its kernels on the host device in silence.
func (p Program) NeedsFilter(inSystem []string) bool {
	found := slices.Concat(p.syclOnPath, inSystem)
	isNewer := func(name string) bool { return name != oldestSYCL && strings.HasPrefix(name, "libsycl") }
	return p.SYCL == oldestSYCL || p.SYCL == "" && slices.Contains(found, oldestSYCL) && !slices.ContainsFunc(found, isNewer)
}

func (p Program) before2025() bool {
	return slices.Contains([]string{oldestSYCL, "libsycl.so.6", "libsycl.so.7", "libsycl-preview.so.7"}, p.SYCL)
}

// Obeys reports whether the program's libsycl reads the filter, or else the selector.
func (p Program) Obeys(filter bool) bool {
	if filter {
		return p.SYCL == "" || p.before2025() && !strings.Contains(p.SYCL, "preview")
	}
	return p.SYCL != oldestSYCL
}

// BansAccelerators tells DPC++ 2026, whose OpenCL adapter leaves them out.
func (p Program) BansAccelerators() bool { return strings.HasSuffix(p.SYCL, ".so.9") }

// SYCLRelease is the year of the DPC++ release that the program links, or "".
func (p Program) SYCLRelease() string {
	return map[string]string{".5": "2022", ".6": "2023", ".7": "2024", ".8": "2025", ".9": "2026"}[filepath.Ext(p.SYCL)]
}

// OpenCLLoader is the path of the one that the program would load, or "" if it links none.
func (p Program) OpenCLLoader(env environ.List) string {
	const loader = "libOpenCL.so.1"
	object := linker.Inspect(p.Path, env)
	if p.SYCL != "" {
		object = linker.Inspect(linker.Find(p.SYCL, object.Dirs), env) // its adapter, beside it, links the loader
	} else if !slices.Contains(object.Needed, loader) {
		return ""
	}
	return linker.Find(loader, object.Dirs)
}
