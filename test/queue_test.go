package test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// asUser is the words that run a command as one of a few users other than root.
func asUser(number int) []string {
	id := strconv.Itoa(61000 + number)
	return []string{"setpriv", "--reuid=" + id, "--regid=" + id, "--clear-groups"}
}

// sharedMachine has four cards that any user may open.
func sharedMachine(t *testing.T) *machine {
	needRoot(t)
	m := newMachine(t, "nvidia")
	m.letAnyoneIn()
	return m.with("HOME=/proc/nowhere")
}

func (m *machine) expectQueue(jobs ...*job) {
	var want, got []int
	for _, j := range jobs {
		want = append(want, j.command.Process.Pid)
	}
	_, waiters := m.claimsShown()
	for _, waiter := range waiters {
		got = append(got, waiter.PID)
	}
	if !slices.Equal(got, want) {
		m.t.Fatal(fmt.Sprintf("the queue has %v, not %v", got, want))
	}
}

func TestNextTurnGoesToTheUserWithFewestDevices(t *testing.T) {
	t.Parallel()
	m := sharedMachine(t)
	ana, bo, cy := asUser(1), asUser(2), asUser(3)
	var sweep []*job
	for _, serial := range []string{"11", "12", "13"} {
		sweep = append(sweep, m.startJob(t, "--wait gpu", ana...).gets(serial))
	}
	m.startJob(t, "--wait gpu", bo...).gets("14")
	anas, anasOther := m.startJob(t, "--wait gpu", ana...).waits(), m.startJob(t, "--wait nvidia:0", ana...).waits()
	bos := m.startJob(t, "--wait gpu", bo...).waits()
	cys := m.startJob(t, "--wait gpu", cy...).waits()
	m.expectQueue(cys, bos, anas, anasOther)
	sweep[2].kill()
	cys.gets("13")
	cys.kill()
	bos.gets("13")
	sweep[0].kill()
	anas.gets("11")
	m.expectQueue(anasOther)
}

func TestSingleJobDoesNotWaitForAWholeSweepOnOneCard(t *testing.T) {
	t.Parallel()
	m := sharedMachine(t)
	running := m.startJob(t, "--wait gpu:0", asUser(1)...).gets("11")
	var sweep []*job
	for range 3 {
		sweep = append(sweep, m.startJob(t, "--wait gpu:0", asUser(1)...).waits())
	}
	single := m.startJob(t, "--wait gpu:0", asUser(2)...).waits()
	for _, next := range []*job{sweep[0], single, sweep[1], sweep[2]} {
		running.kill()
		running = next.gets("11")
	}
}

func TestCardsThatComeFreeTogetherGoToTheOldest(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia")
	m.startJob(t, "--claim gpu:3").gets("14")
	large := m.startJob(t, "--claim gpu:0-2").gets("11,12,13")
	var sweep []*job
	for range 3 {
		sweep = append(sweep, m.startJob(t, "--wait gpu").waits())
	}
	later := m.startJob(t, "--wait --count 1 gpu:0-2").waits()
	large.kill()
	for i, serial := range []string{"11", "12", "13"} {
		sweep[i].gets(serial)
	}
	m.expectQueue(later)
}

func TestBlockedWaiterKeepsNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ request, trouble, cure string }{
		"a stranger":         {"gpu:0,1", "compute=1:500", "compute=-"},
		"a desktop's memory": {"--min-free 79GiB gpu:0,1", "used=2000", "used=0"},
		"a faulty card":      {"gpu:0,1", "recovery=1", "recovery=0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, "nvidia")
			m.setCard(11, c.trouble)
			blocked := m.startJob(t, "--wait "+c.request).waits()
			m.expectFree("gpu:1")
			meanwhile := m.startJob(t, "--wait gpu:1").gets("12")
			m.expectQueue(blocked)
			m.setCard(11, c.cure)
			meanwhile.kill()
			blocked.gets("11,12")
		})
	}
}

func TestJobThatIsLargeInMemoryLetsOthersInOnlyOnce(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia")
	const small = "--wait --gpu-memory 30GiB gpu:0"
	found := m.startJob(t, small).gets("11")
	large := m.startJob(t, "--wait --gpu-memory 70GiB gpu:0").waits()
	meanwhile := m.startJob(t, small).gets("11")
	found.kill()
	late := m.startJob(t, small).waits()
	meanwhile.kill()
	large.gets("11")
	m.expectQueue(late)
	large.kill()
	late.gets("11")
}

