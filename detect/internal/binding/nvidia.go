package binding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/internal/pciid"
)

// nvidiaIDFromEGL is NVIDIA's vendor id for an EGL device of NVIDIA's driver, which may have no DRM node to say so.
// It is 0 for any other device.
func nvidiaIDFromEGL(vendor string, extensions []string) uint32 {
	if slices.Contains(extensions, "EGL_NV_device_cuda") || strings.HasPrefix(vendor, "NVIDIA") {
		return pciid.NVIDIA
	}
	return 0
}

// nvidiaVulkanVersion unpacks a driver's version number in NVIDIA's own layout. It is "" for another vendor.
func nvidiaVulkanVersion(vendorID, packed uint32) string {
	if vendorID != pciid.NVIDIA {
		return ""
	}
	return fmt.Sprintf("%d.%02d.%02d", packed>>22, packed>>14&0xff, packed>>6&0xff)
}
