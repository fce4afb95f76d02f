package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/program"
	"github.com/accel/accel/internal/quote"
	"github.com/accel/accel/profiles"
)

// guess adds to an error the command that was likely meant, where devices were named as other tools name them.
func (inv *invocation) guess(words []string, err error) {
	fault := new(hint.Error)
	if inv.line.Command == nil || !errors.As(err, &fault) {
		return
	}
	host, err := inv.load()
	if err != nil {
		return
	}
	words, list := withoutIndexFlag(words, len(inv.line.Own))
	line := (&invocation{}).split(words)
	takesProfile := line.Flag("--per-rank") != nil
	if !takesProfile || line.FirstArgumentAt == 0 || line.HasUnknownFlag {
		return
	}
	at := line.FirstArgumentAt
	typed := words[at]
	_, unknown := host.Set.Chain(typed, profiles.Flags{})
	var meant []string
	switch {
	case unknown == nil && list != "" && host.Set.Has(typed):
		meant = []string{typed + ":" + list}
	case unknown == nil:
	case isProgram(typed, inv.env) && (list != "" || strings.Contains(typed, "/") || !isMisspelt(typed, host.Set)):
		meant = []string{strings.TrimSuffix("gpu:"+list, ":"), typed}
	default:
		meant = inOurWords(typed)
	}
	if meant == nil {
		return
	}
	const most = 24
	command := slices.Concat([]string{"accel"}, words[:at], meant, words[at+1:min(len(words), at+most)])
	for i, word := range command {
		command[i] = quote.Word(word)
	}
	if len(words) > at+most {
		command = append(command, "...")
	}
	fault.Hints = []string{"did you mean: " + strings.Join(command, " ")}
}

func isProgram(word string, env []string) bool {
	return strings.Contains(word, "/") || program.Inspect(word, env).Path != ""
}

// isMisspelt tells a word that is one step from a profile's name, though some program has it too.
func isMisspelt(word string, set *profiles.Set) bool {
	all, _ := set.All(profiles.Flags{})
	return len(word) > 2 && slices.ContainsFunc(all, func(profile profiles.Profile) bool { return strings.HasPrefix(profile.Name, word) })
}

func isList(text string) bool {
	return text != "" && '0' <= text[0] && text[0] <= '9' && strings.Trim(text, "0123456789,-") == ""
}

// withoutIndexFlag takes out the likes of --gpu 1 and --match index=1, and returns the numbers.
func withoutIndexFlag(words []string, own int) (rest []string, list string) {
	for i, word := range words[:min(own+1, len(words))] {
		end := i + 1
		flag, value, joined := strings.Cut(word, "=")
		if !joined && end < len(words) {
			value, end = words[end], end+1
		}
		key, numbers, _ := strings.Cut(strings.ToLower(value), "=")
		if flag == "--match" && slices.Contains(strings.Fields("index id gpu number"), key) && isList(numbers) {
			return slices.Concat(words[:i], words[end:]), numbers
		}
		if slices.Contains(strings.Fields("-g -i --gpu --gpus --gpu-id --device --devices --index --id"), flag) && isList(value) {
			return slices.Concat(words[:i], words[end:]), value
		}
	}
	return words, ""
}

// inOurWords returns what stands for the likes of 1, cuda:1, gpu1, an address or a UUID, or nil.
func inOurWords(typed string) []string {
	for _, key := range []string{"pci", "uuid"} {
		if profiles.Accepts(key, typed) && !isList(typed) {
			return []string{"--match", key + "=" + typed, "all"}
		}
	}
	typed = strings.ToLower(typed)
	name := strings.TrimRight(typed, "0123456789,-")
	list := strings.TrimLeft(typed[len(name):], "-")
	profile := map[string]string{
		"": "gpu", "gpu": "gpu", "device": "gpu", "cuda": "nvidia", "nvidia": "nvidia", "hip": "amd", "rocm": "amd", "amd": "amd",
		"xpu": "intel-gpu", "level_zero": "intel-gpu", "level_zero:gpu": "intel-gpu", "intel": "intel-gpu", "intel-gpu": "intel-gpu",
	}[strings.TrimRight(name, ":._#")]
	meant, complete := strings.TrimSuffix(profile+":"+list, ":"), isList(list) || list == "" && !strings.HasSuffix(name, ":")
	if profile != "" && meant != typed && complete {
		return []string{meant}
	}
	return nil
}
