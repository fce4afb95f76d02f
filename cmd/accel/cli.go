package main

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/accel/accel/cmd/accel/internal/ui"
	"github.com/accel/accel/internal/hint"
)

// invocation is what every command is given.
type invocation struct {
	globalFlags
	args, env []string
	host      string
	started   time.Time
	// out is stdout, and log is stderr.
	out, log *ui.Printer
}

type globalFlags struct {
	Profiles []string `help:"Read one more profile file." placeholder:"FILE" sep:"none"`
	Refresh  bool     `help:"Ask the drivers again, and not the cache."`
	Verbose  bool     `help:"Say more." short:"v"`
	// Hook is the format that the shell function of `accel init` evaluates. It is the first argument.
	Hook string `hidden:""`
}

type command interface {
	run(*invocation) error
	examples() string
}

type commandEntry struct {
	name, help string
	command    command
}

func commands() []commandEntry {
	return []commandEntry{
		{"run", "Run a command on a profile's devices.", &runCommand{}},
		{"env", "Print the variables that put a profile in force.", &envCommand{}},
		{"use", "Put a profile in force in this shell.", &useCommand{}},
		{"devices", "List the devices that are present.", &devicesCommand{}},
		{"profiles", "List the profiles.", &profilesCommand{}},
		{"explain", "Show what a profile would keep, hide and set, and why.", &explainCommand{}},
		{"check", "Verify a profile by asking the real loaders.", &checkCommand{}},
		{"doctor", "Find out why a device does not show.", &doctorCommand{}},
		{"init", "Print the shell code for `accel use` and completion.", &initCommand{}},
	}
}

const mainExamples = `
accel devices
accel run arc-only ./mandelbrot
srun accel run --per-rank gpu ./solver`

// errHelped ends parsing once help has been printed.
var errHelped = errors.New("help was shown")

func dispatch(inv *invocation) error {
	args := inv.args[1:]
	if len(args) > 0 && args[0] == completeMarker {
		return complete(inv, args[1:])
	}
	if len(args) == 0 {
		args = []string{"--help"}
	} else if args[0] == "help" {
		args = append(slices.Clone(args[1:]), "--help")
	}
	// Building kong's model is the largest part of a warm launch. A run without flags needs none of
	// it, and any other command only its own part.
	if len(args) > 2 && args[0] == "run" && !strings.HasPrefix(args[1], "-") && !strings.HasPrefix(args[2], "-") {
		return (&runCommand{Profile: args[1], Command: args[2:]}).run(inv)
	}
	entries := commands()
	if named := slices.IndexFunc(entries, func(entry commandEntry) bool { return entry.name == args[0] }); named >= 0 {
		entries = entries[named : named+1]
	}
	chosen, err := parse(inv, entries, args)
	if errors.Is(err, errHelped) {
		return nil
	}
	if err == nil {
		err = chosen.run(inv)
	}
	if _, isEnv := chosen.(*envCommand); err != nil && (isEnv || chosen == nil && slices.Contains(args, "env")) {
		failEval(inv)
	}
	return err
}

// parse returns the command as far as it could tell, even beside an error.
func parse(inv *invocation, entries []commandEntry, args []string) (command, error) {
	helpTo := inv.out
	if strings.HasPrefix(args[0], "--hook=") {
		helpTo = inv.log // stdout is about to be evaluated
	}
	parser, err := newParser(inv, entries, helpTo)
	if err != nil {
		return nil, err
	}
	context, err := parser.Parse(args)
	if failure := new(kong.ParseError); errors.As(err, &failure) {
		context = failure.Context
	}
	var chosen command
	topic := "accel"
	if context != nil && context.Selected() != nil {
		chosen, topic = context.Selected().Target.Addr().Interface().(command), "accel "+context.Selected().Name
	}
	if err != nil && !errors.Is(err, errHelped) {
		return chosen, hint.Errorf("%v", err).Hintf("see `%s --help`", topic)
	}
	return chosen, err
}

func newParser(inv *invocation, entries []commandEntry, helpTo *ui.Printer) (*kong.Kong, error) {
	grammar := &struct {
		*globalFlags
		Version versionFlag `help:"Print the version and the commit."`
	}{globalFlags: &inv.globalFlags}
	options := []kong.Option{
		kong.Name("accel"),
		kong.Description("Run a program so that it sees a profile's devices and no others."),
		kong.Writers(helpTo, inv.log),
		kong.Help(printHelp),
		kong.ConfigureHelp(kong.HelpOptions{NoAppSummary: true, Compact: true, FlagsLast: true, WrapUpperBound: ui.Width}),
		kong.KindMapper(reflect.String, kong.MapperFunc(decodeBytes)),
	}
	for _, entry := range entries {
		options = append(options, kong.DynamicCommand(entry.name, entry.help, "", entry.command))
	}
	return kong.New(grammar, options...)
}

// decodeBytes keeps an argument as it is. Kong's own decoder replaces bytes that are not UTF-8.
func decodeBytes(context *kong.DecodeContext, target reflect.Value) error {
	token, err := context.Scan.PopValue("string")
	target.SetString(fmt.Sprint(token.Value))
	return err
}

func printHelp(options kong.HelpOptions, context *kong.Context) error {
	usage, examples := "<command> [FLAGS]", mainExamples
	if node := context.Selected(); node != nil {
		usage, examples = node.Name+" [FLAGS]", node.Target.Addr().Interface().(command).examples()
		for _, argument := range node.Positional { // kong would put the flags last, where they are the target's
			usage += " " + argument.Summary()
		}
	}
	fmt.Fprintf(context.Stdout, "Usage: accel %s\n", usage)
	if err := kong.DefaultHelpPrinter(options, context); err != nil {
		return err
	}
	fmt.Fprintf(context.Stdout, "\nExamples:%s\n", strings.ReplaceAll(examples, "\n", "\n  "))
	return errHelped
}
