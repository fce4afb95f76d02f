// Package privatedir finds directories that only this user can write. What accel keeps there
// decides which libraries a program loads, so another user's directory would run their code.
package privatedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/accel/accel/internal/environ"
)

// Candidates lists the places for accel's files in order of preference. None is under
// XDG_RUNTIME_DIR, which goes at logout while a job may still be running.
func Candidates(env environ.List) []string {
	var candidates []string
	if chosen := env.Get("ACCEL_CACHE_DIR"); chosen != "" {
		candidates = append(candidates, chosen)
	} else if cache := env.Get("XDG_CACHE_HOME"); filepath.IsAbs(cache) {
		candidates = append(candidates, filepath.Join(cache, "accel"))
	} else if home := env.Get("HOME"); filepath.IsAbs(home) {
		candidates = append(candidates, filepath.Join(home, ".cache", "accel"))
	}
	name := "accel-" + strconv.Itoa(os.Geteuid())
	if temp := filepath.Clean(env.Get("TMPDIR")); filepath.IsAbs(temp) && temp != "/tmp" {
		candidates = append(candidates, filepath.Join(temp, name))
	}
	return append(candidates, filepath.Join("/tmp", name))
}

// Open returns dir's absolute path without symbolic links, if it exists and is private.
func Open(dir string) (string, error) {
	resolved, err := resolve(dir)
	if err != nil {
		return "", err
	}
	if err := Check(resolved); err != nil {
		return "", err
	}
	return resolved, checkAncestors(filepath.Dir(resolved))
}

// Make is Open, but creates what is missing. It creates nothing inside another user's directory,
// so that `sudo -E` leaves no files of root's in the caller's home.
func Make(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for existing := dir; ; existing = filepath.Dir(existing) {
		resolved, err := resolve(existing)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = checkAncestors(resolved)
		}
		if err == nil {
			err = os.MkdirAll(dir, 0o700)
		}
		if err != nil {
			return "", err
		}
		return Open(dir)
	}
}

// Check reports whether path itself is this user's alone, and no symbolic link.
func Check(path string) error {
	var status syscall.Stat_t
	if err := syscall.Lstat(path, &status); err != nil {
		return &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	if int(status.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", path)
	}
	if status.Mode&0o022 != 0 {
		return fmt.Errorf("%s can be written by other users", path)
	}
	return nil
}

func resolve(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// checkAncestors makes sure that nobody else could swap what lies under dir for their own.
func checkAncestors(dir string) error {
	user := uint32(os.Geteuid())
	var status syscall.Stat_t
	for ; ; dir = filepath.Dir(dir) {
		if err := syscall.Lstat(dir, &status); err != nil {
			return &fs.PathError{Op: "stat", Path: dir, Err: err}
		}
		if status.Uid != user && status.Uid != 0 && !isUnmappedOwner(status.Uid) {
			return fmt.Errorf("%s belongs to another user", dir)
		}
		others := status.Mode & 0o022
		if others == 0o020 && status.Gid == user && os.Getegid() == int(user) {
			others &^= 0o020 // a group of the user's own, as a umask of 002 assumes
		}
		if others != 0 && status.Mode&syscall.S_ISVTX == 0 {
			return fmt.Errorf("%s can be written by other users", dir)
		}
		if dir == "/" {
			return nil
		}
	}
}

// isUnmappedOwner tells the owner that / and /tmp seem to have inside a rootless container.
func isUnmappedOwner(uid uint32) bool {
	const overflowUID = 65534
	if uid != overflowUID {
		return false
	}
	mapping, err := os.ReadFile("/proc/self/uid_map")
	return err == nil && !strings.Contains(string(mapping), "4294967295")
}

// Spare returns the first of NAME-1, NAME-2 and so on that is free or this user's. Anyone can take a
// predictable name under /tmp first, and a random one would leave a directory behind at each launch.
func Spare(name string) string {
	for number := 1; ; number++ {
		spare := name + "-" + strconv.Itoa(number)
		if info, err := os.Lstat(spare); err != nil || info.IsDir() && Check(spare) == nil {
			return spare
		}
	}
}
