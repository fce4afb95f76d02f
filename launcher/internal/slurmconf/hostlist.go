package slurmconf

import (
	"fmt"
	"strconv"
	"strings"
)

// inHostList reads a list such as "login,gpu[01-04,9]" without expanding it.
func inHostList(name, list string) bool {
	start, inBrackets := 0, false
	for i, c := range list + "," {
		inBrackets = c == '[' || inBrackets && c != ']'
		if c == ',' && !inBrackets {
			if matchesHost(name, list[start:i]) {
				return true
			}
			start = i + 1
		}
	}
	return false
}

func matchesHost(name, pattern string) bool {
	prefix, rest, hasRanges := strings.Cut(pattern, "[")
	if !hasRanges {
		return name == pattern
	}
	ranges, suffix, _ := strings.Cut(rest, "]")
	name, found := strings.CutPrefix(name, prefix)
	for width := 1; found && width <= len(name) && '0' <= name[width-1] && name[width-1] <= '9'; width++ {
		if inRanges(name[:width], ranges) && matchesHost(name[width:], suffix) {
			return true
		}
	}
	return false
}

// inRanges pads as Slurm does: to the width of a range's first number.
func inRanges(digits, ranges string) bool {
	number, _ := strconv.Atoi(digits)
	for span := range strings.SplitSeq(ranges, ",") {
		first, last, isSpan := strings.Cut(span, "-")
		if !isSpan {
			last = first
		}
		low, lowErr := strconv.Atoi(first)
		high, highErr := strconv.Atoi(last)
		if lowErr == nil && highErr == nil && low <= number && number <= high && digits == fmt.Sprintf("%0*d", len(first), number) {
			return true
		}
	}
	return false
}
