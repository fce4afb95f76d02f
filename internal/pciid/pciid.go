// Package pciid names the PCI ids that accel knows.
package pciid

import (
	"cmp"
	"fmt"
	"strings"
)

// Vendor ids.
const (
	Intel  uint32 = 0x8086
	NVIDIA uint32 = 0x10de
	AMD    uint32 = 0x1002
)

// Address writes a PCI address as sysfs does.
func Address(domain, bus, device, function uint32) string {
	return fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, device, function)
}

// CompareAddresses orders addresses as the bus does, with the unknown one, "", last.
func CompareAddresses(a, b string) int {
	if a == "" || b == "" {
		return cmp.Compare(len(b), len(a))
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// Slot is the bus and device of an address.
func Slot(address string) string {
	_, rest, _ := strings.Cut(address, ":")
	busAndDevice, _, _ := strings.Cut(rest, ".")
	return busAndDevice
}
