package detect

import (
	"os"
	"slices"
	"strings"
)

// where returns the items that pass a test, in a new slice.
func where[T any](items []T, test func(T) bool) []T {
	var passed []T
	for _, item := range items {
		if test(item) {
			passed = append(passed, item)
		}
	}
	return passed
}

// indicesWhere returns the indices of the items that pass a test.
func indicesWhere[T any](items []T, test func(T) bool) []int {
	var indices []int
	for i, item := range items {
		if test(item) {
			indices = append(indices, i)
		}
	}
	return indices
}

// countWhere counts the items that pass a test.
func countWhere[T any](items []T, test func(T) bool) int { return len(indicesWhere(items, test)) }

// containsFile reports whether a file is among some, under any name.
func containsFile(files []os.FileInfo, file os.FileInfo) bool {
	return slices.ContainsFunc(files, func(other os.FileInfo) bool { return os.SameFile(file, other) })
}

// mentionsAny reports whether any of some words occurs in a text.
func mentionsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
