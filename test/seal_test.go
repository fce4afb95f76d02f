package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// sealable turns the machine's nodes into real devices, and lets anyone in. Landlock's least intrusive rule applies
// only to real devices.
func sealable(t testing.TB, parts ...string) *machine {
	needRoot(t)
	m := newMachine(t, parts...)
	nodes, _ := filepath.Glob(m.path("dev/*"))
	more, _ := filepath.Glob(m.path("dev/dri/*"))
	for _, node := range append(nodes, more...) {
		if filepath.Base(node) != "dri" {
			m.check(os.Remove(node))
			m.check(unix.Mknod(node, unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3))))
		}
	}
	m.letAnyoneIn()
	return m
}

func TestSealRestrictsAProgramThatIgnoresItsMask(t *testing.T) {
	t.Parallel()
	for name, as := range map[string][]string{
		"root":   {"env"},
		"nobody": {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := sealable(t, "nvidia", "laptop", "cpu-drivers")
			run := func(words string) []string { return slices.Concat(as, strings.Fields(words), []string{see(t)}) }
			const unruly = " env -u CUDA_VISIBLE_DEVICES -u ZE_AFFINITY_MASK -u ZE_ENABLE_ALT_DRIVERS"
			m.expect("opencl=13 level_zero= cuda=13 hip=", run("accel run --seal nvidia:2"+unruly)...)
			m.expect("opencl=12,14 level_zero= cuda=12,14 hip=", run("accel run --seal nvidia:1,3")...)
			m.expect("opencl=1 level_zero=1 cuda= hip=", run("accel run --seal arc-only"+unruly)...)
			m.expect("opencl=31 level_zero= cuda= hip=", run("accel run --seal cpu"+unruly)...)
			m.expectLines([]string{"opencl=13 level_zero= cuda=13 hip=", "opencl=14 level_zero= cuda=14 hip="},
				run("accel each --seal nvidia:2,3"+unruly)...)
		})
	}
}

func TestAccelInsideASealSeesTheTruth(t *testing.T) {
	t.Parallel()
	m := sealable(t, "nvidia", "amd")
	m.expect("", "accel", "run", "nvidia", "true") // so that there is a cache to mislead it
	job := m.with("CUDA_VISIBLE_DEVICES=1,0", "SLURM_JOB_ID=1", "SLURM_JOB_GPUS=0,1")
	job.expect("opencl=13,14 level_zero= cuda=13,14 hip=", "accel", "run", "--seal", "nvidia", see(t))
	job.expect("opencl=14 level_zero= cuda=14 hip=",
		"accel", "run", "--seal", "nvidia", "accel", "run", "nvidia:1", see(t))
	m.with("EGL_DEVICE_ID=2").expectMessage(1, nil,
		"accel", "run", "--seal", "nvidia:2", "accel", "run", "nvidia", "printenv", "EGL_DEVICE_ID")
	got := m.run("accel", "run", "--seal", "nvidia:2", "accel", "doctor")
	if got.status != 0 || strings.Contains(got.stdout, "cgroup") {
		t.Errorf("got %+v", got)
	}
	bare := append([]string{"accel", "run", "--seal", "nvidia:3", "env", "-i"}, m.environment()...)
	m.expectMessage(125, []string{"no device matches"},
		append(bare, "accel", "run", "gpu", "--match", "pci=17:00.0,63:00.0", "true")...)
}

func TestNodesAreTriedOnlyWhereASealIsPossible(t *testing.T) {
	t.Parallel()
	need(t, "strace")
	m := sealable(t, "nvidia")
	for flag, want := range map[string]bool{"--inh-caps=-all": false, "--no-new-privs": true} {
		m.expect("", "accel", "run", "nvidia", "true")
		m.expect("", "strace", "-f", "-o", m.path("trace"), "-e", "trace=openat",
			"setpriv", flag, "accel", "run", "nvidia", "true")
		if strings.Contains(m.read("trace"), "dev/nvidia0") != want {
			t.Errorf("under %s:\n%s", flag, m.read("trace"))
		}
	}
}

func TestWhatCannotBeSealedIsRefused(t *testing.T) {
	t.Parallel()
	need(t, "strace")
	for _, c := range []struct{ parts, request, cause string }{
		{"amd", "amd:0", "through /dev/kfd"},
		{"max", "gpu:0", "the whole card has one node"},
		{"nvidia mig", "nvidia:0", "the whole card has one node"},
		{"laptop wsl", "arc-only", "WSL2 has one node"},
	} {
		m := sealable(t, strings.Fields(c.parts)...)
		m.expectMessage(125, []string{"cannot seal", c.cause}, "accel", "run", "--seal", c.request, "true")
	}
	m := sealable(t, "max", "amd")
	m.expect("opencl=24,23,21,22 level_zero= cuda= hip=24,23,21,22", "accel", "run", "--seal", "amd:3,2,1,0", see(t))
	m.expect("opencl=500,501 level_zero=500,501 cuda= hip=", "accel", "run", "--seal", "intel-gpu:2,3", see(t))
	m.with("ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE", "ZE_AFFINITY_MASK=0.1").
		expectMessage(125, []string{"one node"}, "accel", "run", "--seal", "intel-gpu", "true")
	m.expectMessage(125, []string{"no variable can carry it"}, "accel", "env", "--seal", "cpu")
	const noLandlock = "inject=landlock_create_ruleset:error=ENOSYS"
	without := []string{"strace", "-f", "-o", "/dev/null", "-e", noLandlock, accel(t)}
	m.expectMessage(125, []string{"this kernel has no Landlock"}, append(without, "run", "--seal", "cpu", "true")...)
	if got := m.run(append(without, "doctor")...); !strings.Contains(got.stdout, "--seal is not available") {
		t.Errorf("got %+v", got)
	}
}

