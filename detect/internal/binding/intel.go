package binding

import "github.com/accel/accel/internal/pciid"

// addIntelProperties reads the device id and the number of tiles of an Intel GPU from OpenCL.
// It leaves any other device alone.
func (p properties) addIntelProperties(device *Device) {
	if device.Type == "gpu" && device.VendorID == pciid.Intel {
		device.DeviceID = uint32(p.number(clIntelDeviceID))
		device.Tiles = int(min(p.number(clMaxSubDevices), countLimit))
	}
}
