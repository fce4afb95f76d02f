package test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"
)

// card is a generated device. A machine lists its cards in the order of the bus.
type card struct {
	vendor      string
	serial, bus int
	integrated  bool
	gib         int
	// slice means that CUDA shows it only by itself.
	slice bool
	// vulkan means that a Vulkan driver lists it, by an address.
	vulkan bool
}

func (c card) address() string { return fmt.Sprintf("0000:%02x:00.0", c.bus) }

func (c card) line(vendorID string, number int, more string) string {
	return fmt.Sprintf("device name=GPU;vendor=%s;id=0x1234;pci=%s;gib=%d;serial=%d;index=%d;integrated=%d;%s\n",
		vendorID, c.address(), c.gib, c.serial, number, map[bool]int{true: 1}[c.integrated], more)
}

// generator installs up to three GPUs of each vendor, numbered by their drivers in any order.
type generator struct {
	t     *rapid.T
	m     *machine
	cards []card
	buses int
	// mesa holds the devices that rusticl shows too.
	mesa   string
	vulkan bool
}

// The serial under which PoCL lists the CPU.
const cpuSerial = 99

func generateMachine(t *rapid.T, m *machine) []card {
	g := &generator{t: t, m: m}
	g.vulkan = rapid.Bool().Draw(t, "Vulkan")
	g.intel()
	g.nvidia()
	g.amd()
	if rapid.Bool().Draw(t, "PoCL") {
		config := "platform Portable Computing Language\nmask pocl\n" +
			"device name=cpu;type=cpu;word=pthread;serial=" + strconv.Itoa(cpuSerial) + "\n"
		g.install(config, "opencl libpocl.so.2 pocl.icd")
		g.cards = append(g.cards, card{vendor: "cpu", serial: cpuSerial})
	}
	if g.mesa != "" && rapid.Bool().Draw(t, "rusticl") {
		g.install("platform rusticl\nmask rusticl\n"+g.mesa, "opencl libRusticlOpenCL.so.1 rusticl.icd")
		m.env = append(m.env, "RUSTICL_ENABLE=iris,radeonsi")
	}
	return g.cards
}

func (g *generator) sometimes(what string) bool { return rapid.IntRange(0, 3).Draw(g.t, what) == 3 }

// plug returns the new cards, and the numbers that their driver gives them.
func (g *generator) plug(vendor, id, kernelDriver string) (cards []card, numbers []int) {
	numbers = rapid.Permutation([]int{0, 1, 2}[:rapid.IntRange(0, 3).Draw(g.t, vendor)]).Draw(g.t, "order")
	for range numbers {
		g.buses++
		c := card{vendor: vendor, serial: g.buses, bus: g.buses, gib: 64}
		if vendor != "amd" {
			c.gib = rapid.SampledFrom([]int{4, 64, 80}).Draw(g.t, "gib")
		}
		cards = append(cards, c)
		g.m.apply("card", c.address(), id, "0x1234", kernelDriver)
	}
	return cards, numbers
}

func (g *generator) install(config string, drivers ...string) {
	for _, driver := range drivers {
		if words := strings.Fields(driver); strings.Contains(config, "device ") {
			g.m.apply(append([]string{"driver"}, words...)...)
			g.m.write("lib/"+words[1]+".conf", config)
		}
	}
}

func (g *generator) intel() {
	cards, numbers := g.plug("intel", "0x8086", "i915")
	config := "mask intel\nplatform Intel(R) OpenCL Graphics\nhierarchy FLAT\n"
	tiled := g.sometimes("tiles")
	hasAddresses := !g.sometimes("no addresses")
	if !hasAddresses { // the order in which the driver lists them is then all that tells twins apart
		config += "no_address 1\n"
		slices.Sort(numbers)
	}
	for i, c := range cards {
		if !tiled {
			c.integrated = rapid.Bool().Draw(g.t, "integrated")
			c.vulkan = g.vulkan && hasAddresses
			config += c.line("0x8086", numbers[i], "")
			g.cards = append(g.cards, c)
			if hasAddresses {
				g.mesa += c.line("0x8086", i, "word=iris;spirv=0")
			}
			continue
		}
		config += c.line("0x8086", numbers[i], "tiles=2")
		for tile := range 2 {
			g.cards = append(g.cards, card{vendor: c.vendor, serial: 100*c.serial + tile, bus: c.bus, gib: c.gib / 2})
		}
	}
	for i := range g.cards {
		if !hasAddresses {
			g.cards[i].bus = unknownBus
		}
	}
	g.install(config, "opencl libigdrcl.so intel.icd", "level_zero libze_intel_gpu.so.1")
	if g.vulkan && hasAddresses && !tiled {
		g.install(config, "vulkan libvulkan_intel.so intel.json")
	}
}

// unknownBus is the bus of a device whose driver gives no address.
const unknownBus = 1000

func (g *generator) nvidia() {
	cards, _ := g.plug("nvidia", "0x10de", "nvidia")
	config := "mask cuda\nplatform NVIDIA CUDA\n"
	sliced := g.sometimes("MIG")
	for _, c := range cards {
		if !sliced {
			c.vulkan = g.vulkan
			config += c.line("0x10de", 0, "")
			g.cards = append(g.cards, c)
			continue
		}
		for part := range 2 {
			slice := card{vendor: c.vendor, serial: 100*c.serial + part, bus: c.bus, gib: c.gib, slice: true}
			config += slice.line("0x10de", 0, "mig="+strconv.Itoa(c.serial))
			g.cards = append(g.cards, slice)
		}
	}
	g.install(config, "opencl libnvidia-opencl.so.1 nvidia.icd", "cuda libcuda.so.1", "cuda libnvidia-ml.so.1")
	if g.vulkan && !sliced {
		g.install(config, "vulkan libGLX_nvidia.so.0 nvidia.json")
	}
}

func (g *generator) amd() {
	cards, numbers := g.plug("amd", "0x1002", "amdgpu")
	config := "mask rocm\nplatform AMD Accelerated Parallel Processing\n"
	unlike := g.sometimes("unlike")
	for i, number := range numbers { // ROCm numbers as it lists
		cards[number].vulkan = g.vulkan
		c, target := cards[number], "90010"
		if unlike {
			target = []string{"110000", "100300", "90010"}[i]
		}
		g.m.apply("node", "/dev/kfd")
		g.m.apply("kfd", strconv.Itoa(c.bus<<8), "0x1234", strconv.Itoa(c.serial), target)
		config += c.line("0x1002", number, "")
		g.mesa += c.line("0x1002", i, "word=radeonsi;spirv=0")
	}
	g.cards = append(g.cards, cards...)
	g.install(config, "opencl libamdocl64.so amd.icd", "hip libamdhip64.so")
	if g.vulkan {
		g.install(config, "vulkan libvulkan_radeon.so radeon.json")
	}
}
