// Package hint carries an error's next step to the one place that prints it.
package hint

import "fmt"

// Error says what went wrong, lists what it went wrong with, and says what to do about it.
type Error struct {
	Message string
	Rows    [][]string
	Hints   []string
}

func (e *Error) Error() string { return e.Message }

// Errorf starts an Error.
func Errorf(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...)}
}

// Hintf adds a next step.
func (e *Error) Hintf(format string, args ...any) *Error {
	e.Hints = append(e.Hints, fmt.Sprintf(format, args...))
	return e
}
