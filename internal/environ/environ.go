// Package environ edits a process environment as the ordered list that it is, so that a program
// started through accel finds its variables in the order, and with the bytes, that they came in.
package environ

import (
	"slices"
	"strings"
)

// List holds NAME=VALUE entries. Only Set and Unset change the receiver.
type List []string

// Lookup returns a variable's value, and whether it is set, if only to "".
func (l List) Lookup(name string) (value string, set bool) {
	for _, entry := range l {
		if defines(entry, name) {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

// Get returns "" for a variable that is not set.
func (l List) Get(name string) string {
	value, _ := l.Lookup(name)
	return value
}

// Has reports whether the variable is set, if only to "".
func (l List) Has(name string) bool {
	_, set := l.Lookup(name)
	return set
}

// With returns a copy in which a variable is set. One that was set already stays where it was in the list.
func (l List) With(name, value string) List {
	edited := slices.Clone(l)
	edited.Set(name, value)
	return edited
}

// Without returns a copy that lacks some variables.
func (l List) Without(names ...string) List {
	return slices.DeleteFunc(slices.Clone(l), func(entry string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return defines(entry, name) })
	})
}

// ValidName reports whether every shell takes name as a variable's name and as nothing else.
func ValidName(name string) bool {
	for i, c := range []byte(name) {
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		digit := '0' <= c && c <= '9'
		if !letter && (!digit || i == 0) {
			return false
		}
	}
	return name != ""
}

func defines(entry, name string) bool {
	return len(entry) > len(name) && entry[len(name)] == '=' && strings.HasPrefix(entry, name)
}

// Set is With, but changes the list itself, which must not be shared.
func (l *List) Set(name, value string) {
	found := false
	for i, entry := range *l {
		if defines(entry, name) {
			(*l)[i] = name + "=" + value
			found = true
		}
	}
	if !found {
		*l = append(*l, name+"="+value)
	}
}

// Unset is Without, but changes the list itself, which must not be shared.
func (l *List) Unset(name string) {
	*l = slices.DeleteFunc(*l, func(entry string) bool { return defines(entry, name) })
}
