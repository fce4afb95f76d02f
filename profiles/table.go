package profiles

import (
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/accel/accel/internal/hint"
)

// table is a profile's keys, in the order in which they are written.
type table []tableRow

type tableRow struct {
	key   string
	value any
}

// put replaces a key's value, or adds the key.
func (t table) put(key string, value any) table {
	if texts, isList := value.([]string); isList && len(texts) == 1 {
		value = texts[0]
	}
	return append(slices.DeleteFunc(t, func(row tableRow) bool { return row.key == key }), tableRow{key, value})
}

func (t table) text(name string) string {
	if strings.Contains(name, ".") {
		name = strconv.Quote(name)
	}
	text := "[profiles." + name + "]\n"
	for _, row := range t {
		line, _ := toml.Marshal(map[string]any{"v": row.value})
		text += row.key + strings.TrimPrefix(string(line), "v")
	}
	return text
}

// narrowed adds the flags. A key replaces its parent's where a flag narrows it, so it gets what the two have in common.
func (t table) narrowed(parent, flags Profile) (table, error) {
	identity := slices.Clone(t)
	for i, c := range flags.conditions {
		if slices.ContainsFunc(identity, func(row tableRow) bool { return row.key == c.key.name }) {
			continue // it has been applied in finding those devices
		}
		texts := c.texts()
		for _, earlier := range slices.Concat(parent.conditions, flags.conditions[:i]) {
			switch {
			case earlier.key != c.key:
			case c.key.every:
				texts = slices.Compact(slices.Sorted(slices.Values(append(texts, earlier.texts()...))))
			case c.key.name == "min_memory" && len(texts)+len(earlier.values) == 2:
				if earlier.values[0].number > c.values[0].number {
					texts = earlier.texts()
				}
			default:
				notShared := func(text string) bool { return !slices.Contains(earlier.texts(), text) }
				texts = slices.DeleteFunc(texts, notShared)
			}
		}
		if len(texts) == 0 {
			const format = "%s is given twice with no value in common, and a profile has each key once"
			return nil, hint.Errorf(format, c.key.name)
		}
		t = t.put(c.key.name, texts)
	}
	for _, option := range flags.given() {
		t = t.put(option.key(), option.stored())
	}
	for _, variable := range flags.Env {
		t = t.put("env."+variable.Name, variable.Value)
	}
	return t, nil
}
