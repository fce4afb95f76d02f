package profiles

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/environ"
	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/spell"
	"github.com/accel/accel/internal/variables"
)

// Words lists the fixed values of a key, if it has any.
func Words(key string) []string {
	if row, _ := keyTable(matchKeys()).find(key); row != nil {
		return row.words
	}
	switch key {
	case "backend":
		return []string{"level_zero", "opencl", "cuda", "hip", "all"}
	case "sycl_variable":
		return []string{"auto", "selector", "filter"}
	case "claim", "seal":
		return []string{"true", "false"}
	case "graphics":
		return []string{"auto", "strict", "off"}
	}
	return nil
}

func profileKeys() []string {
	return append(MatchKeys(), "count", "backend", "sycl_variable", "graphics", "claim", "slots", "min_free", "seal",
		"extends", "except", "fallback", "description", "env", "unset")
}

func canonicalKey(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "-", "_")
}

func unknown(what, word string, known []string) *hint.Error {
	return hint.Errorf("unknown %s %q", what, word).Hintf("%s", spell.Advice(word, known))
}

// set takes one key of a profile, with its value as TOML decodes it. Those that name other profiles are the file's to take.
func (p *Profile) set(keys keyTable, key string, raw any) (fault *hint.Error) {
	switch key {
	case "description":
		p.Description, fault = oneString(key, raw)
	case "claim", "slots", "min_free", "seal":
		return p.setSharing(key, raw)
	case "count":
		p.Count, fault = parseCount(raw)
	case "backend":
		return p.setBackends(raw)
	case "sycl_variable":
		p.SYCLVariable, fault = oneWord(key, raw)
	case "graphics":
		p.Graphics, fault = oneWord(key, raw)
	case "env":
		return p.setEnv(keys, raw)
	case "unset":
		names, fault := stringList(key, raw)
		for i := 0; fault == nil && i < len(names); i++ {
			fault = p.addVariable(Variable{Name: names[i], Unset: true})
		}
		return fault
	default:
		row, place := keys.find(key)
		if row == nil {
			if key == "index" {
				return hint.Errorf(`there is no key "index"`).
					Hintf("a number goes after a profile's name, as in gpu:1; pci, uuid and device_id name a card under any mask")
			}
			return unknown("key", key, profileKeys())
		}
		c := condition{key: row, place: place}
		c.values, fault = row.parseValues(raw)
		p.conditions = append(p.conditions, c)
	}
	return fault
}

func parseCount(raw any) (int, *hint.Error) {
	count, _ := raw.(int64)
	if text, isText := raw.(string); isText {
		count, _ = strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	}
	if count < 1 || count > 1<<20 {
		return 0, hint.Errorf("count must be a whole number, 1 or more, not %v", raw).Hintf("leave it out for all the devices that match")
	}
	return int(count), nil
}

func (p *Profile) setBackends(raw any) *hint.Error {
	names, fault := stringList("backend", raw)
	if fault == nil && len(names) == 0 {
		return emptyList("backend")
	}
	for _, name := range names {
		switch word, fault := fixedWord("backend", canonicalKey(name)); {
		case fault != nil:
			return fault
		case word == "all" && len(names) > 1:
			return hint.Errorf(`backend "all" cannot stand in a list`)
		case word == "all":
			p.AllBackends = true
		default:
			p.Backends = append(p.Backends, hardware.API(word))
		}
	}
	return fault
}

func (p *Profile) setEnv(keys keyTable, raw any) *hint.Error {
	table, isTable := raw.(map[string]any)
	if !isTable {
		return hint.Errorf("env must be a table").Hintf(`for example: env = { SYCL_CACHE_PERSISTENT = "1" }`)
	}
	for _, name := range sortedKeys(table) {
		text, isText := table[name].(string)
		if keys.slippedUnderEnv(name, table[name]) {
			const advice = "move it above the env table"
			if _, isNumber := table[name].(int64); !isText && !isNumber || !environ.ValidName(name) {
				return hint.Errorf("the key %s stands under env", name).Hintf(advice)
			}
			const slip = "%s: profile %q: %s stands under env, where it sets a variable and chooses nothing; "
			p.warnings = append(p.warnings, fmt.Sprintf(slip+advice, p.File, p.Name, name))
		}
		if number, isNumber := table[name].(int64); isNumber {
			text = strconv.FormatInt(number, 10)
		} else if !isText || strings.Contains(text, "\x00") {
			return hint.Errorf("the value of %s must be a string, without NUL", name).Hintf("put it in quotes")
		}
		if fault := p.addVariable(Variable{Name: name, Value: text}); fault != nil {
			return fault
		}
	}
	return nil
}

// slippedUnderEnv tells a profile's key. In capitals it may well be a variable, unless its value is a device's too.
func (t keyTable) slippedUnderEnv(name string, raw any) bool {
	key := canonicalKey(name)
	if name != strings.ToUpper(name) {
		return slices.Contains(profileKeys(), key)
	}
	row, _ := t.find(key)
	if row == nil || key == "name" {
		return false
	}
	_, fault := row.parseValues(raw)
	return fault == nil
}

func (p *Profile) addVariable(variable Variable) *hint.Error {
	if !environ.ValidName(variable.Name) {
		return hint.Errorf("%q is not a variable's name", variable.Name).Hintf("use letters, digits and _, and no digit first")
	}
	if instead := variables.All().Of(variable.Name).Instead; instead != "" {
		return hint.Errorf("%s is accel's to set and remove", variable.Name).Hintf("%s", instead)
	}
	if slices.ContainsFunc(p.Env, func(other Variable) bool { return other.Name == variable.Name && other.Unset != variable.Unset }) {
		return hint.Errorf("%s is in both env and unset", variable.Name)
	}
	if p.Env = append(p.Env, variable); len(p.Env) > variableLimit {
		return hint.Errorf("env and unset name more than the limit of %d variables", variableLimit)
	}
	return nil
}

func fixedWord(key, text string) (string, *hint.Error) {
	word := strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(Words(key), word) {
		return "", unknown(key, text, Words(key))
	}
	return word, nil
}

func oneWord(key string, raw any) (string, *hint.Error) {
	text, fault := oneString(key, raw)
	if fault != nil {
		return "", fault
	}
	return fixedWord(key, text)
}

func oneString(key string, raw any) (string, *hint.Error) {
	text, isText := raw.(string)
	if !isText {
		return "", hint.Errorf("%s must be one string, not %v", key, raw)
	}
	return strings.TrimSpace(text), nil
}

// items lets one value stand for a list of one.
func items(raw any) []any {
	if list, isList := raw.([]any); isList {
		return list
	}
	return []any{raw}
}

func stringList(key string, raw any) ([]string, *hint.Error) {
	var texts []string
	for _, item := range items(raw) {
		text, isText := item.(string)
		if text = strings.TrimSpace(text); !isText || text == "" {
			return nil, hint.Errorf("%s must be a string or a list of strings, none of them empty", key)
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func emptyList(key string) *hint.Error {
	return hint.Errorf("%s is an empty list, which nothing would match", key).Hintf("leave the key out to allow anything")
}

// Accepts reports whether text is a value of a match key.
func Accepts(key, text string) bool {
	row, _ := keyTable(matchKeys()).find(key)
	_, fault := row.parseValues(text)
	return fault == nil
}
