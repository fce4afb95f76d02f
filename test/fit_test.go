package test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestClaimsPassOverCardsThatCanRunNothing(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia")
	m.expectStates("free free free free")
	m.setCard(11, "recovery=1")
	m.setCard(12, "query=999")
	m.setCard(13, "remap_pending=1")
	m.expectStates("faulty unknown free free")
	m.startJob(t, "--claim gpu").gets("14")
	m.startJob(t, "--claim gpu").gets("13")
	for _, flag := range []string{"--claim", "--slots=2", "--gpu-memory=1GiB", "--min-free=1GiB"} {
		m.expectMessage(125, []string{"needs a reset", "unknown state"}, "accel", "run", flag, "--claim", "gpu", "true")
	}
	waiter := m.startJob(t, "--wait gpu").waits()
	m.setCard(11, "recovery=0")
	waiter.gets("11")
}

func TestWhichProcessesMakeACardBusy(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia")
	own := os.Getpid()
	m.setCard(11, fmt.Sprintf("used=2048;graphics=%d:2048", own))
	m.setCard(12, fmt.Sprintf("used=50;compute=%d:50", own))
	m.setCard(13, fmt.Sprintf("used=300;graphics=%d:300", own))
	m.setCard(14, "mode=3")
	m.expectStates("busy busy free free")
	m.says([]string{fmt.Sprintf("2 GiB in use by pid %d", own)}, "accel", "status")
	m.expectMessage(125, []string{"--min-free"}, "accel", "run", "--claim", "gpu:0", "true")
	m.startJob(t, "--slots 3 gpu:3").gets("14")
	m.expectMessage(125, []string{"exclusive mode"}, "accel", "run", "--slots", "3", "gpu:3", "true")
}

func TestBookingsShareACardForAsLongAsTheyFit(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia")
	book := func(size string) string { return "--gpu-memory " + size + " gpu:0,1" }
	first := m.startJob(t, book("50GiB")).gets("11")
	second := m.startJob(t, book("20GiB")).gets("12")
	m.startJob(t, book("20GiB")).gets("12") // the emptier
	m.expectStates("shared shared free free")
	m.says([]string{"[++++++....] 0 of 80 GiB", "50 GiB booked for"}, "accel", "status")
	m.expectMessage(125, []string{"unbooked"}, "accel", "run", "--gpu-memory", "45GiB", "gpu:0,1", "true")
	m.expectMessage(125, []string{"even when idle"}, "accel", "run", "--wait", "--gpu-memory", "81GiB", "gpu", "true")

	// A job counts for the greater of its booking and its use, and other use counts too.
	m.setCard(11, fmt.Sprintf("used=51200;compute=%d:40960,%d:10240", first.command.Process.Pid, os.Getpid()))
	m.setCard(12, fmt.Sprintf("used=51200;compute=%d:51200", second.command.Process.Pid))
	m.says([]string{"[######++..] 50 GiB of 80 GiB", "NO CLAIM", "OVER its booking with 50 GiB"}, "accel", "status")
	m.expect("", "accel", "run", "--gpu-memory", "19GiB", "gpu:0", "true")
	waiter := m.startJob(t, "--wait "+book("25GiB")).waits()
	m.setCard(12, "used=0;compute=-")
	waiter.gets("12")
}

func TestSlotsNeedTheirPartOfTheMemory(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia")
	m.startJob(t, "--slots 4 --min-free 55GiB gpu:0").gets("11")
	m.expectMessage(125, []string{"less than 55 GiB"}, "accel", "run", "--slots=4", "--min-free=55GiB", "gpu:0", "true")
	greedy := m.startJob(t, "--slots 3 gpu:1").gets("12")
	m.setCard(12, fmt.Sprintf("used=61440;pid=%d", greedy.command.Process.Pid))
	m.expectMessage(125, []string{"free, less than 26"}, "accel", "run", "--slots", "3", "gpu:1", "true")
}

func TestClaimWaitsForTheBestKindOfDevice(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "laptop")
	onDiscrete := m.startJob(t, "--claim gpu").gets("1")
	m.expectMessage(125, []string{"is claimed by"}, "accel", "run", "--claim", "gpu", "true")
	waiter := m.startJob(t, "--wait gpu").waits()
	m.startJob(t, "--claim igpu").gets("2")
	onDiscrete.kill()
	waiter.gets("1")

	mixed := newMachine(t, "nvidia", "amd")
	mixed.startJob(t, "--claim nvidia:1-3").gets("12,13,14")
	got := mixed.says(nil, "accel", "run", "--claim", "--count", "2", "gpu", see(t))
	if !strings.Contains(got.stdout, "cuda= ") {
		t.Errorf("got two vendors: %+v", got)
	}
}

func TestRunWithoutAClaimKeepsOutOfTheWay(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia")
	m.startJob(t, "--claim gpu").gets("11")
	m.expect("opencl=12 level_zero= cuda=12 hip=", "accel", "run", "--count", "1", "gpu", see(t))
	got := m.expectMessage(0, []string{"is claimed by pid"}, "accel", "run", "gpu:0", see(t))
	if len(lines(got.stderr)) != 1 || !strings.Contains(got.stdout, "cuda=11 ") {
		t.Errorf("got %+v", got)
	}
	m.with("LOCAL_RANK=0", "LOCAL_WORLD_SIZE=2").says([]string{"cuda=11 "}, "accel", "run", "--per-rank", "gpu", see(t))
	m.with("CUDA_VISIBLE_DEVICES=1").says([]string{"CUDA_VISIBLE_DEVICES=1 hides", "0000:17:00.0"}, "accel", "status")
}
