package test

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// spaced holds what an eval without quotes would squeeze, or match against the files of scopeMachine.
const spaced = " Mixed  Case\t* ? [ab] @(a) +(b) {a,b} ~ =0 '' $HOME 1+1  "

func scopeMachine(t *testing.T, shell string) *machine {
	m := shellMachine(t, shell).with("GONE=outer")
	m.write("home/a", "")
	m.write("home/.config/accel/profiles.toml", `
[profiles.p]
extends = "arc-only"
env.TEXT = "`+spaced+`"
unset = ["GONE"]
[profiles.lines]
extends = "p"
env.BROKEN = "one\ntwo"
[profiles.path]
extends = "p"
env.PATH = "/usr/bin::/bin"
`)
	return m
}

// scopeCase runs setUp and then apply, in which ENV stands for the shell's usual way to evaluate `accel env p`.
// The plan must be in force afterwards, or, if refused names a variable, nothing must have changed.
type scopeCase struct{ setUp, apply, refused string }

func (c scopeCase) run(t *testing.T, command ...string) {
	shell := command[0]
	name := strings.Join(command, " ") + ": " + c.setUp + "; " + c.apply
	t.Run(strings.ReplaceAll(name, ",", ""), func(t *testing.T) { // the name gets into a list of drivers' paths
		t.Parallel()
		m := scopeMachine(t, shell)
		hook, evaluate, status := hookFor(shell), `eval "$(accel env p)"`, "$?"
		switch shell {
		case "dash":
			hook = ""
		case "fish":
			evaluate, status = "accel env --format fish p | source", "$status"
		case "tcsh":
			hook, evaluate, status = "", "eval \"`accel env --format csh p`\"", "$status"
		}
		m.write("home/script", hook+c.setUp+"\n/usr/bin/env -0 >before\n"+strings.ReplaceAll(c.apply, "ENV", evaluate)+
			"\n/bin/echo "+status+"\n/usr/bin/env -0 >after\n")
		got := m.run(append(command, "script")...)
		before, after := exported(m, "before"), exported(m, "after")
		if c.refused != "" {
			if got.stdout != "125\n" || !strings.Contains(got.stderr, c.refused) || !slices.Equal(before, after) {
				t.Errorf("want 125, %s named and no change; got %+v\nbefore %q\nafter  %q",
					c.refused, got, before, after)
			}
			return
		}
		missing := func(entry string) bool { return !slices.Contains(after, entry) }
		stray := regexp.MustCompile(`^(GONE=|\w*_accel_)`).MatchString
		planned := []string{"TEXT=" + spaced, "ZE_AFFINITY_MASK=1", "ACCEL_PROFILE=p"}
		inForce := !slices.ContainsFunc(planned, missing) && !slices.ContainsFunc(after, stray)
		if got.stdout != "0\n" || got.stderr != "" || !inForce {
			t.Errorf("want the plan in force; got %+v\nafter %q", got, after)
		}
	})
}

// exported is the environment that a child wrote to a file.
func exported(m *machine, file string) []string {
	entries := strings.Split(m.read("home/"+file), "\x00")
	slices.Sort(entries)
	return slices.DeleteFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, "_=") })
}

// bothWays runs each case, unless it says how to apply the plan, through env and through use.
func bothWays(t *testing.T, cases []scopeCase, command ...string) {
	for _, c := range cases {
		c.apply = cmp.Or(c.apply, "APPLY")
		if !strings.Contains(c.apply, "APPLY") {
			c.run(t, command...)
			continue
		}
		scopeCase{c.setUp, strings.ReplaceAll(c.apply, "APPLY", "ENV"), c.refused}.run(t, command...)
		if command[0] != "dash" && command[0] != "tcsh" {
			scopeCase{c.setUp, strings.ReplaceAll(c.apply, "APPLY", "accel use p"), c.refused}.run(t, command...)
		}
	}
}

func TestScopesOfEverySh(t *testing.T) {
	t.Parallel()
	for _, command := range [][]string{{"dash"}, {"bash"}, {"bash", "--posix"}, {"zsh"}} {
		bothWays(t, []scopeCase{
			{apply: "eval $(accel env p)"},
			{apply: "eval $(accel env lines)", refused: "BROKEN"},
			{setUp: "IFS=', '", apply: "eval $(accel env p)", refused: "TEXT"},
			{setUp: "accel env p >file", apply: ". ./file"},
			{apply: `eval "$(accel env p | grep -E 'export|unset')"`},
			{apply: `eval "$(accel env p | grep -v ONEAPI_DEVICE_SELECTOR)"`},
			{setUp: "TEXT=unexported; set -aeuC"},
			{setUp: "readonly TEXT=kept", refused: "TEXT"},
			{setUp: "readonly GONE", refused: "GONE"},
		}, command...)
	}
	scopeCase{setUp: "alias unset=:", apply: "ENV"}.run(t, "dash")
	scopeCase{setUp: "alias export=:", apply: "ENV", refused: "does not come out"}.run(t, "dash")
	scopeCase{apply: "TEXT=prefix GONE=prefix ENV"}.run(t, "dash")
}

