package mask

import (
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/environ"
)

// AMD holds the UUID of each GPU that ROCm numbers, in its order. Its methods return indices into it.
//
// AMD's masks stack: ROCR picks from these GPUs, and HIP's mask and the ordinal each pick from what ROCR left.
type AMD []string

// ROCrView lists the GPUs that ROCR leaves, in the order of its entries. The list ends at the first faulty entry.
func (a AMD) ROCrView(env environ.List) []int {
	value, set := env.Lookup(ROCR)
	var view []int
	if !set {
		for gpu := range a {
			view = append(view, gpu)
		}
		return view
	}
	for _, entry := range Entries(strings.ToUpper(value)) {
		gpu := a.rocrEntry(entry)
		if gpu < 0 || slices.Contains(view, gpu) {
			break
		}
		view = append(view, gpu)
	}
	return view
}

// rocrEntry returns the GPU that an entry of ROCR names, by number or by the start of its UUID, or -1.
func (a AMD) rocrEntry(entry string) int {
	if !strings.HasPrefix(entry, "GPU-") {
		index, err := strconv.ParseInt(entry, 0, 32)
		onlyGoReadsIt := strings.ContainsAny(entry, "_O") // 1_0 and 0O7 are no numbers in C
		if err != nil || int(index) >= len(a) || onlyGoReadsIt {
			return -1
		}
		return int(index)
	}
	found := -1
	for gpu, uuid := range a {
		if entry != "GPU-" && strings.HasPrefix(strings.ToUpper(uuid), entry) {
			if found >= 0 {
				return -1 // partitions of one card share its UUID
			}
			found = gpu
		}
	}
	return found
}

// HIPView lists the GPUs that HIP sees. Without a mask of its own it obeys CUDA's.
func (a AMD) HIPView(env environ.List) []int {
	if env.Has(HIP) {
		return a.stacked(env, HIP)
	}
	return a.stacked(env, CUDA)
}

// OpenCLView lists the GPUs that ROCm's OpenCL sees.
func (a AMD) OpenCLView(env environ.List) []int { return a.stacked(env, Ordinal) }

// Allocation lists, in ascending order, the GPUs that every inherited mask allows.
func (a AMD) Allocation(env environ.List) []int {
	return slices.Sorted(slices.Values(a.InOrder(env, nil)))
}

// InOrder is Allocation in HIP's order. dropped lists the GPUs that ROCr does not support: its own mask counts
// them, and the other masks do not.
//
// Slurm writes one list into several masks. Such a copy is taken to mean the same GPUs, and not a pick among them.
func (a AMD) InOrder(env environ.List, dropped []int) []int {
	if list, set := env.Lookup(ROCR); set {
		for _, name := range []string{CUDA, Ordinal} {
			if env.Get(name) == list {
				env = env.Without(name)
			}
		}
	}
	if len(dropped) > 0 && slices.ContainsFunc([]string{HIP, CUDA, Ordinal}, env.Has) {
		supported := slices.DeleteFunc(a.ROCrView(env), func(gpu int) bool { return slices.Contains(dropped, gpu) })
		env = env.With(ROCR, List(supported))
	}
	openCL := a.OpenCLView(env)
	return slices.DeleteFunc(a.HIPView(env), func(gpu int) bool { return !slices.Contains(openCL, gpu) })
}

// stacked lists the GPUs that a mask picks from those that ROCR leaves. The list ends at the first faulty entry.
func (a AMD) stacked(env environ.List, name string) []int {
	left := a.ROCrView(env)
	value, set := env.Lookup(name)
	if !set {
		return left
	}
	var view []int
	for entry := range strings.SplitSeq(value, ",") {
		index, err := strconv.Atoi(entry)
		if strings.Contains(entry, "GPU-") {
			index = slices.IndexFunc(left, func(gpu int) bool { return strings.Contains(a[gpu], entry) })
		} else if err != nil || strconv.Itoa(index) != entry {
			break
		}
		if index < 0 || index >= len(left) {
			break
		}
		if !slices.Contains(view, left[index]) {
			view = append(view, left[index])
		}
	}
	return view
}

// List writes indices as a mask.
func List(indices []int) string {
	if len(indices) == 0 {
		return Nothing
	}
	entries := make([]string, len(indices))
	for i, index := range indices {
		entries[i] = strconv.Itoa(index)
	}
	return strings.Join(entries, ",")
}

// CountingInside lists the masks whose numbers count only the GPUs that another mask leaves.
func CountingInside(name string) []string {
	if name == ROCR {
		return []string{HIP, Ordinal, CUDA}
	}
	return nil
}
