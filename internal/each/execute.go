package each

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Result is how one run ended.
type Result struct {
	// Status is "ok", "exit 3", a signal's name, or "not run".
	Status string
	// Took is 0 for one that was not run.
	Took time.Duration
}

// OK is the Status of a run that succeeded.
const OK = "ok"

// Execute starts accel for one run after another, with the arguments that start returns. It goes on after a failure.
// Ctrl-C, SIGTERM or SIGHUP ends the child and skips the rest, and is returned.
func Execute(runs []Run, env []string, start func(index int) (args []string)) (results []Result, ended os.Signal) {
	stop := make(chan os.Signal, 2)
	for _, ending := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(ending) {
			signal.Notify(stop, ending)
		}
	}
	for i := range runs {
		if ended == nil && len(stop) > 0 {
			ended = <-stop
		}
		result := Result{Status: "not run"}
		if ended == nil {
			started := time.Now()
			result.Status, ended = await(env, start(i), stop)
			result.Took = time.Since(started)
		}
		results = append(results, result)
	}
	return results, ended
}

// await runs accel, and returns how that ended and the signal, if any, that ends all the runs. A second signal kills.
func await(env, args []string, stop <-chan os.Signal) (status string, ended os.Signal) {
	// A terminal's Ctrl-C reaches the child too, which must not take it for two.
	const grace = 300 * time.Millisecond
	child, err := os.StartProcess("/proc/self/exe", append([]string{"accel"}, args...), &os.ProcAttr{
		Env:   env,
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM},
	})
	if err != nil {
		return err.Error(), nil
	}
	exited := make(chan *os.ProcessState)
	go func() {
		state, _ := child.Wait()
		exited <- state
	}()
	for {
		select {
		case received := <-stop:
			passed, delay := received, time.Duration(0)
			if ended != nil {
				passed = syscall.SIGKILL
			} else if received == syscall.SIGINT {
				delay = grace
			}
			ended = received
			time.AfterFunc(delay, func() { _ = child.Signal(passed) })
		case state := <-exited:
			if ended == nil && !state.Success() { // the same key press may still be on its way here
				select {
				case ended = <-stop:
				case <-time.After(grace / 10):
				}
			}
			return describeExit(state.Sys().(syscall.WaitStatus)), ended
		}
	}
}

func describeExit(status syscall.WaitStatus) string {
	switch {
	case status.Signaled():
		return unix.SignalName(status.Signal())
	case status.ExitStatus() != 0:
		return "exit " + strconv.Itoa(status.ExitStatus())
	}
	return OK
}