func TestScopesOfBash(t *testing.T) {
	t.Parallel()
	both := []scopeCase{
		{apply: "TEXT=prefix GONE=prefix ZE_AFFINITY_MASK=0,1 APPLY"},
		{apply: "f() { local TEXT=local GONE=local; APPLY; }; g() { local -x GONE=middle; f; }; g"},
		{apply: "f() { local -r TEXT=local; APPLY; }; f", refused: "TEXT"},
		{setUp: "shopt -s localvar_unset", apply: "f() { local GONE; APPLY; }; f", refused: "GONE"},
		{apply: "CUDA_DEVICE_ORDER=PCI_BUS_ID accel use p", refused: "CUDA_DEVICE_ORDER"},
		{apply: "ACCEL_PROBE_TIMEOUT=100s accel use p"},
		{setUp: "declare -i TEXT; declare -a ZE_AFFINITY_MASK=(0 1); declare -u ACCEL_PROFILE"},
		{setUp: "declare -A TEXT=([k]=v); unset GONE; declare -n GONE=HOME ACCEL_PROFILE=other"},
		{setUp: "shopt -s extglob failglob", apply: "eval $(accel env p)"},
	}
	bothWays(t, both, "bash")
	bothWays(t, both[:2], "bash", "--posix")
	bothWays(t, []scopeCase{
		{setUp: "export() { :; }", refused: "does not come out"},
		{setUp: "unset() { :; }; test() { :; }; declare() { :; }"},
		{setUp: "eval() { :; }", apply: "accel use p"},
	}, "bash")
}

func TestScopesOfZsh(t *testing.T) {
	t.Parallel()
	bothWays(t, []scopeCase{
		{apply: "ZE_AFFINITY_MASK=0,1 accel use --count 1 gpu", refused: "ZE_AFFINITY_MASK"},
		{setUp: "export ZE_AFFINITY_MASK=1", apply: "ZE_AFFINITY_MASK=1 accel use gpu", refused: "ZE_AFFINITY_MASK"},
		{setUp: "export ZE_AFFINITY_MASK=0,1", apply: "ACCEL_PROBE_TIMEOUT=100s accel use p"},
		{apply: "GONE=prefix accel use p", refused: "GONE"},
		{setUp: "accel use p", apply: "TEXT=$TEXT accel use --off", refused: "TEXT"},
		{apply: "f() { local TEXT=local; accel use p; }; f", refused: "TEXT"},
		{apply: "f() { local TEXT=local; ENV; echo $?; /usr/bin/env -0 >after; exit; }; f"},
		{setUp: "export SYCL_BE=hidden", apply: "f() { local SYCL_BE; accel use p; }; f", refused: "SYCL_BE"},
		{apply: "f() { local -x CUDA_DEVICE_ORDER=PCI_BUS_ID; accel use p; }; f", refused: "CUDA_DEVICE_ORDER"},
		{setUp: "typeset -i TEXT; typeset -a ZE_AFFINITY_MASK=(0 1); typeset -u ACCEL_PROFILE"},
		{setUp: "typeset -L3 TEXT; typeset -Z3 ZE_AFFINITY_MASK; typeset -R3 ACCEL_PROFILE"},
		{setUp: "typeset -A TEXT; typeset -F ZE_AFFINITY_MASK"},
		{setUp: "typeset -T TEXT text", apply: "APPLY && [[ $text == $TEXT ]]"},
		{setUp: "setopt ksh_arrays sh_word_split glob_subst rc_quotes " +
			"warn_create_global warn_nested_var err_return no_unset"},
		{setUp: "emulate sh"},
		{setUp: "export() { :; }; unset() { :; }"},
		{setUp: "alias unset=: typeset=: builtin=:"},
	}, "zsh")
}

