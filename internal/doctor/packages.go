package doctor

import (
	"fmt"
	"slices"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/variables"
)

// obtain is install, unless the driver is there and only out of sight.
func (f Facts) obtain(kind hardware.DriverKind) string {
	if file := f.unregistered[kind]; file != "" {
		return fmt.Sprintf("unset %s  # it hides %q", variables.OpenCLVendors, file)
	}
	return f.install(string(kind))
}

// install is the command that installs something on this distribution, or a comment that says what to look for.
func (f Facts) install(what string) string {
	type packages struct{ debian, fedora, arch, suse, otherwise string }
	known := map[string]packages{
		"pocl":              {"pocl-opencl-icd", "pocl", "pocl", "pocl", "PoCL"},
		"intel-gpu":         {"intel-opencl-icd libze1", "intel-compute-runtime", "intel-compute-runtime level-zero-loader", "intel-opencl", "Intel's compute runtime"},
		"level-zero-loader": {"libze1", "oneapi-level-zero", "level-zero-loader", "level-zero", "the Level Zero loader"},
		"level-zero-driver": {
			"libze-intel-gpu1  # on Debian 12: intel-opencl-icd", "intel-level-zero", "intel-compute-runtime", "libze_intel_gpu1",
			"Intel's Level Zero driver",
		},
		"nvidia":  {"nvidia-driver libcuda1 nvidia-opencl-icd", "akmod-nvidia xorg-x11-drv-nvidia-cuda", "nvidia-open opencl-nvidia", "", "NVIDIA's driver"},
		"rocm":    {"rocm-opencl-icd  # from Debian 13 and Ubuntu 24.04", "rocm-opencl rocm-hip", "rocm-opencl-runtime rocm-hip-runtime", "", "ROCm"},
		"rusticl": {"mesa-opencl-icd", "mesa-libOpenCL", "opencl-mesa", "Mesa-libRusticlOpenCL", "Mesa's OpenCL drivers"},
		"clover":  {"mesa-opencl-icd", "", "", "", "a Mesa that still has Clover"},
		"headers": {"opencl-headers", "opencl-headers", "opencl-headers", "opencl-headers", "the OpenCL headers"},

		"intel-fpga-emu": {otherwise: "Intel's OpenCL CPU runtime of 2024.1 or before"},
	}[what]
	if what == "intel-cpu" {
		return "conda install -c conda-forge intel-opencl-rt"
	}
	if what == "nvidia" && slices.Contains(f.distribution, "ubuntu") {
		return "sudo ubuntu-drivers install"
	}
	for _, id := range f.distribution {
		switch {
		case (id == "debian" || id == "ubuntu") && known.debian != "":
			return "sudo apt install " + known.debian
		case (id == "fedora" || id == "rhel") && known.fedora != "":
			return "sudo dnf install " + known.fedora
		case id == "arch" && known.arch != "":
			return "sudo pacman -S " + known.arch
		case id == "suse" && known.suse != "":
			return "sudo zypper install " + known.suse
		}
	}
	return "# install " + known.otherwise
}
