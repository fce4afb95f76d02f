package test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// processes lists the live processes that were started on the machine.
func (m *machine) processes() []string {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	var found []string
	for _, file := range files {
		if env, _ := os.ReadFile(file); bytes.Contains(env, []byte("\x00MACHINE="+m.dir+"\x00")) {
			found = append(found, filepath.Dir(file))
		}
	}
	return found
}

// eventually waits for something that is sure to come, but not at once.
func eventually(t tester, what string, done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until ", what)
		}
	}
}

func (m *machine) expectNoProcess() {
	eventually(m.t, "no process is left", func() bool { return len(m.processes()) == 0 })
}

func TestAFaultCostsOnlyThatDriversDevices(t *testing.T) {
	t.Parallel()
	faults := map[string]string{
		"segfault": "crashed with SIGSEGV", "abort": "crashed with SIGABRT (aborted), saying: driver: giving up",
		"exit": "exited with status 0", "hang": "hung", "flood": "printed more than the limit",
		"forkcrash": "crashed with SIGSEGV", "forkhang": "hung", "fork": "", "print": "",
	}
	for fault, cause := range faults {
		for _, stage := range []string{"load", "init", "query"} {
			t.Run(fault+" at "+stage, func(t *testing.T) {
				t.Parallel()
				m := newMachine(t, "laptop", "nvidia", "cpu-drivers")
				if cause == "hung" {
					m = m.with("ACCEL_PROBE_TIMEOUT=3s")
				}
				// One driver of each API, which leaves the Arc with none.
				faulty := []string{"libigdrcl.so", "libze_intel_gpu.so.1", "libcuda.so.1"}
				for _, library := range faulty {
					m.configure(library, "fault "+fault+" "+stage)
				}
				m.apply("remove", "lib/libnvidia-opencl.so.1")
				if cause == "" {
					m.expect("1", "accel", "run", "arc-only", "printenv", "ZE_AFFINITY_MASK")
					m.expect("0", "accel", "run", "--count", "1", "nvidia", "printenv", "CUDA_VISIBLE_DEVICES")
				} else {
					m.expectMessage(125, []string{
						"behind a driver that failed",
						"intel.icd " + cause, "libze_intel_gpu.so.1 " + cause, "libcuda.so.1 " + cause,
					}, "accel", "run", "gpu", "true")
					if got := m.run("accel", "run", "pocl-cpu", see(t), "first"); got.stdout != "cpu-simulated\n" {
						t.Errorf("got %+v", got)
					}
				}
				m.expectNoProcess()
			})
		}
	}
}

func TestAnswerPastTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "cpu-drivers")
	m.configure("libintelocl.so", "fault billions never")
	m.configure("libintelocl_emu.so", "extensions 30000"+strings.Repeat("\ndevice name=More", 8))
	m.expectMessage(0, []string{"past the limit of 1024", "answered with more than the limit of 4 MiB"},
		"accel", "devices")
}

func TestSlowDriverIsNamedOnce(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "cpu-drivers").with("ACCEL_PROBE_TIMEOUT=5s")
	m.configure("libintelocl_emu.so", "fault hang init")
	got := m.run("accel", "run", "pocl-cpu", "true")
	namedOnce := len(got.waiting) == 1 && strings.Contains(got.waiting[0], "emu.icd")
	if got.status != 0 || got.stderr != "" || !namedOnce {
		t.Errorf("got %+v", got)
	}
}

func TestSignalDuringAProbeLeavesNoProcessAndNoLock(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		for _, stage := range []string{"load", "query"} {
			m := newMachine(t, "laptop").with("ACCEL_PROBE_TIMEOUT=10m")
			healthy := m.read("lib/libigdrcl.so.conf")
			m.configure("libigdrcl.so", "fault forkhang "+stage+"\nlog $MACHINE/loads")
			command := m.command(context.Background(), "accel", "run", "gpu", "touch", "started")
			m.check(command.Start())
			eventually(t, "the driver has forked", func() bool {
				return m.read("loads") != "" && len(m.processes()) >= 3
			})
			m.check(command.Process.Signal(signal))
			_ = command.Wait()
			if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != signal {
				t.Errorf("accel should die of %v, and ended with %v", signal, command.ProcessState)
			}
			m.expectNoProcess()
			m.write("lib/libigdrcl.so.conf", healthy)
			m.expect("opencl=1 level_zero=1 cuda= hip=", "accel", "run", "arc-only", see(t))
		}
	}
}
