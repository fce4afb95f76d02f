package test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var longQueue = flag.Int("waiters", 200, "the length of the long queue in BenchmarkSharing; the targets are for 1000")

// BenchmarkSharing is on simulated cards: go test ./test -run '^$' -bench Sharing -waiters 1000
func BenchmarkSharing(b *testing.B) {
	ran, overlaps := cardsInSysfs(b, 8).crowd(32, 500, accel(b))
	report("jobs that met another on their device", float64(overlaps), "", "0",
		fmt.Sprintf("of %d from 32 shells, a fifth killed, and a seventh of the keepers", ran))
	if overlaps > 0 || ran != 500 {
		b.Error("claims did not hold")
	}
	measureKeeper(b)
	measureJoining(b, 80).end()

	q := measureJoining(b, 8)
	report(fmt.Sprintf("%d idle waiters, of one core", len(q.waiters)), idleLoad(q.pids()...), "%", "under 10", "")
	q.reportHandOver("waiters", "under 100")
	newQueue(b, 8).grow(10).reportHandOver("waiters", "under 25")

	q = newQueue(b, 8)
	for i := range *longQueue / 10 {
		q.waiters = append(q.waiters, q.join("--min-free", strconv.Itoa(1+i)+"MiB"))
	}
	load := idleLoad(q.pids()...)
	report(fmt.Sprintf("%d different idle requests, of one core", len(q.waiters)), load, "%", "none", "")
	q.reportHandOver("different requests", "none")
	b.ReportMetric(0, "ns/op")
}

// cardsInSysfs has AMD cards, whose use is read from a few files, so that the queue's own cost shows.
func cardsInSysfs(b *testing.B, count int) *machine {
	m := newMachine(b)
	m.apply("node", "dev/kfd")
	for i := 1; i <= count; i++ {
		address := fmt.Sprintf("0000:%02x:00.0", i)
		m.apply("card", address, "0x1002", "0x740f", "amdgpu")
		m.apply("kfd", strconv.Itoa(i<<8), "0x740f", strconv.Itoa(i))
		m.write("sys/bus/pci/devices/"+address+"/mem_info_vram_total", strconv.Itoa(64<<30))
		m.write("sys/bus/pci/devices/"+address+"/mem_info_vram_used", "0")
	}
	return m
}

// fullQueue is a machine on which each card has a job, and more jobs wait.
type fullQueue struct {
	*machine
	holders, waiters []*exec.Cmd
}

func newQueue(b *testing.B, cards int) *fullQueue {
	q := &fullQueue{machine: cardsInSysfs(b, cards)}
	b.Cleanup(q.end)
	for range cards {
		holder := q.start("running", "--claim", "gpu", "sh", "-c", "echo running >&2; exec sleep 1h")
		q.holders = append(q.holders, holder)
	}
	return q
}

// start returns once `accel run` has said something.
func (q *fullQueue) start(awaited string, args ...string) *exec.Cmd {
	command := q.command(context.Background(), append([]string{"accel", "run"}, args...)...)
	said, err := command.StderrPipe()
	q.check(err)
	q.check(command.Start())
	for lines := bufio.NewScanner(said); lines.Scan(); {
		if strings.Contains(lines.Text(), awaited) {
			return command
		}
	}
	q.t.Fatal(command, " has ended")
	return nil
}

// join starts a waiter, whose program notes when it starts and ends.
func (q *fullQueue) join(flags ...string) *exec.Cmd {
	const timed = `echo $EPOCHREALTIME >>times; sleep 0.2; echo $EPOCHREALTIME >>times`
	return q.start("accel status", append(flags, "--wait", "gpu", "bash", "-c", timed)...)
}

func (q *fullQueue) grow(length int) *fullQueue {
	for len(q.waiters) < length {
		q.waiters = append(q.waiters, q.join())
	}
	return q
}

func (q *fullQueue) pids() (pids []int) {
	for _, waiter := range q.waiters {
		pids = append(pids, waiter.Process.Pid)
	}
	return pids
}

func (q *fullQueue) end() {
	for _, command := range slices.Backward(slices.Concat(q.holders, q.waiters)) {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	q.holders, q.waiters = nil, nil
}

// costOfJoining is the median CPU time, in milliseconds, that one more waiter takes until it sleeps.
func (q *fullQueue) costOfJoining() float64 {
	var costs []float64
	for range 21 {
		waiter := q.join()
		time.Sleep(20 * time.Millisecond)
		costs = append(costs, 1000*runningTime(waiter.Process.Pid).Seconds())
		q.check(waiter.Process.Kill())
		_ = waiter.Wait()
	}
	return median(costs)
}

func measureJoining(b *testing.B, cards int) *fullQueue {
	q := newQueue(b, cards)
	short := q.grow(10).costOfJoining()
	long := q.grow(*longQueue).costOfJoining()
	name := fmt.Sprintf("CPU to join %d waiters against 10, on %d cards", *longQueue, cards)
	reportRatio(name, "at most 3", long, short)
	return q
}

// reportHandOver frees one card, lets ten jobs follow each other on it, and ends the queue.
func (q *fullQueue) reportHandOver(what, target string) {
	defer q.end()
	const jobs = 10
	q.check(q.holders[0].Process.Kill())
	eventually(q.t, "ten jobs have run", func() bool { return len(lines(q.read("home/times"))) >= 2*jobs })
	times := lines(q.read("home/times"))
	var gaps []float64
	for i := 2; i < 2*jobs; i += 2 {
		end, _ := strconv.ParseFloat(times[i-1], 64)
		start, _ := strconv.ParseFloat(times[i], 64)
		gaps = append(gaps, 1000*(start-end))
	}
	report(fmt.Sprintf("from a job's end to the next, with %d %s", len(q.waiters), what), median(gaps), " ms", target,
		fmt.Sprintf("%.1f to %.1f ms", slices.Min(gaps), slices.Max(gaps)))
}

func measureKeeper(b *testing.B) {
	q := newQueue(b, 1)
	defer q.end()
	keeper := keeperOf(q.holders[0].Process.Pid)
	report("a keeper, of one core", idleLoad(keeper), "%", "0", "")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", keeper))
	q.check(err)
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	q.check(err)
	report("a keeper's own memory", kibibytes*1024/1e6, " MB", "under 4", "")
}

// idleLoad is the percentage of one core that some processes take. The far end of a long queue wakes once a minute.
func idleLoad(pids ...int) float64 {
	span := min(time.Minute, 5*time.Second+time.Duration(len(pids))*55*time.Millisecond)
	time.Sleep(time.Second)
	before := runningTime(pids...)
	time.Sleep(span)
	return 100 * float64(runningTime(pids...)-before) / float64(span)
}

// runningTime is CPU time, which other load on the machine hardly changes.
func runningTime(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, file := range threads {
			var running time.Duration
			text, _ := os.ReadFile(file)
			_, _ = fmt.Sscan(string(text), &running)
			total += running
		}
	}
	return total
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
