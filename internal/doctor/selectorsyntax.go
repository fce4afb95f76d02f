package doctor

import (
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/spell"
)

// term is one choice of devices. An open backend or type is "*", and an open index is -1.
type term struct {
	backend, deviceType string
	index               int
}

// parseSelector returns the terms that select, and the value as it should be spelt, or "" for that
// if its meaning cannot be guessed.
func parseSelector(value string) (terms []term, mended string) {
	var spelt []string
	for text := range strings.SplitSeq(strings.ToLower(strings.Join(strings.Fields(value), "")), ";") {
		if text = strings.TrimRight(text, ","); text == "" {
			continue
		}
		text, discards := strings.CutPrefix(strings.Trim(text, `[]"'`), "!")
		parts := strings.Split(strings.ReplaceAll(text, "ext_oneapi_", ""), ":")
		if len(parts) > 2 && strings.Contains(parts[1], ",") { // the filter's commas, where semicolons belong
			return parseSelector(strings.ReplaceAll(value, ",", ";"))
		}
		backend, isBackend := mendWord(parts[0], syclBackends())
		if !isBackend {
			backend, parts = "*", append([]string{"*"}, parts...)
		}
		if len(parts) == 1 {
			parts = append(parts, "*")
		}
		devices := strings.Split(parts[len(parts)-1], ",") // in sycl-ls's level_zero:gpu:0, the index says it all
		for i, device := range devices {
			first, below, _ := strings.Cut(device, ".")
			index, err := strconv.Atoi(first)
			selected := term{backend, "*", index}
			if err != nil || index < 0 {
				deviceType, isType := mendWord(strings.Replace(first, "acc", "fpga", 1), []string{"gpu", "cpu", "fpga", "*"})
				if !isType {
					return nil, ""
				}
				selected, devices[i] = term{backend, deviceType, -1}, deviceType+device[len(first):]
			}
			if strings.Trim(below, "0123456789.*") != "" || !isBackend && len(parts) > 2 {
				return nil, ""
			}
			if !discards {
				terms = append(terms, selected)
			}
		}
		spelt = append(spelt, map[bool]string{true: "!"}[discards]+backend+":"+strings.Join(devices, ","))
	}
	return terms, strings.Join(spelt, ";")
}

// parseFilter is parseSelector for the older variable.
func parseFilter(value string) (terms []term, mended string) {
	var spelt []string
	for text := range strings.SplitSeq(strings.ToLower(strings.ReplaceAll(strings.Join(strings.Fields(value), ""), ";", ",")), ",") {
		selected := term{"*", "*", -1}
		parts := strings.Split(strings.Replace(text, "fpga", "acc", 1), ":")
		rest := parts
		if prefixed := strings.TrimPrefix(rest[0], "ext_oneapi_"); prefixed != rest[0] && slices.Contains(syclBackends(), prefixed) {
			selected.backend, rest = prefixed, rest[1:]
		} else if backend, isBackend := mendWord(rest[0], append(syclBackends(), "host")); isBackend {
			selected.backend, rest[0], rest = backend, backend, rest[1:]
		}
		if len(rest) > 0 {
			if deviceType, isType := mendWord(rest[0], []string{"gpu", "cpu", "acc", "host", "*"}); isType {
				selected.deviceType, rest[0], rest = deviceType, deviceType, rest[1:]
			}
		}
		if len(rest) > 0 {
			index, err := strconv.Atoi(rest[0])
			if selected.index = index; err != nil || index < 0 || len(rest) > 1 {
				return nil, ""
			}
		}
		terms, spelt = append(terms, selected), append(spelt, strings.Join(parts, ":"))
	}
	if mended = strings.Join(spelt, ","); strings.EqualFold(mended, value) {
		return terms, value
	}
	return terms, mended
}

// mendWord does not guess at short words, where "cpu", "gpu" and "hip" are all near each other.
func mendWord(word string, known []string) (string, bool) {
	if slices.Contains(known, word) {
		return word, true
	}
	if word == "l0" || word == "ze" {
		word = "level_zero"
	}
	nearest, likely := spell.Nearest(word, known)
	return nearest, likely && len(word) > 3
}
