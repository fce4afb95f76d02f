package mask

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// IntelRestricts reports whether Intel's driver takes value as a mask at all.
func IntelRestricts(value string) bool { return value != "" && value != "default" }

// IntelWellFormed reports whether Intel's driver can read value. It aborts on what it cannot.
func IntelWellFormed(value string) bool {
	if !IntelRestricts(value) {
		return true
	}
	entries := Entries(strings.TrimSuffix(value, ","))
	for _, entry := range entries {
		for number := range strings.SplitSeq(entry, ".") {
			if _, err := strconv.Atoi(number); err != nil {
				return false
			}
		}
	}
	return len(entries) > 0
}

// IntelCard returns the card's number in the first of some entries, as 1 for "1.0,1.1", or -1.
func IntelCard(entries string) int {
	first, _, _ := strings.Cut(entries, ",")
	card, _, _ := strings.Cut(first, ".")
	number, err := strconv.Atoi(strings.TrimSpace(card))
	if err != nil || number < 0 {
		return -1
	}
	return number
}

// IntelByCard groups a mask's entries by card, in ascending order: "1,0.0,0.1" gives "0.0,0.1"
// and "1". The driver lists one device for each group.
func IntelByCard(value string) []string {
	byCard := map[int][]string{}
	for _, entry := range Entries(value) {
		if card := IntelCard(entry); card >= 0 && !slices.Contains(byCard[card], entry) {
			byCard[card] = append(byCard[card], entry)
		}
	}
	var groups []string
	for _, card := range slices.Sorted(maps.Keys(byCard)) {
		groups = append(groups, strings.Join(byCard[card], ","))
	}
	return groups
}

// IntelOverrides lists the prefixed spellings of a variable. From driver 23.35 on, they win over the plain one.
func IntelOverrides(name string) []string {
	return []string{"NEO_" + name, "NEO_OCL_" + name, "NEO_L0_" + name}
}

// IntelConfigFiles lists the files in the working directory that Intel's driver reads in place of
// the environment.
func IntelConfigFiles() []string {
	return slices.DeleteFunc([]string{"igdrcl.config", "neo.config"}, func(name string) bool {
		_, err := os.Stat(name)
		return err != nil
	})
}

// IntelFP64Switches lists the variables that, set to 1, make Intel's driver emulate fp64.
func IntelFP64Switches() []string {
	return []string{"OverrideDefaultFP64Settings", "IGC_EnableDPEmulation", "NEO_FP64_EMULATION"}
}

// IntelFP64Variables is IntelFP64Switches in every spelling.
func IntelFP64Variables() []string {
	return slices.Concat(IntelFP64Switches(),
		IntelOverrides("OverrideDefaultFP64Settings"), IntelOverrides("NEO_FP64_EMULATION"))
}
