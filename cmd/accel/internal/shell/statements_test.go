package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestWritePrintGivesEveryByte(t *testing.T) {
	text := []byte("-n 100%s \\c é\n\n")
	for b := range 256 {
		text = append(text, byte(b), '7')
	}
	formats := map[string]string{"dash": "sh", "bash": "sh", "zsh": "sh", "fish": "fish", "tcsh": "csh"}
	for shell, format := range formats {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(shell + " is missing; test/install-runtimes.sh installs it")
			}
			var code strings.Builder
			if err := WritePrint(&code, format, string(text)); err != nil {
				t.Fatal(err)
			}
			command := exec.Command(shell, "-c", code.String())
			command.Env = []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + t.TempDir()}
			if got, err := command.Output(); err != nil || string(got) != string(text) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}
