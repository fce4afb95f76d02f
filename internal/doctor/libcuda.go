package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/linker"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/quote"
)

const libcuda = "libcuda.so.1"

// mismatchesKernel tells CUDA's errors for a library of another version than the kernel module: 803, and 804 where
// the library is a compat one and the GPU is not of the kind that may have that.
func mismatchesKernel(problem hardware.Problem) bool {
	return problem.API == hardware.CUDA &&
		(strings.Contains(problem.Cause, "cuInit returned 803") || strings.Contains(problem.Cause, "cuInit returned 804"))
}

// isStandIn tells the toolkit's copies of libcuda, by the names of their directories.
func isStandIn(dir string) bool {
	return slices.ContainsFunc([]string{dir, filepath.Dir(dir)}, func(path string) bool {
		return strings.Contains(filepath.Base(path), "compat") || filepath.Base(path) == "stubs"
	})
}

func (f Facts) cudaDriver() (driver hardware.Driver, found bool) {
	if i := slices.IndexFunc(f.Inventory.Drivers, func(driver hardware.Driver) bool { return driver.API == hardware.CUDA }); i >= 0 {
		return f.Inventory.Drivers[i], true
	}
	return hardware.Driver{}, false
}

// gatherLibcuda looks for a libcuda behind the one that loads, and for the library path that would load it.
func (f *Facts) gatherLibcuda(root machine.Root) {
	driver, found := f.cudaDriver()
	if !found {
		return
	}
	loaded, _ := os.Stat(driver.Library)
	shadows := func(dir string) bool {
		file, err := os.Stat(filepath.Join(dir, libcuda))
		return err == nil && (isStandIn(dir) || os.SameFile(file, loaded))
	}
	dirs := slices.DeleteFunc(linker.LibraryPath(f.Env), shadows)
	if next := linker.Find(libcuda, dirs); next != "" && !shadows(filepath.Dir(next)) {
		f.hostLibcuda, f.mendedLibraryPath = next, dirs
		return
	}
	// The linker's cache names the wrong one, or none. Only the library path comes before it.
	for _, dir := range append(linker.SystemDirs(), "/usr/local/nvidia/lib64", "/usr/lib/wsl/lib", "/.singularity.d/libs") {
		if next := linker.FindIn(libcuda, []string{root.Path(dir)}); next != "" && !shadows(root.Path(dir)) {
			f.hostLibcuda, f.mendedLibraryPath = next, append(slices.Clone(dirs), root.Path(dir))
			return
		}
	}
}

// blameLibcuda completes a finding about a libcuda that is not the kernel module's own.
func (f Facts) blameLibcuda(finding *Finding) {
	driver, _ := f.cudaDriver()
	finding.costs = []hardware.DriverKind{hardware.NVIDIA}
	finding.Evidence = "libcuda works only with the kernel module that it came with, or as a compat library that is newer"
	switch {
	case f.hostLibcuda != "" && len(f.mendedLibraryPath) == 0:
		finding.Fix = "unset LD_LIBRARY_PATH"
	case f.hostLibcuda != "":
		finding.Fix = "export LD_LIBRARY_PATH=" + quote.Word(strings.Join(f.mendedLibraryPath, ":"))
	case f.container != "":
		finding.Fix = "# this container needs the host's libcuda: start it with --gpus all, from an image without a driver of its own"
	case isStandIn(filepath.Dir(driver.Library)):
		finding.Fix = f.install(string(hardware.NVIDIA))
	default:
		finding.Fix = "# if the driver was updated, reboot; /proc/driver/nvidia/version gives the version that libcuda must have"
	}
	if f.hostLibcuda != "" {
		finding.Message += ", and shadows the host's " + f.hostLibcuda
	}
}

// loadsStub tells the toolkit's library for linking against, which answers that there is no GPU.
func (f Facts) loadsStub() bool {
	driver, _ := f.cudaDriver()
	return filepath.Base(filepath.Dir(driver.Library)) == "stubs" && !driver.Skipped && !listsAny(driver, f.Inventory)
}

func stubLibcuda(f Facts) []Finding {
	awaited := func(card machine.Card) bool { return hasKernelDriver(card) && !f.notGiven(card) }
	if !f.loadsStub() || !f.everReached(hardware.NVIDIA) && !slices.ContainsFunc(f.cardsOf(hardware.NVIDIA), awaited) {
		return nil
	}
	driver, _ := f.cudaDriver()
	finding := Finding{Rule: "cuda-stub", Severity: Error, Message: driver.Library + " is the toolkit's stub"}
	f.blameLibcuda(&finding)
	finding.Evidence = "it is for linking against, and shows a program no GPU"
	return []Finding{finding}
}
