// Package spell finds what a mistyped word was meant to be.
package spell

import "strings"

// Nothing that accel knows is longer, and the cost of comparing grows with the length.
const longestWord = 64

// Nearest returns the candidate that is fewest edits from word, and whether it is near enough to
// be the likely intent. The earlier candidate wins a tie.
func Nearest(word string, candidates []string) (nearest string, likely bool) {
	word = strings.ToLower(word[:min(len(word), longestWord)])
	fewest := 0
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		edits := distance(word, lower)
		if len(word) >= 3 && len(lower) >= 3 && (strings.Contains(lower, word) || strings.Contains(word, lower)) {
			edits = min(edits, 2) // "arc" for "arc-only", "memory" for "min_memory"
		}
		if nearest == "" || edits < fewest {
			nearest, fewest = candidate, edits
		}
	}
	return nearest, nearest != "" && fewest <= max(2, len(word)/3) && fewest < len(word)
}

// Advice offers the nearest spelling or, where none is near, all of them.
func Advice(word string, candidates []string) string {
	if nearest, likely := Nearest(word, candidates); likely {
		return `did you mean "` + nearest + `"?`
	}
	return "choose from " + strings.Join(candidates, ", ")
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b string) int {
	edits := make([][]int, len(a)+1)
	for i := range edits {
		edits[i] = make([]int, len(b)+1)
		edits[i][0] = i
	}
	for j := range edits[0] {
		edits[0][j] = j
	}
	for i := 1; i <= len(a); i++ {
		for j := 1; j <= len(b); j++ {
			replace := edits[i-1][j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			edits[i][j] = min(replace, edits[i-1][j]+1, edits[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				edits[i][j] = min(edits[i][j], edits[i-2][j-2]+1)
			}
		}
	}
	return edits[len(a)][len(b)]
}
