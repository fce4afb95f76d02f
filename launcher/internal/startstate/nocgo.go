//go:build !cgo

package startstate

// Restore has nothing to go by: only C code runs early enough to see what was inherited. The
// runtime itself leaves SIGHUP and SIGINT ignored, so nohup works.
func Restore() {}
