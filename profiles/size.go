package profiles

import (
	"math"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hint"
)

// Size is an amount of memory that a user wrote. The zero Size is none at all.
type Size struct {
	Bytes uint64
	// Text is the amount in the user's unit, in one spelling: "8GiB".
	Text string
}

// IsSet tells a size of 0 bytes from none.
func (s Size) IsSet() bool { return s.Text != "" }

// parseSize takes text in lower case. KB, MB, GB and TB are decimal, and every other spelling is binary, as in Slurm.
func parseSize(key, text string) (Size, *hint.Error) {
	unit := strings.TrimLeft(text, "0123456789.")
	amount, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	unit = strings.TrimSpace(unit)
	if err == nil && unit == "" {
		return Size{}, hint.Errorf("%s %s has no unit", key, text).Hintf(`write it as "%sGiB" or "%sMiB"`, text, text)
	}
	bytes := -1.0
	for power, letter := range []string{"k", "m", "g", "t"} {
		switch rest, found := strings.CutPrefix(unit, letter); {
		case found && (rest == "" || rest == "i" || rest == "ib"):
			bytes = math.Ldexp(amount, 10*(power+1))
		case found && rest == "b":
			bytes = amount * math.Pow(1000, float64(power+1))
		}
	}
	if err != nil || bytes < 0 || bytes >= 1<<62 {
		return Size{}, hint.Errorf("%s %q is not a size", key, text).Hintf(`write it as "8GiB", "8 GB" or "512M"`)
	}
	withoutSpaces := strings.Join(strings.Fields(text), "")
	return Size{uint64(bytes), strings.Replace(strings.ToUpper(withoutSpaces), "I", "i", 1)}, nil
}

func parseMinMemory(text string) (value, *hint.Error) {
	size, fault := parseSize("min_memory", text)
	return value{text: size.Text, number: size.Bytes}, fault
}
