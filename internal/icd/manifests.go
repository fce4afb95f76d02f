package icd

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/linker"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/smallfile"
	"github.com/accel/accel/internal/variables"
)

// Manifest is a JSON file that registers a Vulkan driver or an EGL vendor.
type Manifest struct {
	File string
	// Library is a path, or a bare name for the linker to find.
	Library string
	// Foreign marks one for 32-bit programs.
	Foreign bool
	// Named means that a variable points at it.
	Named bool
	Err   error
}

// SearchPath is a manifest, or a directory of them.
type SearchPath struct {
	Path  string
	Named bool
}

// VulkanSearchPaths lists where any loader looks. A variable adds to the usual places, where for the loader it would
// replace them: it is mostly an earlier choice of device.
func VulkanSearchPaths(env environ.List, prefixes []string) []SearchPath {
	places := named(cmp.Or(env.Get(variables.VulkanDrivers), env.Get(variables.VulkanDriversOld)), env.Get(variables.VulkanMoreDrivers))
	for _, dir := range VulkanDirs(env, prefixes) {
		places = append(places, SearchPath{Path: dir + "/icd.d"})
	}
	return places
}

// VulkanDirs lists the directories that hold the loader's drivers, layers and settings.
func VulkanDirs(env environ.List, prefixes []string) []string {
	root, home := machine.RootOf(env), env.Get("HOME")
	dirs := strings.Split(strings.Join([]string{
		cmp.Or(env.Get("XDG_CONFIG_HOME"), home+"/.config"), cmp.Or(env.Get("XDG_CONFIG_DIRS"), root.Path("/etc/xdg")), root.Path("/etc"),
		cmp.Or(env.Get("XDG_DATA_HOME"), home+"/.local/share"),
		cmp.Or(env.Get("XDG_DATA_DIRS"), root.Path("/usr/local/share")+":"+root.Path("/usr/share")),
	}, ":"), ":")
	for _, prefix := range prefixes {
		dirs = append(dirs, prefix+"/share")
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
	for i := range dirs {
		dirs[i] += "/vulkan"
	}
	return dirs
}

// EGLSearchPaths is VulkanSearchPaths for glvnd.
func EGLSearchPaths(env environ.List) []SearchPath {
	root := machine.RootOf(env)
	return append(named(env.Get(variables.EGLVendors), env.Get(variables.EGLVendorDirs)),
		SearchPath{Path: root.Path("/etc/glvnd/egl_vendor.d")}, SearchPath{Path: root.Path("/usr/share/glvnd/egl_vendor.d")})
}

func named(lists ...string) (places []SearchPath) {
	for path := range strings.FieldsFuncSeq(strings.Join(lists, ":"), func(r rune) bool { return r == ':' }) {
		if absolute, err := filepath.Abs(path); err == nil {
			places = append(places, SearchPath{absolute, true})
		}
	}
	return places
}

// ReadManifests passes over one that is not there, as the loaders do.
func ReadManifests(places []SearchPath) []Manifest {
	var manifests []Manifest
	for _, place := range places {
		files := []string{place.Path}
		for _, name := range machine.Root("").Names(place.Path) {
			files = append(files, filepath.Join(place.Path, name))
		}
		for _, file := range files {
			repeated := slices.ContainsFunc(manifests, func(m Manifest) bool { return m.File == file })
			if strings.HasSuffix(file, ".json") && !repeated && machine.Root("").Exists(file) {
				manifests = append(manifests, readManifest(file, place.Named))
			}
		}
	}
	return manifests
}

func readManifest(file string, named bool) Manifest {
	const limit = 64 << 10
	var document struct {
		ICD struct {
			Path string `json:"library_path"`
			Bits string `json:"library_arch"`
		}
	}
	contents, err := smallfile.Read(file, limit)
	if err == nil {
		err = json.Unmarshal(contents, &document)
	}
	library := document.ICD.Path
	switch {
	case err == nil && library == "":
		err = errors.New("it names no library")
	case err == nil && strings.Contains(file, ":"):
		err = errors.New("its path holds a colon, which no list of manifests can")
	case strings.Contains(library, "/") && !filepath.IsAbs(library):
		library = filepath.Dir(file) + "/" + library
	}
	foreign := document.ICD.Bits == "32" || filepath.IsAbs(library) && linker.Is32Bit(library)
	return Manifest{File: file, Library: library, Foreign: foreign, Named: named, Err: err}
}

// IsTwinOf reports whether a foreign manifest is the same driver's as another.
func (m Manifest) IsTwinOf(library string) bool {
	unmarked := strings.NewReplacer("32", "", "64", "")
	return m.Foreign && unmarked.Replace(filepath.Base(m.Library)) == unmarked.Replace(filepath.Base(library))
}
