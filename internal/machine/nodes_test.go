package machine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// rootWith makes a machine out of empty files.
func rootWith(t *testing.T, paths string) Root {
	root := Root(t.TempDir())
	for path := range strings.FieldsSeq(paths) {
		if err := os.MkdirAll(filepath.Dir(root.Path(path)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(root.Path(path), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestNodes(t *testing.T) {
	const opened = `/dev/dxg /dev/kfd /dev/nvidia-uvm /dev/nvidia0 /dev/nvidiactl /dev/nvidia-caps/nvidia-cap1
		/dev/dri/renderD128 /dev/accel/accel0`
	root := rootWith(t, opened+" /dev/null /dev/dri/card0 /dev/dri/by-path/x /dev/nvidia-caps-imex-channels/channel0")
	var got []string
	for _, node := range root.Nodes() {
		got = append(got, node.Path)
	}
	if diff := cmp.Diff(strings.Fields(opened), got); diff != "" {
		t.Errorf("Nodes:\n%s", diff)
	}
	sealable := strings.Fields("/dev/dxg /dev/kfd /dev/dri/card0 /dev/dri/renderD128 /dev/nvidia0 /dev/accel/accel0")
	if diff := cmp.Diff(sealable, root.SealableNodes()); diff != "" {
		t.Errorf("SealableNodes:\n%s", diff)
	}
}

func TestCardNodes(t *testing.T) {
	root := rootWith(t, strings.ReplaceAll(`PCI/gpu/drm/card0 PCI/gpu/drm/card0-DP-1 PCI/gpu/drm/controlD64
		PCI/gpu/drm/renderD128 PCI/npu/accel/accel0`, "PCI", PCIDevices))
	want := map[string][]string{"gpu": {"/dev/dri/card0", "/dev/dri/renderD128"}, "npu": {"/dev/accel/accel0"}}
	if diff := cmp.Diff(want, root.CardNodes()); diff != "" {
		t.Error(diff)
	}
}
