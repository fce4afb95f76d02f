package main

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/accel/accel/cmd/accel/internal/shell"
)

type initCommand struct {
	Shell string `arg:"" name:"SHELL" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*initCommand) examples() string {
	return `
eval "$(accel init bash)"    # in ~/.bashrc
eval "$(accel init zsh)"     # in ~/.zshrc
accel init fish | source     # in ~/.config/fish/config.fish`
}

func (c *initCommand) run(inv *invocation) error {
	program := inv.args[0]
	if strings.Contains(program, "/") { // it may not be on PATH
		program, _ = filepath.Abs(program)
	}
	_, err := io.WriteString(inv.out, shell.Init(c.Shell, program))
	return err
}
