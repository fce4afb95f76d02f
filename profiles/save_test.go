package profiles

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accel/accel/internal/hardware"
)

func saveIn(t *testing.T, home, name string) (path string) {
	t.Helper()
	probe := func(Profile, bool) *hardware.Inventory { return workstation() }
	path, _, err := Save([]string{"HOME=" + home, "ACCEL_SYSROOT=" + home}, name, "gpu", Flags{}, probe)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// An ACL, a label and an owner belong to the inode, as the hard link does.
func TestANewFileIsPrivateAndAnOldOneStaysTheSameFile(t *testing.T) {
	home := t.TempDir()
	path, link := saveIn(t, home, "first"), filepath.Join(home, "dotfile")
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the new file is %v, %v", info.Mode(), err)
	}
	if err := errors.Join(os.Link(path, link), os.Chmod(path, 0o664)); err != nil {
		t.Fatal(err)
	}
	saveIn(t, home, "second")
	const want = "[profiles.first]\nextends = \"gpu\"\n\n[profiles.second]\nextends = \"gpu\"\n"
	if text, _ := os.ReadFile(link); string(text) != want {
		t.Errorf("the other link has %q", text)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o664 {
		t.Errorf("the mode became %v", info.Mode())
	}
}

func TestACardIsSavedByItsMostLastingIdentity(t *testing.T) {
	const uuid, address = "GPU-0123456789abcdef", "0000:05:00.0"
	for _, c := range []struct {
		device hardware.Device
		api    hardware.API
		want   string
	}{
		{hardware.Device{VendorID: 0x10de, PCI: address}, hardware.CUDA, "uuid"},
		{hardware.Device{VendorID: 0x1002, PCI: address}, hardware.HIP, "uuid"},
		{hardware.Device{VendorID: 0x1002, PCI: address, Partition: true}, hardware.HIP, "pci"},
		{hardware.Device{VendorID: 0x1002, PCI: address}, hardware.OpenCL, "pci"},
		{hardware.Device{VendorID: 0x8086, PCI: address}, hardware.LevelZero, "pci"},
		{hardware.Device{VendorID: 0x8086, DeviceID: 0x5693}, hardware.LevelZero, "device_id"},
	} {
		device := c.device
		device.Type, device.UUID, device.Routes = hardware.GPU, uuid, []hardware.Route{{API: c.api, UUID: uuid}}
		inventory := &hardware.Inventory{Devices: []hardware.Device{device}}
		probe := func(Profile, bool) *hardware.Inventory { return inventory }
		text, err := (&draft{set: sharingSet(t, ""), name: "a", probe: probe}).write("gpu:0", Flags{})
		if err != nil || !strings.Contains(text, "\n"+c.want+" = ") {
			t.Errorf("%x through %s: want %s, got %q, %v", device.VendorID, c.api, c.want, text, err)
		}
	}
}
