package tomlfile

import (
	"strings"
	"testing"
)

func TestNestingIsCountedOutsideCommentsAndStrings(t *testing.T) {
	open := strings.Repeat("[", 100)
	for text, deep := range map[string]bool{
		"# " + open: false, "a = '" + open + "'": false, `a = "\"` + open + `"`: false,
		"a = '''it's\n" + open + "'''":            false,
		`a = "` + strings.Repeat("a.", 100) + `"`: false,
		"a = " + open: true, "# it's\na = " + open: true, `a = ['\', ` + open: true, `a = ["""x"""", ` + open: true,
		"a = [" + strings.Repeat(`"]", [`, 100): true, strings.Repeat(`",".`, 100): true,
	} {
		if err := (&File{Text: text}).checkNesting(); (err != nil) != deep {
			t.Errorf("%.30q: %v", text, err)
		}
	}
}
