package profiles

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/accel/accel/internal/hint"
)

const (
	// fileLimit is some ten thousand profiles.
	fileLimit = 1 << 20
	// The TOML decoder's work grows with the square of the nesting. A profile file needs three levels.
	nestingLimit = 64
	// variableLimit is for one profile's env and unset together.
	variableLimit = 256
	// fallbackLimit counts the fallbacks of fallbacks too. Each may cost a probe.
	fallbackLimit = 64
)

// file is a profile file that is being read.
type file struct {
	path string
	text string
}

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
	file    *file
	// path and keys are spelt as in the file, to find a fault's line by.
	path, keys []string
}

func (s *Set) read(f *file, home string) error {
	if err := f.checkNesting(); err != nil {
		return err
	}
	var document map[string]any
	if _, err := toml.Decode(f.text, &document); err != nil {
		if syntax := (toml.ParseError{}); errors.As(err, &syntax) {
			return hint.Errorf("%s:%d: %s", f.path, syntax.Position.Line, syntax.Message)
		}
		return fmt.Errorf("%s: %w", f.path, err)
	}
	for _, key := range sortedKeys(document) {
		var fault *hint.Error
		var list []string
		switch canonical := canonicalKey(key); canonical {
		case "icd_paths":
			list, fault = stringList(canonical, document[key])
			for _, path := range list {
				s.ICDPaths = append(s.ICDPaths, f.absolute(path, home))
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
			for _, name := range sortedKeys(tables) {
				if err := s.define(f, []string{key, name}, tables[name]); err != nil {
					return err
				}
			}
		default:
			fault = unknownTopKey(key, document[key])
		}
		if fault != nil {
			return f.locate(fault, key)
		}
	}
	return nil
}

func unknownTopKey(key string, raw any) *hint.Error {
	if slices.Contains(profileKeys(), canonicalKey(key)) {
		return hint.Errorf("%s stands outside any profile", key).Hintf("put a line [profiles.NAME] above it")
	}
	if _, isTable := raw.(map[string]any); isTable && !strings.HasPrefix(canonicalKey(key), "prof") {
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
func (s *Set) define(f *file, path []string, raw any) error {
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
		return f.locate(fault, path...)
	}

	d := &definition{earlier: earlier, file: f, path: path, keys: sortedKeys(table)}
	d.Name, d.File = name, f.path
	for _, key := range d.keys {
		if fault := d.readKey(s.keys, key, table[key]); fault != nil {
			return d.locate(fault, canonicalKey(key))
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
	key := canonicalKey(spelt)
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

func (f *file) absolute(path, home string) string {
	if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome {
		return filepath.Join("/", home, rest)
	}
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(filepath.Dir(f.path), path))
	}
	return path
}

func (d *definition) locate(fault *hint.Error, key string) *hint.Error {
	fault.Message = fmt.Sprintf("profile %q: %s", d.Name, fault.Message)
	return d.file.locate(fault, d.path[0], d.path[1], d.spelling(key))
}

func (d *definition) spelling(canonical string) string {
	return d.keys[slices.IndexFunc(d.keys, func(key string) bool { return canonicalKey(key) == canonical })]
}

func sortedKeys[V any](table map[string]V) []string {
	keys := slices.AppendSeq(make([]string, 0, len(table)), maps.Keys(table))
	slices.Sort(keys)
	return keys
}