func TestSealMeetsStrictGraphicsAndIsReported(t *testing.T) {
	t.Parallel()
	m := sealable(t, "nvidia", "nvidia-graphics", "radeon")
	m.expectMessage(125, []string{"Vulkan still shows", "--seal"},
		"accel", "run", "--graphics", "strict", "nvidia:1,3", "true")
	m.expect("vulkan=12,14 egl=12,14", "accel", "run", "--seal", "--graphics", "strict", "nvidia:1,3",
		"env", "-u", "VK_DRIVER_FILES", "-u", "VK_ICD_FILENAMES", seeGraphics(t))
	m.expectMessage(0, nil, "accel", "check", "--seal", "--graphics", "strict", "nvidia:1,3")
	got := m.run("accel", "explain", "--seal", "nvidia:1,3")
	if !strings.Contains(got.stdout, "/dev/dri/renderD130 /dev/nvidia2 /dev/nvidia3\n") {
		t.Errorf("got %+v", got)
	}
	m.write("sys/bus/pci/devices/0000:09:00.0/boot_vga", "1")
	m.with("DISPLAY=:9").
		expectMessage(0, []string{"denies the GPU that draws"}, "accel", "run", "--seal", "nvidia", "true")
}

func TestSealDisturbsNothingElse(t *testing.T) {
	t.Parallel()
	need(t, "script")
	const work = `mkdir -p a b; echo x >a/f; ln -f a/f b/g; mv a/f b/h; cat <(cat b/g) /dev/null >/dev/stdout; ` +
		`script -qec 'stty size' /dev/null >/dev/null; $0`
	const want = "x\nopencl=11 level_zero= cuda=11 hip="
	sealable(t, "nvidia").expect(want, "accel", "run", "--seal", "gpu:0", "bash", "-ec", work, see(t))
	// With files for nodes, the rule is that of a kernel before 6.10.
	newMachine(t, "nvidia").expect(want, "accel", "run", "--seal", "gpu:0", "bash", "-ec", work, see(t))
}

// The machine's directory stands for "/" here, since it is on the way to the denied nodes.
func TestSealAllowsARenameOutOfANewDirectory(t *testing.T) {
	t.Parallel()
	// ln fails where rename(2) would, while mv falls back on copying.
	const work = `mkdir "$MACHINE/new"; echo x >"$MACHINE/new/f"; ln "$MACHINE/new/f" "$HOME/g"; cat "$HOME/g"`
	sealable(t, "nvidia").expect("x", "accel", "run", "--seal", "gpu:0", "sh", "-ec", work)
}

func TestSealKeepsANodeThatIsLinkedFromElsewhere(t *testing.T) {
	t.Parallel()
	m := sealable(t, "nvidia")
	m.check(os.Rename(m.path("dev/nvidia2"), m.path("tmp/nvidia2")))
	m.check(os.Symlink("../tmp/nvidia2", m.path("dev/nvidia2")))
	unruly := []string{"env", "-u", "CUDA_VISIBLE_DEVICES", see(t)}
	m.expect("opencl=11 level_zero= cuda=11 hip=", append(strings.Fields("accel run --seal gpu:0"), unruly...)...)
	m.expect("opencl=12 level_zero= cuda=12 hip=", append(strings.Fields("accel run --seal gpu:1"), unruly...)...)
}

func TestSealedRanksExchangeMessages(t *testing.T) {
	t.Parallel()
	need(t, "cc", "mpirun.openmpi", "mpiexec.mpich")
	m := sealable(t, "nvidia")
	compile := func(name string, flags ...string) string {
		return build(t, "mpi/"+name, nil, append([]string{"cc", "-o", "OUT", "programs/mpi_send.c"}, flags...)...)
	}
	mpich := compile("mpich", "-l:libmpich.so.12")
	for launcher, program := range map[string]string{
		"mpirun.openmpi --allow-run-as-root --oversubscribe": compile("openmpi", "-DOPEN_MPI", "-l:libmpi.so.40"),
		"mpiexec.mpich": mpich,
	} {
		for _, how := range []string{"--per-rank gpu", "gpu:0", "gpu:0 accel run gpu"} {
			m.expect("received", append(strings.Fields(launcher+" -n 2 accel run --seal "+how), program)...)
		}
	}
	logged := m.with("UCX_LOG_LEVEL=info").
		run(append(strings.Fields("mpiexec.mpich -n 2 accel run --seal --per-rank gpu"), mpich)...)
	if !strings.Contains(logged.stdout, "tag(") || strings.Contains(logged.stdout, "tcp/") {
		t.Errorf("UCX should choose shared memory alone: %+v", logged)
	}
}

func TestSealLeavesMPIAloneWhereItCan(t *testing.T) {
	t.Parallel()
	m := sealable(t, "nvidia")
	ranks := m.with("MPI_LOCALRANKID=0", "MPI_LOCALNRANKS=2")
	show := func(request string) []string {
		return append(strings.Fields("accel run "+request), "sh", "-c", "echo ${UCX_TLS-unset}")
	}
	ranks.expect("^cma", show("--seal gpu:0")...)
	ranks.with("UCX_TLS=tcp").expect("tcp", show("--seal gpu:0")...)
	ranks.expect("unset", show("gpu:0")...)
	ranks.expect("unset", show("--seal gpu")...)                                   // nothing is denied
	m.expect("unset", show("--seal gpu:0 env MPI_LOCALRANKID=0 accel run gpu")...) // the ranks share one seal
}
