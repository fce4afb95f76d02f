package each

import (
	"syscall"
	"time"

	"github.com/accel/accel/internal/process"
)

// timeoutGrace is how long a run that has timed out may take to end.
const timeoutGrace = 10 * time.Second

// endTree ends a process and all its descendants, which would otherwise keep the device from the next run. They get
// SIGTERM, and SIGKILL if they outlast the grace.
func endTree(root int) {
	stat, _ := process.StatOf(root)
	tree := stillRunning(map[int]time.Duration{root: stat.Started})
	send(tree, syscall.SIGTERM)
	send(tree, syscall.SIGCONT)
	for deadline := time.Now().Add(timeoutGrace); len(tree) > 0 && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
		tree = stillRunning(tree)
	}
	send(tree, syscall.SIGKILL)
}

// stillRunning takes processes with their start times, and returns those that have not ended, with their descendants.
func stillRunning(known map[int]time.Duration) map[int]time.Duration {
	running := map[int]time.Duration{}
	var found []int
	for pid, started := range known {
		if process.Runs(pid, started) {
			running[pid], found = started, append(found, pid)
		}
	}
	stats, children := map[int]process.Stat{}, map[int][]int{}
	for _, pid := range process.All() {
		if stat, exists := process.StatOf(pid); exists && !stat.Ended {
			stats[pid], children[stat.Parent] = stat, append(children[stat.Parent], pid)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, child := range children[found[i]] {
			if _, isKnown := running[child]; !isKnown {
				running[child], found = stats[child].Started, append(found, child)
			}
		}
	}
	return running
}

func send(tree map[int]time.Duration, signal syscall.Signal) {
	for pid := range tree {
		_ = syscall.Kill(pid, signal)
	}
}
