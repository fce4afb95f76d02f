package plan

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/machine"
	"github.com/accel/accel/internal/privatedir"
	"github.com/accel/accel/internal/smallfile"
	"github.com/accel/accel/internal/variables"
)

// Prepare makes the directory that registers the plan's OpenCL drivers, and completes the edit
// that names it.
func (p *Plan) Prepare() error {
	if strings.ContainsAny(strings.Join(p.openCLDrivers, ""), "\r\n") {
		return errors.New("an OpenCL driver's path holds a line break, which no .icd file can")
	}
	wanted := newVendorsDir(p.openCLDrivers)
	dir, err := wanted.findOrMake(privatedir.Candidates(p.probed))
	if err != nil {
		return hint.Errorf("found no private directory to register the OpenCL drivers in: %v", err).
			Hintf("set ACCEL_CACHE_DIR to a directory that only you can write")
	}
	i := slices.IndexFunc(p.edits, func(edit environ.Edit) bool { return edit.Name == variables.OpenCLVendors })
	p.edits[i].Value = dir + "/" // NVIDIA's and AMD's loaders find nothing without the slash
	return nil
}

// vendorsDir is named by its contents, so that every launch with the same drivers shares it.
type vendorsDir struct {
	name  string
	files map[string]string
}

func newVendorsDir(libraries []string) vendorsDir {
	digest := fnv.New64a()
	files := map[string]string{}
	for i, library := range libraries {
		stem, _, _ := strings.Cut(filepath.Base(library), ".")
		files[fmt.Sprintf("%d-%.64s.icd", i, stem)] = library + "\n"
		digest.Write([]byte(library + "\n"))
	}
	return vendorsDir{fmt.Sprintf("icd-%016x", digest.Sum64()), files}
}

func (v vendorsDir) findOrMake(candidates []string) (string, error) {
	for _, candidate := range candidates {
		if parent, err := privatedir.Open(candidate); err == nil && v.intactIn(parent) {
			return filepath.Join(parent, v.name), nil
		}
		if dir, err := v.makeIn(candidate); err == nil {
			return dir, nil
		}
	}
	return v.makeIn(privatedir.Spare(candidates[len(candidates)-1]))
}

func (v vendorsDir) intactIn(parent string) bool {
	dir := filepath.Join(parent, v.name)
	names := registered(dir)
	return privatedir.Check(dir) == nil && isDir(dir) && len(names) == len(v.files) &&
		!slices.ContainsFunc(names, func(name string) bool { return !v.hasFile(dir, name) })
}

// registered lists what a loader would read. Anything else is not accel's, and does no harm.
func registered(dir string) []string {
	isOther := func(name string) bool { return !strings.HasSuffix(name, ".icd") }
	return slices.DeleteFunc(machine.Root("").Names(dir), isOther)
}

func (v vendorsDir) hasFile(dir, name string) bool {
	wanted, known := v.files[name]
	path := filepath.Join(dir, name)
	contents, err := smallfile.Read(path, int64(len(wanted)))
	return known && err == nil && string(contents) == wanted && privatedir.Check(path) == nil
}

func (v vendorsDir) makeIn(candidate string) (string, error) {
	parent, err := privatedir.Make(candidate)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(parent, v.name)
	if info, err := os.Lstat(dir); err == nil && (!info.IsDir() || privatedir.Check(dir) != nil) {
		privatedir.Discard(dir) // if it stays, it is refused below
	}
	if _, err := os.Lstat(dir); err != nil {
		unfinished, err := os.MkdirTemp(parent, privatedir.UnfinishedPrefix)
		if err != nil {
			return "", err
		}
		defer privatedir.Discard(unfinished)
		if err := v.fill(unfinished, parent); err != nil {
			return "", err
		}
		_ = os.Rename(unfinished, dir) // it fails when another launch was first, with the same contents
	}
	if err := privatedir.Check(dir); err != nil {
		return "", err
	}
	return dir, v.fill(dir, parent)
}

// fill repairs a directory in place, since a running program may be about to read it.
func (v vendorsDir) fill(dir, scratch string) (err error) {
	for _, name := range registered(dir) {
		if _, known := v.files[name]; !known || isDir(filepath.Join(dir, name)) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	for name, contents := range v.files {
		if !v.hasFile(dir, name) {
			err = errors.Join(err, privatedir.WriteFile(scratch, filepath.Join(dir, name), []byte(contents)))
		}
	}
	return err
}

func isDir(path string) bool { return syscall.Access(path+"/", 0) == nil }
