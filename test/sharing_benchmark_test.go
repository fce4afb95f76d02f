package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

// BenchmarkSharing is on four simulated NVIDIA cards: go test ./test -run '^$' -bench Sharing
func BenchmarkSharing(b *testing.B) {
	ran, overlaps := newMachine(b, "nvidia").crowd(32, 200, accel(b))
	report("jobs that met another on their device", float64(overlaps), "", "0",
		fmt.Sprintf("of %d from 32 shells, a fifth killed", ran))
	if overlaps > 0 || ran != 200 {
		b.Error("claims did not hold")
	}

	m := newMachine(b, "nvidia")
	ms := race(b, 40, contender{on: m, words: []string{"accel", "run", "gpu:0", "true"}},
		contender{on: m, words: []string{"accel", "run", "--claim", "gpu:0", "true"}})
	const timedJob = `echo $EPOCHREALTIME >>times; sleep 0.1; echo $EPOCHREALTIME >>times`
	m.run("sh", "-c", `for i in $(seq 31); do accel run --wait gpu:0 bash -c '`+timedJob+`' & done
		wait`)
	times := lines(m.read("home/times"))
	var gaps []float64
	for i := 2; i < len(times); i += 2 {
		end, _ := strconv.ParseFloat(times[i-1], 64)
		start, _ := strconv.ParseFloat(times[i], 64)
		gaps = append(gaps, 1000*(start-end))
	}
	slices.Sort(gaps)
	report("from a holder's end to a waiter's start", gaps[len(gaps)/2], " ms", "under 50",
		fmt.Sprintf("with a reading of %.1f ms", ms[1]-ms[0]))

	m.startJob(b, "--claim --count 4 gpu").gets("14,13,12,11")
	var waiters []*job
	for range 100 {
		waiters = append(waiters, m.startJob(b, "--wait gpu").waits())
	}
	const span = 10 * time.Second
	before := runningTime(waiters)
	time.Sleep(span)
	report("100 waiters, of one core", 100*float64(runningTime(waiters)-before)/float64(span), "%", "under 5", "")
	b.ReportMetric(0, "ns/op")
}

func runningTime(jobs []*job) (total time.Duration) {
	for _, j := range jobs {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", j.command.Process.Pid))
		for _, file := range threads {
			var running time.Duration
			text, _ := os.ReadFile(file)
			_, _ = fmt.Sscan(string(text), &running)
			total += running
		}
	}
	return total
}
