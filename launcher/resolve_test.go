package launcher

import (
	"errors"
	"strings"
	"testing"

	"github.com/accel/accel/detect"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/pciid"
)

// hostWith answers each probe with the next of some machines, each a list of AMD GPUs that no variable tells apart.
func hostWith(t *testing.T, cached bool, machines ...string) *Host {
	host, err := Load(Settings{Env: []string{"ACCEL_SYSROOT=/nowhere", "ACCEL_CACHE_DIR=" + t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	host.ask = func(options detect.Options) *hardware.Inventory {
		if len(machines) == 0 {
			t.Fatal("probed too often")
		}
		inventory := &hardware.Inventory{Cached: cached && !options.Refresh}
		for name := range strings.FieldsSeq(machines[0]) {
			inventory.Devices = append(inventory.Devices, hardware.Device{
				ID: hardware.ID{Card: name}, Name: name, Type: hardware.GPU,
				VendorID: pciid.AMD, Integrated: name == "apu",
				Routes: []hardware.Route{{API: hardware.OpenCL, Driver: hardware.Clover, Library: "/clover.so"}},
			})
		}
		inventory.Devices = append(inventory.Devices, hardware.Device{Name: "cpu", Type: hardware.CPU})
		machines = machines[1:]
		return inventory
	}
	return host
}

func TestChain(t *testing.T) {
	for name, c := range map[string]struct {
		chain    string
		cached   bool
		machines []string
		want     string
	}{
		"the first that matches":          {"nvidia,amd,cpu", false, []string{"card"}, "amd"},
		"past one that cannot be planned": {"dgpu,cpu", false, []string{"card apu"}, "cpu"},
		"a fallback on a cached answer":   {"gpu,cpu", true, []string{""}, "cpu"},
		"no refusal on a cached answer":   {"gpu", true, []string{"", "card"}, "gpu"},
		"a refusal on a fresh one":        {"gpu", false, []string{""}, ""},
	} {
		r, err := hostWith(t, c.cached, c.machines...).Export(Request{Profiles: c.chain})
		if errors.As(err, new(*Refusal)) != (c.want == "") || err == nil && r.Selection.Profile.Name != c.want {
			t.Errorf("%s: got %q, %v", name, r.Selection.Profile.Name, err)
		}
	}
}
