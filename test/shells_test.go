package test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// awkward holds what each shell would act on, if it were not quoted.
const awkward = `it's "$(touch pwned)" ` + "`touch pwned`" + ` \n \\ !! $HOME * {a,b} ; é  '\''`

func shellMachine(t *testing.T, programs ...string) *machine {
	need(t, programs...)
	m := newMachine(t, "laptop", "cpu-drivers").with("SEE="+see(t), "LANG=C.UTF-8")
	m.write("home/.config/accel/profiles.toml",
		"[profiles.awkward]\ntype = 'cpu'\nenv.TEXT = '''"+awkward+" '''\nenv.EMPTY = ''\n"+
			"[profiles.lines]\nextends = 'awkward'\nenv.LINES_AND_ESCAPE = \"one\\n\\ntwo\\u001b[2J\\n\"\n")
	return m
}

func hookFor(shell string) string {
	if shell == "fish" {
		return "accel init fish | source\n"
	}
	return `eval "$(accel init ` + shell + `)"` + "\n"
}

func TestUseSwitchesAndRestores(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			m := shellMachine(t, shell).with(
				"SYCL_DEVICE_FILTER=", "OCL_ICD_FILENAMES=libpocl.so.2", "TEXT=caf\xe9 '\\", "ZE_AFFINITY_MASK=1,0")
			snapshot := func(file string) string { return "env -u _ -0 | sort -z >" + file + "\n" }
			m.write("script", hookFor(shell)+snapshot("before")+
				"accel use arc-only; see\naccel --refresh use igpu; see\n"+snapshot("using")+
				"accel use nvidia 2>/dev/null || echo refused\naccel use --help 2>help\n"+snapshot("refused")+
				"accel use lines; printenv TEXT EMPTY LINES_AND_ESCAPE\n"+
				"accel use --off && accel use --off && echo off\n"+snapshot("after")+
				"accel run cpu false || echo status\n")
			m.write("script", strings.ReplaceAll(m.read("script"), "; see\n", "; "+see(t)+"\n"))
			m.expect("opencl=1 level_zero=1 cuda= hip=\nopencl=2 level_zero=2 cuda= hip=\nrefused\n"+
				awkward+" \n\none\n\ntwo\x1b[2J\n\noff\nstatus", shell, m.path("script"))
			before, after := m.read("home/before"), m.read("home/after")
			using, refused := m.read("home/using"), m.read("home/refused")
			if before != after || using != refused || before == using {
				t.Errorf("before %q\nafter %q\nusing %q\nrefused %q", before, after, using, refused)
			}
			if !strings.Contains(m.read("home/help"), "Examples:") {
				t.Error("help should be shown, not evaluated")
			}
		})
	}
}

func TestUseWithoutTheHookGivesTheLine(t *testing.T) {
	t.Parallel()
	for shell, line := range map[string]string{
		"/bin/bash":     `eval "$(accel init bash)"`,
		"/bin/zsh":      "~/.zshrc",
		"/usr/bin/fish": "accel init fish | source",
	} {
		newMachine(t).with("SHELL="+shell).expectMessage(125, []string{line}, "accel", "use", "cpu")
	}
}

func TestAliasTakesFlagsAfterIt(t *testing.T) {
	t.Parallel()
	for shell, preamble := range map[string]string{"bash": "shopt -s expand_aliases\n", "zsh": "", "fish": ""} {
		m := shellMachine(t, shell)
		m.write("script", preamble+hookFor(shell)+
			"alias arc='accel run arc-only'\narc $SEE\narc --backend opencl printenv ONEAPI_DEVICE_SELECTOR\n")
		m.expect("opencl=1 level_zero=1 cuda= hip=\nopencl:gpu", shell, m.path("script"))
	}
}

func TestEnvIsQuotedForEachShell(t *testing.T) {
	t.Parallel()
	for shell, evaluate := range map[string]string{
		"sh": `eval "$(accel env %s)"`, "zsh": `eval "$(accel env %s)"`,
		"fish": "accel env --format fish %s | source", "tcsh": "eval \"`accel env --format csh %s`\"",
	} {
		m := shellMachine(t, shell).with("SYCL_BE=PI_OPENCL")
		m.write("script", strings.ReplaceAll(evaluate, "%s", "awkward")+" && printenv TEXT\nprintenv SYCL_BE\n$SEE\n")
		m.expect(awkward+" \nopencl=31 level_zero= cuda= hip=", shell, m.path("script"))
		m.write("script", strings.ReplaceAll(evaluate, "%s", "nvidia")+" || echo failed\n")
		got := m.run(shell, m.path("script"))
		if got.stdout != "failed\n" || !strings.Contains(got.stderr, `no device matches "nvidia"`) {
			t.Errorf("%s: %+v", shell, got)
		}
	}
	shellMachine(t).expectMessage(125, []string{"LINES_AND_ESCAPE", "csh"}, "accel", "env", "--format", "csh", "lines")
}

func TestDirenv(t *testing.T) {
	t.Parallel()
	m := shellMachine(t, "direnv")
	m.write("home/project/.envrc", `eval "$(accel env arc-only)"`+"\n")
	m.expect("", "direnv", "allow", "project")
	if got := m.run("direnv", "exec", "project", see(t)); got.stdout != "opencl=1 level_zero=1 cuda= hip=\n" {
		t.Errorf("got %+v", got)
	}
}

