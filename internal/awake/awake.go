// Package awake has timeouts that count only the time for which this process runs. With ordinary ones, a process
// that was stopped or frozen would wake to find every deadline passed.
package awake

import "time"

// After closes its channel once the process has run for that long, unless cancelled.
func After(limit time.Duration) (over <-chan struct{}, cancel func()) {
	passed := make(chan struct{})
	cancelled := make(chan struct{})
	step := min(limit/4+1, 250*time.Millisecond)
	go func() {
		// The wait goes in short steps, so that being stopped, for however long, uses up only one of them.
		for left := limit; left > 0; left -= step {
			select {
			case <-time.After(min(step, left)):
			case <-cancelled:
				return
			}
		}
		close(passed)
	}()
	return passed, func() { close(cancelled) }
}
