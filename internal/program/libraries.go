package program

import (
	"slices"

	"github.com/accel/accel/internal/linker"
)

// Libraries go by their stems here.
const (
	openCLLoader = "libOpenCL"
	vulkanLoader = "libvulkan"
	hipLibrary   = "libamdhip64"
)

var (
	syclLibraries = []string{"libsycl", "libsycl-preview"}
	// computeLibraries leaves out OpenCL's loader. CUDA's libraries link their runtime statically, and so are named.
	computeLibraries = slices.Concat(syclLibraries, rocrLibraries, []string{
		"libze_loader", hipLibrary, "libacpp-rt", "libhipSYCL-rt", "libopenvino",
		"libcuda", "libcudart", "libcublas", "libcublasLt", "libcudnn", "libcufft", "libnccl", "libnvinfer",
	})
	openGLLibraries   = []string{"libGL", "libGLX", "libOpenGL", "libEGL", "libGLESv1_CM", "libGLESv2"}
	graphicsLibraries = slices.Concat(openGLLibraries, []string{
		vulkanLoader, "libgbm",
		// These load one of the above as they run.
		"libepoxy", "libglfw", "libSDL2-2.0", "libSDL3",
	})
	videoLibraries = []string{"libva", "libva-drm", "libvdpau", "libvpl", "libmfx", "libgstreamer-1.0"}

	// runtimeLibraries are not looked into: that HIP links ROCr does not take a program below HIP.
	runtimeLibraries = slices.Concat(computeLibraries, []string{openCLLoader})
)

// isComputeRuntime counts OpenCL's loader only where the program links it itself. Many libraries that hardly use it
// link it, such as ffmpeg's and hwloc.
func isComputeRuntime(library linker.Library) bool {
	stem := linker.Stem(library.Name)
	return slices.Contains(computeLibraries, stem) || stem == openCLLoader && library.Direct
}

// firstOf returns the first library that has one of some stems.
func firstOf(libraries []linker.Library, stems ...string) (library linker.Library, found bool) {
	for _, library := range libraries {
		if slices.Contains(stems, linker.Stem(library.Name)) {
			return library, true
		}
	}
	return linker.Library{}, false
}

func linksAny(libraries []linker.Library, stems ...string) bool {
	_, found := firstOf(libraries, stems...)
	return found
}
