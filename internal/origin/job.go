package origin

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/machine"
)

// Job is the same for the ranks that one launcher has started on this node, and differs for any others. It is "" without a rank.
func (o Origin) Job() string {
	launchers := o.launchers()
	if len(launchers) == 0 {
		return ""
	}
	var own string
	for name := range strings.FieldsSeq(launchers[0].jobs) {
		own += o.original.Get(name)
	}
	if own == "" { // as under MPICH, which names no job
		own = "pid " + strconv.Itoa(launcherProcess(launchers[0].name))
	}
	return strings.Join([]string{o.location, strconv.Itoa(os.Getuid()), own}, " ")
}

// launcherProcess is the nearest ancestor that was not started with the rank's variable, and is no subshell.
func launcherProcess(rankVariable string) int {
	read := func(pid int, name string) string { return machine.Root("/proc/").Text(strconv.Itoa(pid), name) }
	for pid := os.Getppid(); ; {
		_, after, _ := strings.Cut(read(pid, "status"), "\nPPid:")
		var parent int
		_, _ = fmt.Sscan(after, &parent)
		ranked := environ.List(strings.Split(read(pid, "environ"), "\x00")).Has(rankVariable)
		if parent <= 1 || !ranked && read(pid, "cmdline") != read(parent, "cmdline") {
			return pid
		}
		pid = parent
	}
}
