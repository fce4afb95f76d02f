package test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestAnNPUIsClaimedAndSealed(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "intel-npu", "amd-npu", "unsupported")
	m.startJob(t, "--claim npu:1")
	eventually(t, "the NPU is claimed", func() bool { return m.states() == "free claimed" })
	m.expectMessage(125, []string{"is claimed by"}, "accel", "run", "--claim", "npu:1", "true")

	const readable = `cd "$MACHINE/dev"; for n in $(find * -type f | sort); do (: <$n) 2>/dev/null && echo $n; done; :`
	others := []string{"davinci_manager", "vfio/4", "vfio/vfio"}
	m.expectLines(others, "accel", "run", "--seal", "cpu", "sh", "-c", readable)
	m.expectLines(append(others, "accel/accel1"), "accel", "run", "--seal", "npu:1", "sh", "-c", readable)
	m.expectLines(lines(m.run("sh", "-c", readable).stdout), "accel", "run", "--seal", "all", "sh", "-c", readable)
	m.expectMessage(125, []string{"no device matches"},
		"accel", "run", "--seal", "npu:1", "accel", "run", "--match", "vendor=intel", "npu", "true")
}

func TestAGaudiIsNeverOpened(t *testing.T) {
	t.Parallel()
	need(t, "strace", "setpriv")
	m := newMachine(t, "unsupported")
	m.apply("node", "dev/accel/accel9")                     // sysfs does not say whose this is
	m.apply("driver", "level_zero", "libze_intel_npu.so.1") // the real one opens every node in that directory
	const commands = "accel run cpu true; accel run --seal cpu accel run all true; accel doctor; accel status; " +
		"accel check all"
	m.expectMessage(0, nil, "strace", "-f", "-o", m.path("trace"), "-e", "trace=open,openat",
		"setpriv", "--no-new-privs", "sh", "-ec", commands)
	opened := regexp.MustCompile(`dev/(accel/|accel0|neuron0|davinci0|tenstorrent/|vfio/)|libze_intel_npu.*conf`)
	for _, line := range lines(m.read("trace")) {
		if opened.MatchString(line) && !strings.Contains(line, "O_PATH") {
			t.Error(line)
		}
	}
}

func TestDoctorExplainsADeniedNPU(t *testing.T) {
	t.Parallel()
	needRoot(t)
	m := newMachine(t, "amd-npu")
	m.letAnyoneIn()
	m.check(os.Chmod(m.path("dev/accel/accel1"), 0o660))
	got := m.run("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "accel", "doctor")
	if got.status != 0 || !strings.Contains(got.stdout, "cannot open /dev/accel/accel1, the node of the AMD NPU") {
		t.Errorf("got %+v", got)
	}
}

func TestOpenVINOSeesOnlyTheChosenGPUs(t *testing.T) {
	t.Parallel()
	need(t, "cc")
	lib := installed(t, "openvino/lib")
	list := build(t, "openvino/list", nil, "cc", "-o", "OUT", "programs/openvino_devices.c",
		"-L"+lib, "-Wl,-rpath,"+lib, "-l:libopenvino_c.so.2640")
	m := intelSimulation(newMachine(t), "ProductFamilyOverride=dg2", "ForceDeviceId=0x5693",
		"CreateMultipleRootDevices=3")
	for profile, want := range map[string]string{"gpu": "GPU.0 GPU.1 GPU.2", "gpu:1": "GPU", "cpu": ""} {
		m.expect(want, "accel", "run", profile, list)
	}
}
