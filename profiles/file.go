package profiles

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/tomlfile"
)

const (
	// ancestorLimit counts the profiles that one extends, directly or not.
	ancestorLimit = 64
	// variableLimit is for one profile's env and unset together.
	variableLimit = 256
	// fallbackLimit counts the fallbacks of fallbacks too. Each may cost a probe.
	fallbackLimit = 64
)

// definition is a profile as one file gives it.
type definition struct {
	Profile
	extends   union
	excepts   []term
	fallbacks []union
	// resolved means that all that it names has been merged in.
	resolved bool
	// earlier is the definition of the same name that this one replaces, or nil.
	earlier *definition
	file    *tomlfile.File
	// path and keys are spelt as in the file, to find a fault's line by.
	path, keys []string
}

func (s *Set) read(f *tomlfile.File, home string) error {
	document, err := f.Decode()
	if err != nil {
		return err
	}
	for _, key := range tomlfile.SortedKeys(document) {
		var fault *hint.Error
		var list []string
		switch canonical := tomlfile.CanonicalKey(key); canonical {
		case "icd_paths":
			list, fault = stringList(canonical, document[key])
			for _, path := range list {
				s.ICDPaths = append(s.ICDPaths, absolute(f, path, home))
			}
		case "skip_drivers":
			list, fault = stringList(canonical, document[key])
			s.SkipDrivers = append(s.SkipDrivers, list...)
		case "graphics":
			s.graphics, fault = oneWord(canonical, document[key])
		case "profiles":
			tables, isTable := document[key].(map[string]any)
			if !isTable {
				fault = hint.Errorf("profiles must be a table").Hintf("start each profile with [profiles.NAME]")
			}
			for _, name := range tomlfile.SortedKeys(tables) {
				if err := s.define(f, []string{key, name}, tables[name]); err != nil {
					return err
				}
			}
		default:
			fault = unknownTopKey(key, document[key])
		}
		if fault != nil {
			return f.Locate(fault, key)
		}
	}
	return nil
}

func unknownTopKey(key string, raw any) *hint.Error {
	if slices.Contains(profileKeys(), tomlfile.CanonicalKey(key)) {
		return hint.Errorf("%s stands outside any profile", key).Hintf("put a line [profiles.NAME] above it")
	}
	if _, isTable := raw.(map[string]any); isTable && !strings.HasPrefix(tomlfile.CanonicalKey(key), "prof") {
		return hint.Errorf("unknown table [%s]", key).Hintf("a profile starts with [profiles.%s]", key)
	}
	return unknown("key", key, []string{"profiles", "icd_paths", "skip_drivers", "graphics"})
}

func checkName(name string) *hint.Error {
	if name == "" || name[0] == '-' || strings.TrimFunc(name, isInName) != "" {
		return hint.Errorf("%q cannot be a profile's name", name).
			Hintf("use letters, digits, -, _ and ., and no - first")
	}
	return nil
}

// define takes the table at path, which is ["profiles", NAME].
func (s *Set) define(f *tomlfile.File, path []string, raw any) error {
	name := path[1]
	earlier := s.byName[strings.ToLower(name)]
	table, isTable := raw.(map[string]any)
	fault := checkName(name)
	switch {
	case !isTable:
		fault = hint.Errorf("%s is not a profile's table", name).Hintf("start each profile with [profiles.NAME]")
	case earlier != nil && earlier.file == f:
		fault = hint.Errorf("profile %q is defined twice, in different letter case", strings.ToLower(name))
	}
	if fault != nil {
		return f.Locate(fault, path...)
	}

	d := &definition{earlier: earlier, file: f, path: path, keys: tomlfile.SortedKeys(table)}
	d.Name, d.File = name, f.Path
	for _, key := range d.keys {
		if fault := d.readKey(s.keys, key, table[key]); fault != nil {
			return d.locate(fault, tomlfile.CanonicalKey(key))
		}
	}
	if fault := d.checkSharing(); fault != nil {
		return d.locate(fault, "gpu_memory")
	}
	s.byName[strings.ToLower(name)] = d
	return nil
}

// readKey takes one key, as the file spells it.
func (d *definition) readKey(keys keyTable, spelt string, raw any) (fault *hint.Error) {
	key := tomlfile.CanonicalKey(spelt)
	switch _, isTable := raw.(map[string]any); {
	case d.spelling(key) != spelt:
		fault = hint.Errorf("%s is given twice, in different spellings", key)
	case key == "extends":
		d.extends, fault = parseParent(raw)
	case key == "fallback":
		d.Fallback, d.fallbacks, fault = parseAll(key, raw)
	case key == "except":
		var unions []union
		_, unions, fault = parseAll(key, raw)
		d.excepts = slices.Concat(unions...)
	case key == "icd_paths", key == "skip_drivers":
		fault = hint.Errorf("%s is not a profile's key", key).
			Hintf("move it to the top of the file, above the first [profiles.NAME]")
	case isTable && !slices.Contains(profileKeys(), key) && !strings.HasPrefix(key, "env"):
		fault = hint.Errorf("unknown table %q", spelt).
			Hintf(`a name with a dot needs quotes: [profiles."%s.%s"]`, d.Name, spelt)
	default:
		fault = d.set(keys, key, raw)
	}
	return fault
}

func parseParent(raw any) (union, *hint.Error) {
	text, fault := oneString("extends", raw)
	if fault != nil || text == "" {
		return nil, fault
	}
	unions, fault := parseExpression(text)
	if fault != nil {
		return nil, fault
	}
	if len(unions) > 1 {
		return nil, hint.Errorf("extends takes no fallback after a comma").
			Hintf("join profiles with +, or use the key fallback")
	}
	return unions[0], nil
}

// absolute resolves a path that a file gives.
func absolute(f *tomlfile.File, path, home string) string {
	if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome {
		return filepath.Join("/", home, rest)
	}
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(filepath.Dir(f.Path), path))
	}
	return path
}

func (d *definition) locate(fault *hint.Error, key string) *hint.Error {
	fault.Message = fmt.Sprintf("profile %q: %s", d.Name, fault.Message)
	return d.file.Locate(fault, d.path[0], d.path[1], d.spelling(key))
}

func (d *definition) spelling(canonical string) string {
	return d.keys[slices.IndexFunc(d.keys, func(key string) bool { return tomlfile.CanonicalKey(key) == canonical })]
}
