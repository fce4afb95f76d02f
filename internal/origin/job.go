package origin

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/machine"
)

// Job names the job. The name is the same for the ranks that one launcher has started on this node, and differs for
// any others. It is "" where that cannot be told.
func (o Origin) Job() string {
	active := activeLaunchers(o.original)
	if len(active) == 0 {
		return ""
	}
	var own string
	for name := range strings.FieldsSeq(active[0].job) {
		own += o.original.Get(name)
	}
	if active[0].rank == hydraRank { // it names no job, but starts a proxy for each
		own = hydraProxy()
	}
	if own == "" {
		return ""
	}
	return strings.Join([]string{o.location, strconv.Itoa(os.Getuid()), own}, " ")
}

// hydraProxy names the nearest ancestor that was not started with a rank, and is no subshell. It is "" if that one
// cannot be seen, as from inside a container.
func hydraProxy() string {
	read := func(pid int, name string) string { return machine.Root("/proc/").Text(strconv.Itoa(pid), name) }
	for pid := os.Getppid(); pid > 0; {
		_, after, _ := strings.Cut(read(pid, "status"), "\nPPid:")
		var parent int
		_, _ = fmt.Sscan(after, &parent)
		hasRank := environ.List(strings.Split(read(pid, "environ"), "\x00")).Has(hydraRank)
		if !hasRank && read(pid, "cmdline") != read(parent, "cmdline") {
			return "pid " + strconv.Itoa(pid)
		}
		pid = parent
	}
	return ""
}
