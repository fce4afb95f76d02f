// Package variables says once what each environment variable is to accel. The cache's key, the undoing
// of an earlier accel, the check of a profile's env and doctor all read this table.
package variables

import (
	"slices"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/mask"
)

// The variables that several packages name. The masks are in package mask.
const (
	Profile = "ACCEL_PROFILE"
	Saved   = "ACCEL_SAVED"
	Claim   = "ACCEL_CLAIM"
	Seal    = "ACCEL_SEAL"
	// ProbeDenied lists the nodes that a probe child is to deny itself.
	ProbeDenied       = "ACCEL_PROBE_DENIED"
	OpenCLVendors     = "OCL_ICD_VENDORS"
	OpenCLFilenames   = "OCL_ICD_FILENAMES"
	LevelZeroDrivers  = "ZE_ENABLE_ALT_DRIVERS"
	PoCLDevices       = "POCL_DEVICES"
	RusticlDevices    = "RUSTICL_ENABLE"
	SYCLSelector      = "ONEAPI_DEVICE_SELECTOR"
	SYCLFilter        = "SYCL_DEVICE_FILTER"
	SYCLAllowlist     = "SYCL_DEVICE_ALLOWLIST"
	JAXPlatforms      = "JAX_PLATFORMS"
	VulkanDrivers     = "VK_DRIVER_FILES"
	VulkanDriversOld  = "VK_ICD_FILENAMES"
	VulkanMoreDrivers = "VK_ADD_DRIVER_FILES"
	GGMLDevices       = "GGML_VK_VISIBLE_DEVICES"
	EGLVendors        = "__EGL_VENDOR_LIBRARY_FILENAMES"
	EGLVendorDirs     = "__EGL_VENDOR_LIBRARY_DIRS"
	Prime             = "DRI_PRIME"
)

// Role is a set of things that are true of a variable.
type Role uint8

const (
	// Allocation marks a mask through which a scheduler hands out GPUs. It is narrowed, and never widened.
	Allocation Role = 1 << iota
	// Selector marks a choice that a plan replaces or removes, whatever it held.
	Selector
	// ChangesAnswers marks what a driver reads, and so what the cache's key must cover.
	ChangesAnswers
	// Vulkan and OpenGL mark what chooses their devices, and is replaced only where accel steers them.
	Vulkan
	OpenGL
	// Lasting marks what stays true of every descendant, so that a later accel does not undo it.
	Lasting
	// Counts marks what, beside the masks, may name devices by their places on the host. A seal changes those.
	Counts
)

// Variable is one row of the table.
type Variable struct {
	// Name ends in * where the row is for every variable that starts so.
	Name string
	Role Role
	// Instead is what to write in a profile, if its env and unset may not name this variable.
	Instead string
	// Orders lists the masks whose numbers mean other devices when this variable changes.
	Orders []string
}

// Table holds the variables, each before any family that it belongs to.
type Table []Variable

// All is the table, which must not be changed.
func All() Table { return table }

const (
	byIdentity = `use the key "pci", "uuid", "device_id" or "count"`
	byDriver   = `use the key "driver", with "icd_paths" at the top of the file if the driver is not found`
	byBackend  = `use the keys "backend" and "type"`
	overrides  = Selector | ChangesAnswers
)

var table = slices.Concat(allocationMasks(), others)

// allocationMasks has a row for each mask of each family of hardware.
func allocationMasks() Table {
	var rows Table
	for _, family := range hardware.Families() {
		for _, name := range family.Masks {
			if rows.Of(name).Name == "" {
				row := Variable{Name: name, Role: Allocation | ChangesAnswers, Instead: byIdentity}
				row.Orders = mask.CountingInside(name)
				rows = append(rows, row)
			}
		}
	}
	return rows
}

