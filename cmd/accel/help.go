package main

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

const mainExamples = `
accel devices
accel run arc-only ./mandelbrot
srun accel run --per-rank gpu ./solver`

// printHelp is kong's help, with examples after it. kong's own usage line would put the flags after COMMAND, where
// they are the program's.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	usage, examples := "<command> [flags]", mainExamples
	if node := ctx.Selected(); node != nil {
		usage, examples = node.Name+" [flags]", commandOf(node).examples()
		for _, argument := range node.Positional {
			usage += " " + argument.Summary()
		}
	}
	options.NoAppSummary, options.Compact, options.FlagsLast = true, true, true
	fmt.Fprintf(ctx.Stdout, "Usage: accel %s\n", usage)
	err := kong.DefaultHelpPrinter(options, ctx)
	fmt.Fprintf(ctx.Stdout, "\nExamples:%s\n", strings.ReplaceAll(examples, "\n", "\n  "))
	return err
}
