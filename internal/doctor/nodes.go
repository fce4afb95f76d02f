package doctor

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/quote"
)

func deniedNodes(f Facts) []Finding {
	var findings []Finding
	var paths [][]string
	for _, node := range f.nodes {
		if !errors.Is(node.Denied, syscall.EACCES) && !errors.Is(node.Denied, syscall.EPERM) {
			continue
		}
		finding := f.judgeDenial(node)
		if len(finding.costs) == 0 {
			continue
		}
		same := slices.IndexFunc(findings, func(other Finding) bool {
			return other.Evidence == finding.Evidence && other.Severity == finding.Severity && slices.Equal(other.costs, finding.costs)
		})
		if same < 0 {
			same, findings, paths = len(findings), append(findings, finding), append(paths, nil)
		} else {
			findings[same].Message += ", " + node.Path
		}
		paths[same] = append(paths[same], quote.Word(node.Path))
		if owner, known := f.owners[node.Path]; known && errors.Is(node.Denied, syscall.EACCES) {
			findings[same].Fix = f.admit(strings.Join(paths[same], " "), owner)
		}
	}
	return findings
}

// judgeDenial gives no costs to a node that nothing here is the worse for. It is an error where a GPU is lost by it.
func (f Facts) judgeDenial(node machine.Node) Finding {
	finding := Finding{Rule: "node-denied", Severity: Warning, Message: "this user cannot open " + node.Path}
	byCgroup := errors.Is(node.Denied, syscall.EPERM)
	for _, kind := range openers(node.Path) {
		lost := slices.DeleteFunc(f.cardsOf(kind), func(card machine.Card) bool {
			return !f.mayNeed(card, node.Path) || f.reachesByOwnDriver(card)
		})
		// Without the bus, as under WSL2, and for an NPU, no card says whether the node is of use.
		mayBeLost := !f.everReached(kind) && (len(f.cards) == 0 || kind == hardware.OtherDriver && f.installed(kind))
		if len(lost) > 0 || mayBeLost || stemOf(node.Path) == node.Path {
			finding.costs = append(finding.costs, kind)
		}
		if !byCgroup && slices.ContainsFunc(lost, func(card machine.Card) bool { return f.job == "" || !f.notGiven(card) }) {
			finding.Severity = Error
		}
	}
	if strings.HasPrefix(node.Path, "/dev/dri/") {
		finding.onlyIfNamed = hardware.Rusticl
	}
	owner, known := f.owners[node.Path]
	switch {
	case errors.Is(node.Denied, machine.Sealed{}):
		finding.Evidence, finding.Fix = node.Denied.Error(), "# to use this GPU too, choose it where the seal was set"
		finding.hintOnly = true
	case byCgroup:
		finding.Evidence, finding.Fix = "a cgroup denies it", "# ask the scheduler or the container engine for this GPU"
		finding.hintOnly = f.confined() && f.listsGPU()
	case !known:
		finding.Evidence = node.Denied.Error() + "; its directory cannot be entered"
		finding.Fix = "sudo chmod a+x " + quote.Word(filepath.Dir(node.Path))
	default:
		finding.Evidence = node.Denied.Error() + "; its group is " + cmp.Or(owner.group, owner.gid)
		if !owner.groupMayOpen {
			finding.Evidence += ", which may not open it either"
		}
	}
	return finding
}

// admit is the command that lets this user open some nodes, given as words for a shell.
func (f Facts) admit(path string, owner ownership) string {
	const unmapped, untilBoot = "65534", "  # until the next boot; a udev rule makes it last"
	switch {
	case owner.ownedByCaller:
		return "chmod u+rw " + path
	case f.container != "" && !owner.groupMayOpen:
		return "# on the host: sudo chmod g+rw " + path + "; then start the container with: --group-add " + owner.gid
	case f.container != "" && owner.gid == unmapped:
		return "# join its group on the host, and start the container with: --group-add keep-groups"
	case f.container != "": // by number, since the host's name for it may be another, or the image's for another number
		return "# start the container with: --group-add " + owner.gid
	case owner.gid == "0":
		return `sudo chgrp "$(id -g)" ` + path + " && sudo chmod g+rw " + path + untilBoot
	}
	var steps []string
	if !owner.groupMayOpen {
		steps = append(steps, "sudo chmod g+rw "+path)
	}
	if owner.group == "" {
		owner.group = "gpu" + owner.gid
		steps = append(steps, "sudo groupadd -g "+owner.gid+" "+owner.group)
	}
	switch {
	case !owner.joined:
		return strings.Join(append(steps, "sudo usermod -aG "+quote.Word(owner.group)+` "$USER"`), " && ") + "  # then log in again"
	case !owner.groupMayOpen:
		return steps[0] + untilBoot
	}
	return "# log in again: you are in that group, and this session began without it"
}

// denialThatCosts returns the finding about a node that a kind of driver needs and permissions deny it, or nil.
func (f Facts) denialThatCosts(kind hardware.DriverKind) *Finding {
	for _, finding := range deniedNodes(f) {
		if kind != hardware.OtherDriver && !finding.hintOnly && slices.Contains(finding.costs, kind) {
			return &finding
		}
	}
	return nil
}

func wslWithoutGPU(f Facts) []Finding {
	if f.wsl == "" || f.listsGPU() {
		return nil
	}
	const update = "wsl.exe --update  # then update the GPU's Windows driver, and run wsl.exe --shutdown"
	finding := Finding{Severity: Warning, Fix: update, costs: vendorsDrivers()}
	switch {
	case !f.hasNode("/dev/dxg"):
		finding.Rule, finding.Message, finding.Evidence = "wsl-without-dxg", "WSL2 shares no GPU with Linux", f.wsl+", and there is no /dev/dxg"
	case !f.wslLibraries:
		finding.Rule, finding.Message = "wsl-without-libraries", "WSL2's GPU libraries are missing"
		finding.Evidence = "/dev/dxg exists, and /usr/lib/wsl/lib/libdxcore.so does not"
	case len(deniedNodes(f)) > 0, slices.ContainsFunc(vendorsDrivers(), f.failed), slices.ContainsFunc(vendorsDrivers(), f.skipped):
		return nil
	default:
		finding.Rule, finding.Message = "wsl-without-driver", "WSL2 shares a GPU, and no driver lists it"
		finding.Evidence, finding.Fix = "/dev/dxg exists; an Intel GPU needs a driver inside Linux too", f.obtain(hardware.IntelGPU)
		return []Finding{finding}
	}
	if f.container != "" {
		finding.Fix = "# start the container with: --device /dev/dxg -v /usr/lib/wsl:/usr/lib/wsl"
	}
	return []Finding{finding}
}
