package profiles

import "github.com/accel/accel/internal/pciid"

// splitNVIDIASMIID takes apart an id as nvidia-smi prints it, such as 0x233010DE. It returns any other id as it is.
func splitNVIDIASMIID(id uint64) (device, vendor uint64) {
	if id > 0xffff && uint32(id&0xffff) == pciid.NVIDIA {
		return id >> 16, id & 0xffff
	}
	return id, 0
}
