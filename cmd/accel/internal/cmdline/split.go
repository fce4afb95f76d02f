// Package cmdline splits a command line into the words that kong parses, and those that it must not see: NAME=VALUE,
// and COMMAND with its arguments, which may be thousands.
package cmdline

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/accel/accel/internal/environ"
)

// programArgument is the name of the positional argument from which on nothing is accel's.
const programArgument = "COMMAND"

// Line is a command line, split. It is read on past a mistake, since what a failure prints depends on the command.
type Line struct {
	// Parser knows the command that was named, or all of them if none was.
	Parser *kong.Kong
	// Command is the one that was named, or nil.
	Command *kong.Node
	// ForKong holds the words for Parser, with one stand-in for Program.
	ForKong []string
	// Assignments holds the NAME=VALUE words, if the command takes any.
	Assignments []string
	// Program holds COMMAND and its arguments.
	Program []string
	// Own holds the words before Program, and before any "--" that starts it.
	Own []string
	// NameAt and FirstArgumentAt are indices in Own. The second is 0 where there is no argument.
	NameAt, FirstArgumentAt int
	// Awaiting is the flag whose value must come next, or nil.
	Awaiting *kong.Flag
	// HasUnknownFlag means that one came before the first argument, which may thus be that flag's value.
	HasUnknownFlag bool
	// Values holds, by name, what was typed for each flag that takes a value.
	Values map[string][]string

	arguments int
}

// Split takes the words after "accel". parserFor builds a parser that knows the named commands.
func Split(words, names []string, parserFor func(names ...string) *kong.Kong) *Line {
	l := &Line{Parser: parserFor(), Own: words, Values: map[string][]string{}}
	literal, afterUnknownFlag := false, false
	for i, word := range words {
		isFlag := !literal && len(word) > 1 && word[0] == '-'
		mayBeValue := afterUnknownFlag
		afterUnknownFlag = false
		switch {
		case l.Awaiting != nil && !isFlag:
			l.Values[l.Awaiting.Name] = append(l.Values[l.Awaiting.Name], word)
			l.Awaiting = nil
		case !literal && l.isAssignment(word):
			l.Assignments = append(l.Assignments, word)
			continue
		case l.ProgramIsNext() && (word == "--" || !isFlag):
			l.endAt(words, i)
			return l
		case word == "--" && !literal:
			literal = true
		case isFlag:
			afterUnknownFlag = !l.noteFlag(word)
			l.HasUnknownFlag = l.HasUnknownFlag || afterUnknownFlag && l.arguments == 0
		case l.Command == nil && slices.Contains(names, word):
			l.Parser, l.NameAt = parserFor(word), i
			l.Command = l.Parser.Model.Children[0]
		case l.Command == nil && !mayBeValue:
			l.Parser, l.ForKong = parserFor(names...), append(l.ForKong, word)
			return l
		case l.Command != nil:
			if l.arguments == 0 {
				l.FirstArgumentAt = i
			}
			l.arguments++
		}
		l.ForKong = append(l.ForKong, word)
	}
	if l.Command == nil {
		l.Parser = parserFor(names...)
	}
	return l
}

func (l *Line) endAt(words []string, i int) {
	l.Own, l.Program = words[:i], words[i:]
	if words[i] == "--" {
		l.Program = words[i+1:]
	}
	if len(l.Program) > 0 {
		l.ForKong = append(l.ForKong, programArgument)
	}
}

// noteFlag reports whether the flag is known.
func (l *Line) noteFlag(word string) (known bool) {
	name, value, hasValue := strings.Cut(word, "=")
	flag := l.Flag(name)
	l.Awaiting = nil
	switch {
	case flag == nil || flag.IsBool():
	case hasValue:
		l.Values[flag.Name] = append(l.Values[flag.Name], value)
	default:
		l.Awaiting = flag
	}
	return flag != nil
}

// isAssignment reports whether a word is NAME=VALUE, and the command has the tag "assignments".
func (l *Line) isAssignment(word string) bool {
	name, _, assigns := strings.Cut(word, "=")
	return assigns && l.Command != nil && l.Command.Tag.Has("assignments") && environ.ValidName(name)
}

// Flags lists those that are allowed here.
func (l *Line) Flags() []*kong.Flag {
	if l.Command == nil {
		return l.Parser.Model.Flags
	}
	return slices.Concat(l.Parser.Model.Flags, l.Command.Flags)
}

// Flag returns the flag that a word such as --count or -v names, or nil.
func (l *Line) Flag(word string) *kong.Flag {
	for _, flag := range l.Flags() {
		if word == "--"+flag.Name || word == "-"+string(flag.Short) {
			return flag
		}
	}
	return nil
}

// NextArgument is the positional argument that is due, or nil.
func (l *Line) NextArgument() *kong.Positional {
	if l.Command == nil || l.arguments >= len(l.Command.Positional) {
		return nil
	}
	return l.Command.Positional[l.arguments]
}

// ProgramIsNext reports whether the next word that is no flag would be COMMAND.
func (l *Line) ProgramIsNext() bool {
	next := l.NextArgument()
	return next != nil && next.Name == programArgument && l.Awaiting == nil
}
