package ui

import (
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
)

func TestWideCharactersKeepColumnsAligned(t *testing.T) {
	got := layOut("", [][]string{{"显卡", "a"}, {"e\u0301", "b"}, {"\x1b", "c"}}, defaultWidth)
	if want := "显卡  a\ne\u0301     b\n\\x1b  c"; strings.Join(got, "\n") != want {
		t.Errorf("got %q", got)
	}
}

func FuzzTableFitsAndLosesNothing(f *testing.F) {
	f.Add(strings.Repeat("name ", 30), strings.Repeat("/path", 40), "short")
	f.Add(strings.Repeat("显", 70), "\x1b[2J\xff", "")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		ink := func(text string) int { return len(strings.ReplaceAll(text, " ", "")) }
		lines := layOut("  ", [][]string{{a, b, c}}, defaultWidth)
		for _, line := range lines {
			if runewidth.StringWidth(line) > defaultWidth || Printable(line) != line {
				t.Errorf("%q does not fit, or is not plain text", line)
			}
		}
		if ink(strings.Join(lines, "")) != ink(Printable(a)+Printable(b)+Printable(c)) {
			t.Errorf("text was lost: %q", lines)
		}
	})
}

func TestAWordOfTheLastColumnStaysWhole(t *testing.T) {
	row := []string{"fpga-emu:0", "Intel(R) FPGA Emulation Device", "accelerator", "opencl (intel-fpga-emu)"}
	if got := strings.Join(layOut("", [][]string{row}, 68), "\n"); !strings.Contains(got, "(intel-fpga-emu)") {
		t.Errorf("got\n%s", got)
	}
}
