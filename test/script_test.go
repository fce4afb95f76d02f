package test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs testdata/script. Beside testscript's own commands, a script has:
//
//	machine PART...            install files of testdata/machines
//	add DIRECTIVE...           apply one of their directives
//	configure LIBRARY WORD...  add a line to a simulated driver's configuration
//	set-card SERIAL FIELDS     change what NVIDIA's simulated drivers say of a card
//	sees LINE COMMAND...       run COMMAND with `see` after it, which must print LINE
//	draws LINE COMMAND...      the same with `see_graphics`
//	stderr-lines COUNT         the last command said that many lines, beside any "waiting for"
//	exits STATUS COMMAND...    run COMMAND, which must end with STATUS; after 125, check the cause with stderr
//	copy-example FILE          copy profiles.example.toml
func TestScripts(t *testing.T) {
	t.Parallel()
	machineOf := func(script *testscript.TestScript) *machine { return script.Value("machine").(*machine) }
	type commands = map[string]func(script *testscript.TestScript, negated bool, args []string)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			m := &machine{t: env.T(), dir: filepath.Join(env.WorkDir, "machine")}
			m.install()
			env.Values["machine"] = m
			env.Vars = append(env.Vars, m.environment()...)
			return nil
		},
		Cmds: commands{
			"machine": func(script *testscript.TestScript, _ bool, args []string) {
				m := machineOf(script)
				m.install(args...)
				script.Setenv("PATH", filepath.Dir(see(m.t))+":"+script.Getenv("PATH"))
			},
			"add": func(script *testscript.TestScript, _ bool, args []string) { machineOf(script).apply(args...) },
			"configure": func(script *testscript.TestScript, _ bool, args []string) {
				machineOf(script).configure(args[0], strings.Join(args[1:], " "))
			},
			"set-card": func(script *testscript.TestScript, _ bool, args []string) {
				serial, err := strconv.Atoi(args[0])
				script.Check(err)
				machineOf(script).setCard(serial, args[1])
			},
			"sees": func(script *testscript.TestScript, _ bool, args []string) {
				script.Check(script.Exec("env", append(args[1:], "see")...))
				if got := strings.TrimSpace(script.ReadFile("stdout")); got != args[0] {
					script.Fatalf("the program saw %q, not %q", got, args[0])
				}
			},
			"draws": func(script *testscript.TestScript, _ bool, args []string) {
				script.Check(script.Exec("env", append(args[1:], seeGraphics(machineOf(script).t))...))
				if got := strings.TrimSpace(script.ReadFile("stdout")); got != args[0] {
					script.Fatalf("the program saw %q, not %q", got, args[0])
				}
			},
			"stderr-lines": func(script *testscript.TestScript, _ bool, args []string) {
				said := waitingLine().ReplaceAllString(script.ReadFile("stderr"), "")
				if strconv.Itoa(strings.Count(said, "\n")) != args[0] {
					script.Fatalf("want %s lines on stderr, got %q", args[0], said)
				}
			},
			"exits": func(script *testscript.TestScript, _ bool, args []string) {
				status := 0
				if failure := new(exec.ExitError); errors.As(script.Exec("env", args[1:]...), &failure) {
					status = failure.ExitCode()
				}
				if strconv.Itoa(status) != args[0] {
					script.Fatalf("the status was %d, not %s", status, args[0])
				}
			},
			"copy-example": func(script *testscript.TestScript, _ bool, args []string) {
				example, err := os.ReadFile("../profiles.example.toml")
				script.Check(err)
				script.Check(os.WriteFile(script.MkAbs(args[0]), example, 0o644))
			},
		},
	})
}
