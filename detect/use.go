package detect

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/accel/accel/detect/internal/binding"
	"github.com/accel/accel/detect/internal/child"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/pciid"
)

// Use is what a device is doing now. It never comes from the cache.
type Use struct {
	// Unknown is why nothing can be said, or "". Failed means that this is a fault, and no mere limit.
	Unknown string
	Failed  bool
	// Total is 0 where memory is not known.
	Used, Free, Total uint64
	// Utilization is in percent, or -1.
	Utilization int
	// Computing counts the compute processes. Processes holds the bytes of those that are known, by pid.
	Computing int
	Processes map[int]uint64
}

// Measure reads the use of some devices: NVIDIA's from NVML, in a child, and AMD's from its kernel driver.
func Measure(options Options, devices []hardware.Device) []Use {
	root := machine.RootOf(options.Env)
	nvml := sync.OnceValues(func() (binding.Answer, error) {
		asker := newAsker(options.Timeout)
		defer asker.announceDelay(options.Waiting)()
		return asker.ask(nvmlLibrary, child.Question{Through: binding.NVMLUse, Library: nvmlLibrary, Env: options.Env})
	})
	topology := sync.OnceValue(root.KFDNodes)
	uses := make([]Use, len(devices))
	for i, device := range devices {
		switch {
		case device.IsRealGPU() && device.VendorID == pciid.NVIDIA:
			answer, err := nvml()
			uses[i] = nvidiaUse(device, answer, err)
		case device.IsRealGPU() && device.VendorID == pciid.AMD:
			uses[i] = amdUse(root, device, topology())
		default:
			uses[i] = Use{Unknown: "its driver does not tell", Utilization: -1}
		}
	}
	return uses
}

func nvidiaUse(device hardware.Device, answer binding.Answer, err error) Use {
	if err != nil {
		return Use{Unknown: nvmlLibrary + " " + err.Error(), Failed: true, Utilization: -1}
	}
	for _, seen := range answer.Platforms[0].Devices {
		if strings.TrimPrefix(seen.UUID, "GPU-") != strings.TrimPrefix(device.UUID, "GPU-") || seen.Use == nil {
			continue
		}
		use := Use{
			Used: seen.Use.Used, Free: seen.Use.Free, Total: seen.Use.Total, Utilization: seen.Use.Utilization,
			Computing: seen.Use.Computing, Processes: map[int]uint64{},
		}
		for _, process := range seen.Use.Processes {
			use.Processes[process.PID] += process.Bytes
		}
		return use
	}
	return Use{Unknown: nvmlLibrary + " does not list it", Failed: true, Utilization: -1}
}

func amdUse(root machine.Root, device hardware.Device, topology []machine.KFDNode) Use {
	const processes = "/sys/class/kfd/kfd/proc"
	number := func(elements ...string) (uint64, bool) {
		value, err := strconv.ParseUint(root.Text(elements...), 10, 64)
		return value, err == nil
	}
	use := Use{Utilization: -1, Processes: map[int]uint64{}}
	var held uint64
	node := slices.IndexFunc(topology, func(node machine.KFDNode) bool { return slices.Contains(device.Nodes, node.RenderNode) })
	for _, name := range root.Names(processes) {
		if pid, err := strconv.Atoi(name); err == nil && node >= 0 {
			if bytes, _ := number(processes, name, "vram_"+topology[node].ID); bytes > 0 { // whoever opens /dev/kfd has such a file
				use.Processes[pid], use.Computing, held = bytes, use.Computing+1, held+bytes
			}
		}
	}
	card := machine.PCIDevices + "/" + device.PCI
	use.Used, _ = number(card, "mem_info_vram_used")
	use.Total, _ = number(card, "mem_info_vram_total")
	if device.Partition { // the card's figures are for all of its partitions
		use.Used, use.Total = held, device.Memory
	} else if root.Text(card, "power/runtime_status") == "suspended" { // to ask would wake it
		use.Utilization = 0
	} else if percent, known := number(card, "gpu_busy_percent"); known {
		use.Utilization = int(percent)
	}
	if use.Free = use.Total - min(use.Total, use.Used); use.Total == 0 && use.Computing == 0 {
		use.Unknown = "amdgpu does not tell"
	}
	return use
}
