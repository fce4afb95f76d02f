package program

import (
	"strings"

	"github.com/accel/accel/internal/environ"
)

// Candidates lists the paths that execvp tries. os/exec's search differs: it refuses the working
// directory, and stops at a file that turns out not to run.
func Candidates(command string, env environ.List) []string {
	if command == "" {
		return nil
	}
	if strings.Contains(command, "/") {
		return []string{command}
	}
	searchPath, set := env.Lookup("PATH")
	if !set {
		searchPath = "/bin:/usr/bin"
	}
	paths := strings.Split(searchPath, ":")
	for i, dir := range paths {
		if paths[i] = command; dir != "" {
			paths[i] = dir + "/" + command
		}
	}
	return paths
}
