package profiles

import (
	_ "embed"
	"path/filepath"
	"slices"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/tomlfile"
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

func readFiles(optional, named []string) (files []*tomlfile.File, err error) {
	for i, path := range slices.Concat(optional, named) {
		read, err := tomlfile.Read("profile file", path, i < len(optional))
		if err != nil {
			return nil, err
		}
		if read != nil {
			files = append(files, read)
		}
	}
	return files, nil
}

//go:embed builtin.toml
var builtInProfiles string

// newSet reads the built-in profiles, which have no path, and then the files in order.
func newSet(env environ.List, files []*tomlfile.File) (*Set, error) {
	set := &Set{keys: matchKeys(), byName: map[string]*definition{}}
	for _, f := range append([]*tomlfile.File{{Text: builtInProfiles}}, files...) {
		if err := set.read(f, env.Get("HOME")); err != nil {
			return nil, err
		}
	}
	return set, set.link()
}