var others = Table{
	{Name: mask.CUDAOrder, Role: ChangesAnswers, Orders: []string{mask.CUDA}},
	{Name: mask.IntelPCIOrder, Role: ChangesAnswers, Orders: []string{mask.Intel}},
	{Name: mask.IntelHierarchy, Role: ChangesAnswers, Orders: []string{mask.Intel}},
	{Name: "NEO_" + mask.Intel, Role: overrides | Counts, Instead: byIdentity},
	{Name: "NEO_OCL_" + mask.Intel, Role: overrides | Counts, Instead: byIdentity},
	{Name: "NEO_L0_" + mask.Intel, Role: overrides | Counts, Instead: byIdentity},

	{Name: OpenCLVendors, Role: overrides, Instead: byDriver},
	{Name: OpenCLFilenames, Role: overrides, Instead: byDriver},
	{Name: "OCL_ICD_DEFAULT_PLATFORM", Role: overrides | Counts},
	{Name: "PYOPENCL_CTX", Role: Selector | Counts},
	{Name: LevelZeroDrivers, Role: ChangesAnswers, Instead: `use the key "driver", or "skip_drivers" at the top of the file`},
	// A profile may name these two, since nothing else switches some devices on.
	{Name: PoCLDevices, Role: ChangesAnswers},
	{Name: RusticlDevices, Role: ChangesAnswers},

	{Name: SYCLSelector, Role: Selector | Counts, Instead: byBackend},
	{Name: SYCLFilter, Role: Selector | Counts, Instead: byBackend},
	{Name: "SYCL_BE", Role: Selector, Instead: byBackend},
	{Name: "SYCL_DEVICE_TYPE", Role: Selector, Instead: byBackend},
	{Name: SYCLAllowlist, Role: Selector, Instead: `use the keys "vendor", "name" and "driver"`},

	{Name: VulkanDrivers, Role: Vulkan | ChangesAnswers},
	{Name: VulkanDriversOld, Role: Vulkan | ChangesAnswers},
	{Name: VulkanMoreDrivers, Role: Vulkan | ChangesAnswers},
	vulkan("VK_LOADER_DRIVERS_SELECT"), vulkan("VK_LOADER_DRIVERS_DISABLE"), vulkan("VK_LOADER_DEVICE_SELECT"),
	vulkan("VK_LOADER_DEVICE_ID_FILTER"), vulkan("VK_LOADER_VENDOR_ID_FILTER"), vulkan("VK_LOADER_DRIVER_ID_FILTER"),
	vulkan("MESA_VK_DEVICE_SELECT"), vulkan("MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE"), vulkan("__VK_LAYER_NV_optimus"),
	{Name: GGMLDevices, Role: Vulkan | Counts}, vulkan("DXVK_FILTER_DEVICE_NAME"), vulkan("DXVK_FILTER_DEVICE_UUID"),

	{Name: EGLVendors, Role: OpenGL | ChangesAnswers},
	{Name: EGLVendorDirs, Role: OpenGL | ChangesAnswers},
	{Name: Prime, Role: OpenGL | ChangesAnswers},
	openGL("__GLX_VENDOR_LIBRARY_NAME"), openGL("__GLX_FORCE_VENDOR_LIBRARY_0"), openGL("LIBGL_ALWAYS_SOFTWARE"),
	openGL("__NV_PRIME_RENDER_OFFLOAD"), openGL("__NV_PRIME_RENDER_OFFLOAD_PROVIDER"),
	{Name: "MUJOCO_EGL_DEVICE_ID", Role: OpenGL | Counts},
	{Name: "EGL_DEVICE_ID", Role: OpenGL | Counts},
	{Name: "EGL_VISIBLE_DEVICES", Role: OpenGL | Counts},

	{Name: JAXPlatforms},
	{Name: Profile, Instead: "choose another name"},
	{Name: Saved, Instead: "choose another name"},

	{Name: Claim, Role: Lasting},
	{Name: Seal, Role: Lasting},

	read(ProbeDenied), read("ACCEL_SYSROOT"), read("ACCEL_PROBE_TIMEOUT"), read("LD_LIBRARY_PATH"), read("LD_PRELOAD"),
	read("OCL_*"), read("OPENCL_*"), read("CL_*"),
	read("ZE_*"), read("ZEL_*"), read("ZES_*"), read("ZET_*"), read("ZEX_*"),
	read("NEO*"), read("IGC_*"), read("OverrideDefaultFP64Settings"), read("EnableLEO"),
	read("CUDA_DEVICE_*"), read("CUDA_MPS_*"),
	read("ROCR_*"), read("ROC_*"), read("HSA_*"), read("GPU_*"),
	read("POCL_*"), read("RUSTICL_*"), read("LP_*"), read("MESA_*"), read("GALLIUM_*"), read("OCLGRIND_*"),
}

func vulkan(name string) Variable { return Variable{Name: name, Role: Vulkan} }
func openGL(name string) Variable { return Variable{Name: name, Role: OpenGL} }
func read(name string) Variable   { return Variable{Name: name, Role: ChangesAnswers} }

// Of returns the row for a name, or the zero row for a variable that is nothing to accel.
func (t Table) Of(name string) Variable {
	for i := range t {
		if prefix, isFamily := strings.CutSuffix(t[i].Name, "*"); name == prefix || isFamily && strings.HasPrefix(name, prefix) {
			return t[i]
		}
	}
	return Variable{}
}

// Is reports whether the variable has a role.
func (v Variable) Is(role Role) bool { return v.Role&role != 0 }

// Names lists the rows that have a role.
func (t Table) Names(role Role) []string {
	var names []string
	for _, variable := range t {
		if variable.Is(role) {
			names = append(names, variable.Name)
		}
	}
	return names
}

// Masks lists the allocations.
func Masks() []string { return All().Names(Allocation) }