func TestStoppedWaitersArePassedOver(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia")
	holder := m.startJob(t, "--claim gpu:0").gets("11")
	var line []*job
	for range 3 {
		line = append(line, m.startJob(t, "--wait gpu:0").waits())
	}
	m.check(line[0].command.Process.Signal(syscall.SIGSTOP))
	m.check(line[1].command.Process.Signal(syscall.SIGSTOP))
	holder.kill()
	line[2].gets("11")
	m.check(line[1].command.Process.Signal(syscall.SIGCONT))
	line[2].kill()
	line[1].gets("11")
}

func TestWhatIsSureToFailDoesNotQueue(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia")
	m.startJob(t, "--claim gpu:0").gets("11")
	m.write("home/data", "")
	for name, line := range map[string]string{
		"moved": "/old/venv/bin/python", "crlf": "/bin/sh\r", "slip": "/usr/bin/env pyhton3",
		"sound": " /usr/bin/env -S sh -e",
	} {
		m.write("home/"+name, "#!"+line+"\n")
		m.check(os.Chmod(m.path("home/"+name), 0o755))
	}
	for _, command := range []string{"./sound", "flock data -c true", "strace --signal none true"} {
		words := strings.Fields("accel run --wait-timeout 1ms gpu:0 " + command)
		m.expectMessage(125, []string{"is free within"}, words...)
	}
	for rest, want := range map[string]struct {
		status  int
		message string
	}{
		"gpu:0 pyhton3":                 {127, "pyhton3"},
		"gpu:0 ./absent":                {127, "./absent"},
		"gpu:0 nice pyhton3":            {127, "pyhton3"},
		"gpu:0 ./moved":                 {127, "/old/venv/bin/python"},
		"gpu:0 ./crlf":                  {127, `"/bin/sh\r"`},
		"gpu:0 ./slip":                  {127, "pyhton3"},
		"gpu:0 ./data":                  {126, "permission denied"},
		"gpu:0 /tmp":                    {126, "permission denied"},
		"--count 5 gpu true":            {125, "needs 5 devices"},
		"--gpu-memory 81GiB gpu:0 true": {125, "81GiB"},
		"--min-free 81GiB gpu:0 true":   {125, "81GiB"},
	} {
		words := strings.Fields("accel run --wait-timeout 1m " + rest)
		got := m.expectMessage(want.status, []string{want.message}, words...)
		if strings.Contains(strings.Join(got.waiting, ""), "accel status") {
			t.Errorf("%s has queued: %+v", rest, got)
		}
	}
}

func TestWaitTimeoutBoundsAHungReading(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia").with("ACCEL_PROBE_TIMEOUT=1h")
	m.expect("", "accel", "run", "gpu", "true")
	m.configure("libnvidia-ml.so.1", "fault hang nvml")
	m.expectMessage(125, []string{"within 100ms", "did not say in time"},
		"accel", "run", "--wait-timeout", "100ms", "gpu,cpu", "true")
	m.expectNoProcess()
}

func TestWaitShowsOneLiveLineOnATerminal(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "nvidia")
	holder := m.startJob(t, "--claim gpu:1").gets("12")
	inFront := m.startJob(t, "--wait gpu:1").waits()
	term := openTerminal(t, m, "accel run --wait gpu:1 sh -c 'echo started; exec cat'")
	term.await(`\Aaccel: number 2 in the queue, for [1-9]\d*s: 1 device of "gpu:1"; .*\n\s*\z`)
	holder.kill()
	term.await(`\Aaccel: number 1 in the queue, .*\n\s*\z`)
	inFront.gets("12").kill()
	term.await(`\Aaccel: got gpu:1 \(NVIDIA H100\) after waiting \w+\nstarted\n\s*\z`)

	once := regexp.MustCompile(`accel: waiting for 1 device of "gpu:1": .*\naccel: got gpu:1 .* after waiting \w+\n$`)
	if said, _ := os.ReadFile(inFront.err); !once.Match(said) {
		t.Errorf("without a terminal it said %q", said)
	}
}
