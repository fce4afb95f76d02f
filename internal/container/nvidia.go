package container

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/mask"
	"github.com/accel/accel/internal/pciid"
)

const (
	cdiKind = "nvidia.com/gpu"
	// runtimeDevices is read by NVIDIA's container runtime. CUDA images set it to "all", which adds every card
	// wherever that runtime is the default.
	runtimeDevices = "NVIDIA_VISIBLE_DEVICES"
)

func (r *request) passNVIDIA(cards []card) error {
	if !r.engine.sharesHost {
		r.set(runtimeDevices, "void")
	}
	if len(cards) == 0 {
		if r.hides(pciid.NVIDIA) {
			r.set(mask.CUDA, mask.Nothing)
		}
		return nil
	}
	var uuids []string
	for _, card := range cards {
		if !strings.HasPrefix(card.route.UUID, "GPU-") && !strings.HasPrefix(card.route.UUID, "MIG-") {
			return hint.Errorf("cannot pass %s: CUDA gives no UUID for it", card.Label()).
				Hintf("see `accel doctor`")
		}
		uuids = append(uuids, card.route.UUID)
	}
	// Some frameworks take a mask for a list of numbers, so there is none where the order of the bus will do.
	inBusOrder := slices.IsSortedFunc(cards, func(a, b card) int { return pciid.CompareAddresses(a.PCI, b.PCI) })
	if !r.masked && inBusOrder {
		r.set(mask.CUDAOrder, "PCI_BUS_ID")
	} else {
		r.set(mask.CUDA, strings.Join(uuids, ","))
	}
	if r.engine.sharesHost {
		if r.add("--nv"); r.wsl {
			r.passWSL()
		}
		return nil
	}
	for _, card := range cards {
		r.opened = append(append(r.opened, "/dev/nvidiactl"), card.Nodes...)
	}
	if r.wsl {
		return r.askToolkit([]string{"all"}, "all")
	}
	// Docker reads this as CSV, and without the quotes takes the second card for a count.
	return r.askToolkit(uuids, `"device=`+strings.Join(uuids, ",")+`"`)
}

// askToolkit names the cards through CDI if a spec has them all, and otherwise gives --gpus its value.
func (r *request) askToolkit(names []string, gpus string) error {
	known := r.cdiNames()
	missing := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(known, name) })
	switch {
	case missing < 0:
		for _, name := range names {
			r.add("--device=" + cdiKind + "=" + name)
		}
	case r.engine.hasGPUsFlag:
		r.add("--gpus=" + gpus)
		r.set(runtimeDevices, strings.Join(names, ",")) // as the daemon will, so that the two cannot differ
	default:
		const format = "%s passes NVIDIA's cards through CDI, and no spec in /etc/cdi or /var/run/cdi names %s=%s"
		return hint.Errorf(format, r.engine.name, cdiKind, names[missing]).
			Hintf("write one: sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml")
	}
	return nil
}

// cdiNames lists the device names in NVIDIA's specs. A pattern does for both JSON and YAML, since the engine
// rejects a name that is not truly there.
func (r *request) cdiNames() []string {
	field := regexp.MustCompile(`\b(kind|name)["']?\s*:\s*["']?([\w./:-]+)`)
	var names []string
	for _, dir := range []string{"/etc/cdi", "/var/run/cdi"} {
		for _, file := range r.root.Names(dir) {
			if extension := filepath.Ext(file); extension != ".json" && extension != ".yaml" {
				continue
			}
			values := map[string][]string{}
			for _, match := range field.FindAllStringSubmatch(r.root.Text(dir, file), -1) {
				values[match[1]] = append(values[match[1]], match[2])
			}
			if slices.Contains(values["kind"], cdiKind) {
				names = append(names, values["name"]...)
			}
		}
	}
	return names
}
