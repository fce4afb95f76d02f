package profiles

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/smallfile"
)

// Load reads the built-ins, the system's file, the user's, $ACCEL_PROFILE_FILE and then files. It
// never looks in the working directory: a profile can set LD_PRELOAD.
func Load(env []string, files []string) (*Set, error) {
	if named := environ.List(env).Get("ACCEL_PROFILE_FILE"); named != "" {
		files = append([]string{named}, files...)
	}
	read, err := readFiles(usualFiles(env), files)
	if err != nil {
		return nil, err
	}
	return newSet(env, read)
}

// usualFiles lists the system's file and, if there is a home, the user's.
func usualFiles(env environ.List) []string {
	paths := []string{machine.RootOf(env).Path("/etc/accel/profiles.toml")}
	if config := env.Get("XDG_CONFIG_HOME"); filepath.IsAbs(config) {
		paths = append(paths, filepath.Join(config, "accel/profiles.toml"))
	} else if home := env.Get("HOME"); filepath.IsAbs(home) {
		paths = append(paths, filepath.Join(home, ".config/accel/profiles.toml"))
	}
	return paths
}

func readFiles(optional, named []string) (files []*file, err error) {
	for i, path := range slices.Concat(optional, named) {
		contents, err := smallfile.Read(path, fileLimit)
		if i < len(optional) && isAbsent(path, err) {
			continue
		}
		if link := danglingLink(path, err); link != "" {
			target, _ := os.Readlink(link)
			if link == path {
				link = "it"
			}
			const format = "cannot read the profile file %s: %s is a link to %s, which is not there"
			return nil, hint.Errorf(format, path, link, target).
				Hintf("mend the link, or remove it")
		}
		if failure := new(fs.PathError); errors.As(err, &failure) {
			return nil, hint.Errorf("cannot read the profile file %s: %v", path, failure.Err)
		} else if err != nil {
			return nil, hint.Errorf("the profile file %v", err)
		}
		files = append(files, &file{path: path, text: string(contents)})
	}
	return files, nil
}

//go:embed builtin.toml
var builtInProfiles string

// newSet reads the built-in profiles, which have no path, and then the files in order.
func newSet(env environ.List, files []*file) (*Set, error) {
	set := &Set{keys: matchKeys(), byName: map[string]*definition{}}
	for _, f := range append([]*file{{text: builtInProfiles}}, files...) {
		if err := set.read(f, env.Get("HOME")); err != nil {
			return nil, err
		}
	}
	return set, set.link()
}

// isAbsent reports whether a file is simply not there. That includes one in another user's home, as after `su`.
func isAbsent(path string, err error) bool {
	var failure *fs.PathError
	if !errors.As(err, &failure) || failure.Op != "stat" || !errors.Is(err, fs.ErrPermission) {
		return errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrNotExist) && danglingLink(path, err) == ""
	}
	_, err = os.Lstat(filepath.Dir(path))
	var config syscall.Stat_t
	ownsConfigDir := syscall.Stat(filepath.Dir(filepath.Dir(path)), &config) == nil && int(config.Uid) == os.Geteuid()
	return err != nil && !ownsConfigDir
}

// danglingLink returns the broken link, if any, that hides a file: the file itself, or one of two directories above.
func danglingLink(path string, err error) string {
	for level := 0; level < 3 && errors.Is(err, fs.ErrNotExist); level, path = level+1, filepath.Dir(path) {
		if info, err := os.Lstat(path); err == nil {
			if info.Mode()&fs.ModeSymlink != 0 && !machine.Root("").Exists(path) {
				return path
			}
			break
		}
	}
	return ""
}
