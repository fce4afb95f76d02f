package detect

import "github.com/accel/accel/internal/hardware"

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

// Measure gives Read's answer as a list.
func Measure(options Options, devices []hardware.Device) []Use {
	readings := Read(options, devices)
	var uses []Use
	for _, device := range devices {
		reading := readings[device.ID]
		use := Use{
			Unknown: reading.Failure + reading.Limit, Failed: reading.Failure != "", Utilization: -1,
			Used: reading.Used, Free: reading.Free, Total: reading.Total, Processes: map[int]uint64{},
		}
		if reading.Utilization != nil {
			use.Utilization = *reading.Utilization
		}
		for _, process := range reading.Processes {
			use.Processes[process.PID] += process.Memory
			use.Computing++
		}
		uses = append(uses, use)
	}
	return uses
}
