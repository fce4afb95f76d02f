// Package landlock has the kernel keep some device nodes from a thread, and from all that it starts or becomes.
package landlock

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of the interface from which links across directories can be allowed, and ioctls denied.
const (
	withRefer  = 2
	withIoctls = 5
)

// Version returns that of the kernel's Landlock, or why there is none that can seal.
func Version() (int, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch {
	case errno == unix.EOPNOTSUPP:
		return 0, errors.New("this kernel has Landlock switched off; add landlock to its lsm= parameter")
	case errno != 0:
		return 0, fmt.Errorf("this kernel has no Landlock, or a container's filter blocks it (%w); it takes Linux 5.19", errno)
	case version < withRefer:
		return 0, errors.New("this kernel's Landlock would break links and renames across directories; it takes Linux 5.19")
	}
	return int(version), nil
}

// Deny binds the calling thread, which must be locked. The paths need not exist yet.
func Deny(paths []string) error {
	version, err := Version()
	if err != nil || len(paths) == 0 {
		return err
	}
	// Denying ioctls leaves every ordinary file alone, but binds nothing else than a device.
	r := ruleset{rights: unix.LANDLOCK_ACCESS_FS_IOCTL_DEV, barred: map[string]bool{}}
	var dirs []string
	for _, path := range paths {
		var status unix.Stat_t
		if version < withIoctls || unix.Stat(path, &status) == nil && status.Mode&unix.S_IFMT != unix.S_IFCHR {
			r.rights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE
		}
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		for ; !r.barred[path]; path = filepath.Dir(path) {
			if r.barred[path] = true; !slices.Contains(dirs, filepath.Dir(path)) {
				dirs = append(dirs, filepath.Dir(path))
			}
		}
	}
	if r.descriptor, err = create(r.rights | unix.LANDLOCK_ACCESS_FS_REFER); err != nil {
		return err
	}
	defer unix.Close(r.descriptor)
	// Landlock can only allow, so it is told of all that stands beside a node or beside one of its ancestors.
	err = r.allow("/", unix.LANDLOCK_ACCESS_FS_REFER)
	for _, dir := range dirs {
		err = errors.Join(err, r.allowRestOf(dir))
	}
	if err != nil {
		return err
	}
	return restrict(r.descriptor)
}

type ruleset struct {
	descriptor int
	rights     uint64
	// barred holds the nodes and their ancestors.
	barred map[string]bool
}

// allowRestOf allows everything in a directory but the denied nodes and their ancestors.
func (r ruleset) allowRestOf(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	deniesOnlyIoctls := r.rights == unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		needsNoRule := entry.Type()&fs.ModeSymlink != 0 || entry.Type().IsRegular() && deniesOnlyIoctls
		if needsNoRule || r.barred[path] {
			continue
		}
		if err := r.allow(path, r.rights); err != nil {
			return err
		}
	}
	return nil
}

func (r ruleset) allow(path string, rights uint64) error {
	descriptor, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil //nolint:nilerr // what is gone or out of reach needs no rule
	}
	defer unix.Close(descriptor)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(descriptor)}
	_, _, errno := unix.RawSyscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.descriptor), unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 && errno != unix.EBADFD { // which is for a file that Landlock does not govern, such as a mounted namespace
		return fmt.Errorf("landlock_add_rule for %s: %w", path, errno)
	}
	return nil
}

func create(handled uint64) (int, error) {
	descriptor, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return -1, fmt.Errorf("landlock_create_ruleset: %w", errno)
	}
	return int(descriptor), nil
}

func restrict(ruleset int) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("no_new_privs: %w", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return fmt.Errorf("landlock_restrict_self: %w", errno)
	}
	return nil
}