// terminal is a shell in a real terminal of 100 columns.
type terminal struct{ *machine }

func openTerminal(t *testing.T, m *machine, command string) terminal {
	need(t, "tmux")
	term := terminal{m.with("SHELL=/bin/sh")}
	term.tmux("new-session", "-d", "-x", "100", "-y", "50", command)
	t.Cleanup(func() { term.tmux("kill-server") })
	return term
}

func (term terminal) tmux(args ...string) string {
	return term.run(append([]string{"tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket"}, args...)...).stdout
}

// await returns the screen, with its colours, once it shows the pattern.
func (term terminal) await(pattern string) string {
	eventually(screenOnFailure{term.t, term}, "the terminal shows "+pattern, func() bool {
		return regexp.MustCompile("(?m)" + pattern).MatchString(term.tmux("capture-pane", "-p"))
	})
	return term.tmux("capture-pane", "-p", "-e")
}

type screenOnFailure struct {
	tester
	term terminal
}

func (s screenOnFailure) Fatal(args ...any) {
	s.tester.Fatal(append(args, "\n", s.term.tmux("capture-pane", "-p"))...)
}

func TestCompletionInARealTerminal(t *testing.T) {
	t.Parallel()
	for _, shell := range []struct{ name, command, setUp string }{
		{
			"bash", "bash --norc",
			"PS1='ready> '; complete -W frobnicate tool; . /usr/share/bash-completion/bash_completion",
		},
		{
			"bash", "bash --norc",
			"PS1='ready> '; _tool() { COMPREPLY=(frobnicate); }; complete -F _tool tool",
		},
		{
			"zsh", "zsh -f",
			"PS1='ready> '; _tool() { compadd frobnicate; }; autoload -Uz compinit; compinit -u; compdef _tool tool",
		},
		{
			"fish", "fish",
			"function fish_prompt; echo 'ready> '; end; set fish_autosuggestion_enabled 0; " +
				"complete -c tool -f -a frobnicate",
		},
	} {
		t.Run(shell.name, func(t *testing.T) {
			t.Parallel()
			m := shellMachine(t, shell.name, "/usr/share/bash-completion/bash_completion")
			m.configure("libpocl.so.2", "log $MACHINE/loads")
			m.write("home/rc", shell.setUp+"\nalias tool=true\n"+hookFor(shell.name))
			m.write("home/project.toml", "[profiles.from-a-flag]\n")
			if shell.name == "zsh" {
				m.write("home/rc", strings.ReplaceAll(m.read("home/rc"), "alias tool=true", "tool() { :; }"))
			}
			term := openTerminal(t, m, shell.command)
			term.tmux("send-keys", "source ./rc", "Enter")
			term.await("^ready>")
			for typed, want := range map[string]string{
				"accel expl":                                "accel explain",
				"accel run arc-":                            "accel run arc-only",
				"accel run nvidia,poc":                      "accel run nvidia,pocl-cpu",
				"accel run gpu+poc":                         "accel run gpu+pocl-cpu",
				"accel run gpu A=1 printen":                 "accel run gpu A=1 printenv",
				"accel run gpu --per":                       "accel run gpu --per-rank",
				"accel run gpu --match ven":                 "accel run gpu --match vendor=",
				"accel run gpu --match vendor=nv":           "accel run gpu --match vendor=nvidia",
				"accel env --format=fi":                     "accel env --format=fish",
				"accel run --profiles proj":                 "accel run --profiles project.toml",
				"accel run --profiles project.toml from":    "accel run --profiles project.toml from-a-flag",
				"accel run gpu printen":                     "accel run gpu printenv",
				"accel run --match vendor=amd gpu tool fro": "accel run --match vendor=amd gpu tool frobnicate",
			} {
				term.tmux("send-keys", "C-u", typed, "Tab")
				term.await("^ready> " + regexp.QuoteMeta(want) + "$")
			}
			term.tmux("send-keys", "C-u", "accel run intel-", "Tab", "Tab")
			term.await("intel-gpu .*Every Intel GPU")
			if m.read("loads") != "" {
				t.Error("init or completion probed")
			}
			term.tmux("send-keys", "C-u", "accel run gpu:", "Tab", "Tab")
			term.await(`1 .*0x46a6`)
		})
	}
}

func TestColourOnlyOnATerminalThatWantsIt(t *testing.T) {
	t.Parallel()
	for variable, coloured := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false} {
		m := newMachine(t, "laptop", "broken", "amd")
		term := openTerminal(t, m, "export "+variable+"; accel devices; accel doctor; sleep 600")
		screen := term.await(`\d+ errors?, `)
		if strings.Contains(screen, "\x1b[") != coloured {
			t.Errorf("with %s:\n%s", variable, screen)
		}
		plain := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(screen, "")
		table := slices.DeleteFunc(lines(plain), func(line string) bool { return !strings.Contains(line, "0000:") })
		for _, line := range table {
			if strings.Index(line, "0000:") != strings.Index(table[0], "0000:") {
				t.Errorf("the table is not aligned:\n%s", screen)
			}
		}
	}
}
