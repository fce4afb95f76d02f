package test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// TestManualShowsRealOutput types each console block of the manual into bash, and compares what comes back.
// The line before a block must be one of:
//
//	<!-- simulated: PART... -->  run it on these files of testdata/machines
//	<!-- unchecked: REASON -->
//
// In a block, a line of "..." stands for lines left out, and ./train is a program that runs until the block ends.
func TestManualShowsRealOutput(t *testing.T) {
	t.Parallel()
	block := regexp.MustCompile("(?:<!-- (simulated|unchecked): (.+) -->\n+)?```console\n((?s).*?)```")
	for _, page := range pages() {
		for i, match := range block.FindAllStringSubmatch(readDoc(t, page), -1) {
			mark, parts, shown := match[1], strings.Fields(match[2]), match[3]
			switch mark {
			case "":
				t.Errorf("%s: mark this block as simulated or unchecked:\n%s", page, shown)
			case "simulated":
				t.Run(fmt.Sprint(filepath.Base(page), " ", i+1), func(t *testing.T) {
					t.Parallel()
					got := typeCommands(t, parts, captures(`(?m)^\$ (.*)`, shown))
					if !sameTranscript(shown, got) {
						t.Errorf("%s shows\n%s\nbut the terminal shows\n%s", page, shown, got)
					}
				})
			}
		}
	}
}

// trainProgram reads the shell's input, which stays open for as long as the shell runs.
const trainProgram = "#!/bin/bash\nexec -a ./train cat <&3\n"

// sessionStart is the head of each block's script. await_train returns once the last job has become ./train, or failed.
const sessionStart = `exec 3<&0 </dev/null 2>&1
trap '{ kill $(jobs -p); wait; } 2>/dev/null' EXIT
await_train() {
	while read -rd '' name </proc/$!/cmdline; [[ -d /proc/$! && $name != ./train ]]; do sleep 0.05; done
} 2>/dev/null
`

// typeCommands returns the commands and their output as a terminal would show them, with the machine's paths.
func typeCommands(t *testing.T, parts, commands []string) string {
	need(t, "bash", "/bin/bash")
	script := sessionStart
	for _, command := range commands {
		script += "cat <<'END'\n$ " + command + "\nEND\n" + command + "\n"
		if regexp.MustCompile(`&( +#.*)?$`).MatchString(command) {
			script += "await_train\n"
		}
	}
	need(t, captures(`\b(clinfo|vulkaninfo)\b`, script)...)
	makeMachine := newMachine
	if strings.Contains(script, "--seal") {
		makeMachine = sealable
	}
	m := makeMachine(t, parts...)
	m.write("home/train", trainProgram)
	m.check(os.Chmod(m.path("home/train"), 0o755))

	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	shell := m.command(ctx, "bash", "--norc", "-c", script)
	_, err := shell.StdinPipe()
	m.check(err)
	transcript := waitingLine().ReplaceAllString(m.wait(shell).stdout, "")
	return strings.NewReplacer(m.path("home"), "/home/ana", m.dir, "").Replace(transcript)
}

func sameTranscript(shown, got string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(withoutWhatVaries(shown)), "\n\\.\\.\\.\n", "\n(?:.*\n)*")
	return regexp.MustCompile(`\A` + pattern + `\z`).MatchString(withoutWhatVaries(got))
}

// withoutWhatVaries evens out what differs between runs and computers, and the spacing that depends on it.
func withoutWhatVaries(transcript string) string {
	for _, rule := range []struct{ pattern, replacement string }{
		{`[ \t]+`, " "},
		{`\n+`, "\n"},
		{`pid \d+ \([^:]+:`, "pid PID (USER:"},
		{`held by \w+`, "held by USER"},
		{`until (\S+ )?\d\d:\d\d`, "until CLOCK"},
		{`\b(\d+h)?(\d+m)?[\d.]+(µs|ms|s)\b`, "TIME"},
		{` cpu [\d.]+ [MGT]iB`, " cpu MEMORY"},
		{`icd-[0-9a-f]+`, "icd-HASH"},
	} {
		transcript = regexp.MustCompile(rule.pattern).ReplaceAllString(transcript, rule.replacement)
	}
	return transcript
}