func TestScopesOfFish(t *testing.T) {
	t.Parallel()
	bothWays(t, []scopeCase{
		{apply: "eval (accel env --format fish p)"},
		{setUp: "set -g TEXT un exported; set -g --path ACCEL_PROFILE a b"},
		{setUp: "set -Ux TEXT universal"},
		{
			setUp:   "set -Ux GONE universal 2>/dev/null; set -gx TEXT 'a b' ''; set -g ACCEL_PROFILE unexported",
			refused: "GONE",
		},
		{apply: "function f; set -l TEXT local; APPLY; end; f", refused: "TEXT"},
		{apply: "function f; set -fx GONE local; APPLY; end; f", refused: "GONE"},
		{apply: `function f; APPLY; and test "$argv" = mine; end; f mine`},
		{apply: "ZE_AFFINITY_MASK=0,1 accel use --count 1 gpu", refused: "ZE_AFFINITY_MASK"},
		{apply: "CUDA_DEVICE_ORDER=PCI_BUS_ID accel use p", refused: "CUDA_DEVICE_ORDER"},
		{apply: "ACCEL_PROBE_TIMEOUT=100s accel use p"},
		{apply: "GONE=prefix eval (accel env --format fish p)", refused: "GONE"},
		{apply: "accel use path", refused: "PATH"}, // fish writes . for the empty entry
		{setUp: "accel use p", apply: "TEXT=$TEXT accel use --off", refused: "TEXT"},
	}, "fish")
}

func TestScopesOfTcsh(t *testing.T) {
	t.Parallel()
	bothWays(t, []scopeCase{
		{apply: "eval `accel env --format csh p`"},
		{setUp: "accel env --format csh p >file", apply: "source file"},
		{setUp: "set -r TEXT=shell GONE=shell"},
		{setUp: "alias setenv true; alias unsetenv true; alias set true"},
		{setUp: "set backslash_quote noclobber"},
		{setUp: "set -r path = ( $path )", apply: "eval \"`accel env --format csh path`\"", refused: "PATH"},
	}, "tcsh", "-f")
}

func TestUseOffRefusesAReadOnlyVariable(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh"} {
		scopeCase{"accel use p; readonly TEXT", "accel use --off", "TEXT"}.run(t, shell)
	}
}

func TestEnvNeverRunsAValueAsArithmetic(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh"} {
		m := shellMachine(t, shell)
		m.write("home/sum.toml", "[profiles.sum]\ntype = 'cpu'\nenv.TEXT = 'a[$(echo ran >ran)]'\n")
		m.expect("a[$(echo ran >ran)]", shell, "-c",
			`typeset -a a; typeset -i TEXT; eval "$(accel env --profiles sum.toml sum)"; printenv TEXT`)
		if m.read("home/ran") != "" {
			t.Errorf("%s ran the value", shell)
		}
	}
}

func TestZshHookLeavesTheProgramAsItWas(t *testing.T) {
	t.Parallel()
	m := shellMachine(t, "zsh")
	const report = ` run cpu sh -c 'env | grep -e _accel -e ^ONCE; ls /proc/$$/fd; echo written >&7' 7>&1` + "\n"
	want := m.run("zsh", "-c", "ONCE=1 accel"+report).stdout
	if !strings.HasSuffix(want, "written\n") {
		t.Fatalf("without the hook: %q", want)
	}
	launch := "ONCE=1 accel" + report
	m.expect(want+want+"0", "zsh", "-c", hookFor("zsh")+launch+launch+"env | grep -c _accel || true")
}

func TestRefusalLeavesAnInteractiveShellRunning(t *testing.T) {
	t.Parallel()
	const sh = "readonly TEXT\neval \"$(accel env p)\"; echo status $?; printenv GONE\n"
	for _, c := range []struct{ shell, command, typed string }{
		{"dash", "dash", sh},
		{"bash", "bash --norc --posix", sh},
		{"zsh", "zsh -f", sh},
		{"fish", "fish", "set -l TEXT\naccel env --format fish p | source; echo status $status; printenv GONE\n"},
		{
			"tcsh", "tcsh -f",
			"set -r path = ( $path )\neval \"`accel env --format csh path`\"; echo status $status; printenv GONE\n",
		},
	} {
		t.Run(c.shell, func(t *testing.T) {
			t.Parallel()
			term := openTerminal(t, scopeMachine(t, c.shell), c.command)
			term.tmux("send-keys", "-l", c.typed)
			term.await("status 125\nouter$")
			term.await("(accel: error|unset): .*(TEXT|PATH)") // dash names the variable itself
		})
	}
}

// A shell may have been started before an upgrade, and so have a hook that does no more than this.
func TestUseNeedsOnlyAPlainHook(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh"} {
		const hook = `accel() { local code; code=$(command accel --hook=sh "$@") && eval "$code"; }`
		scopeCase{setUp: hook, apply: "accel use p"}.run(t, shell)
	}
}
