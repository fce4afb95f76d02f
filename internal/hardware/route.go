package hardware

// API is a way for a program to reach a device. For those of compute, the values are the names of the SYCL backends.
type API string

// The APIs.
const (
	LevelZero API = "level_zero"
	CUDA      API = "cuda"
	HIP       API = "hip"
	OpenCL    API = "opencl"
	Vulkan    API = "vulkan"
	EGL       API = "egl"
)

// IsGraphics tells the APIs that follow a choice of devices, and take no part in making it.
func (a API) IsGraphics() bool { return a == Vulkan || a == EGL }

// Route is one driver's way to a device, in one API.
type Route struct {
	API    API
	Driver DriverKind
	// Library is the driver's absolute path. It is "" for HIP, which is known from the kernel.
	Library string
	// Index orders the driver's devices as a program would see them.
	Index int
	// Mask is the value of the driver's own variable that leaves this device alone, or "".
	Mask string
	// Alone marks a device that the driver shows only when asked for no other, as a MIG slice.
	Alone bool
	// Replaced marks a graphics driver in whose place the user has named another for this device.
	Replaced bool
	Emulator bool

	Name          string
	VendorID      uint32
	UUID          string
	Platform      string
	DriverVersion string
	// DeviceID, DriverUUID and DriverBuild are set for Vulkan, whose loader tells devices by them.
	DeviceID    uint32
	DriverUUID  string
	DriverBuild uint32

	FP64 FP64
	// CanEmulateFP64 means that Intel's emulation variables would give, or do give, it fp64.
	CanEmulateFP64 bool
	FP16           bool
	USM            bool
	SPIRV          bool
	// Extensions holds OpenCL's, separated by spaces.
	Extensions string

	// Tiles counts the tiles of a card that the driver lists whole.
	Tiles         int
	ComputeUnits  uint32
	MaxAllocation uint64
	MaxWorkGroup  uint64
	LocalMemory   uint64
}

// BannedByDPCPP tells the OpenCL platforms that DPC++ leaves out whatever its allowlist says.
func (r Route) BannedByDPCPP() bool {
	return r.API == OpenCL && DriverOf(r.Driver).BannedByDPCPP
}

// FP64 is how a route does double precision in the probed environment.
type FP64 string

// The ways.
const (
	NativeFP64   FP64 = "native"
	EmulatedFP64 FP64 = "emulated"
	NoFP64       FP64 = "none"
)
