// Package completion works out, from kong's model, what may follow on an accel command line.
package completion

import (
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/accel/accel/profiles"
)

// Result tells the shell what to offer.
type Result struct {
	// Action is "words", "files", or "command N" where the target's own line starts at word N,
	// with "accel" as word 0.
	Action     string
	Candidates []Candidate
}

// Candidate is one way to finish the word at the cursor.
type Candidate struct{ Word, Description string }

// line is what the words before the cursor have settled.
type line struct {
	node        *kong.Node
	positionals int
	// awaiting is the flag whose value comes next, or nil.
	awaiting *kong.Flag
	files    []string
	load     func(files []string) []profiles.Profile
}

// Complete takes the words after "accel", of which the last is at the cursor. load lists the
// profiles, given the files of --profiles. Bash makes words of "=" and ":", and says so by split.
func Complete(root *kong.Node, words []string, split bool, load func(files []string) []profiles.Profile) Result {
	positions := make([]int, len(words))
	for i := range positions {
		positions[i] = i + 1
	}
	if split {
		words, positions = rejoin(words)
	}
	l := line{node: root, load: load}
	last := len(words) - 1
	for i, word := range words {
		if l.awaiting == nil && l.expectsCommand() {
			if word == "--" && i < last {
				return Result{Action: "command " + strconv.Itoa(positions[i+1])}
			}
			if !strings.HasPrefix(word, "-") {
				return Result{Action: "command " + strconv.Itoa(positions[i])}
			}
		}
		if i < last {
			l.take(word)
		}
	}
	current := words[last]
	result := l.offer(current)
	result.Candidates = slices.DeleteFunc(result.Candidates, func(c Candidate) bool { return !strings.HasPrefix(c.Word, current) })
	if split { // bash replaces only what follows the last break
		for i := range result.Candidates {
			result.Candidates[i].Word = result.Candidates[i].Word[strings.LastIndexAny(current, "=:")+1:]
		}
	}
	return result
}

func rejoin(pieces []string) (words []string, positions []int) {
	isBreak := func(piece string) bool { return piece == "=" || piece == ":" }
	for i, piece := range pieces {
		if i > 0 && (isBreak(piece) || isBreak(pieces[i-1])) {
			words[len(words)-1] += piece
		} else {
			words, positions = append(words, piece), append(positions, i+1)
		}
	}
	return words, positions
}

func (l *line) positional() *kong.Positional {
	if l.positionals < len(l.node.Positional) {
		return l.node.Positional[l.positionals]
	}
	return nil
}

func (l *line) expectsCommand() bool { return l.positional() != nil && l.positional().Passthrough }

func (l *line) flags() []*kong.Flag { return slices.Concat(l.node.AllFlags(true)...) }

func (l *line) flag(word string) *kong.Flag {
	for _, flag := range l.flags() {
		if word == "--"+flag.Name && !flag.IsBool() {
			return flag
		}
	}
	return nil
}

func (l *line) take(word string) {
	name, value, hasValue := strings.Cut(word, "=")
	switch flag := l.flag(name); {
	case l.awaiting != nil:
		l.note(l.awaiting, word)
		l.awaiting = nil
	case flag != nil && hasValue:
		l.note(flag, value)
	case strings.HasPrefix(word, "-"):
		l.awaiting = flag
	default:
		if child := slices.IndexFunc(l.node.Children, func(node *kong.Node) bool { return node.Name == word }); child >= 0 {
			l.node = l.node.Children[child]
		} else {
			l.positionals++
		}
	}
}

func (l *line) note(flag *kong.Flag, value string) {
	if flag.Name == "profiles" {
		l.files = append(l.files, value)
	}
}

func (l *line) offer(current string) Result {
	result := Result{Action: "words"}
	name, value, hasValue := strings.Cut(current, "=")
	switch flag := l.flag(name); {
	case l.awaiting != nil:
		return l.values(l.awaiting.Value, "", current)
	case flag != nil && hasValue:
		return l.values(flag.Value, name+"=", value)
	case strings.HasPrefix(current, "-"):
		for _, flag := range l.flags() {
			result.Candidates = append(result.Candidates, Candidate{"--" + flag.Name, strings.TrimSuffix(flag.Help, ".")})
		}
	case l.positional() != nil:
		return l.values(l.positional(), "", current)
	default:
		for _, child := range l.node.Children {
			result.Candidates = append(result.Candidates, Candidate{child.Name, strings.TrimSuffix(child.Help, ".")})
		}
	}
	return result
}

// values offers the values of a flag or an argument. typed is the value so far, which follows prefix.
func (l *line) values(of *kong.Value, prefix, typed string) Result {
	result := Result{Action: "words"}
	key := strings.ReplaceAll(of.Name, "-", "_")
	if matchKey, rest, hasKey := strings.Cut(typed, "="); of.Name == "match" && hasKey {
		key, prefix, typed = matchKey, prefix+matchKey+"=", rest
	}
	prefix += typed[:strings.LastIndexByte(typed, ',')+1]
	add := func(suffix string, words ...string) {
		for _, word := range words {
			result.Candidates = append(result.Candidates, Candidate{Word: prefix + word + suffix})
		}
	}
	switch {
	case key == "profiles":
		result.Action = "files"
	case key == "profile":
		for _, profile := range l.load(l.files) {
			result.Candidates = append(result.Candidates, Candidate{prefix + profile.Name, profile.Description})
		}
	case key == "match":
		add("=", profiles.MatchKeys()...)
	case of.Enum != "":
		add("", of.EnumSlice()...)
	default:
		add("", profiles.Words(key)...)
	}
	return result
}
