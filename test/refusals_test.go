package test

import (
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// TestScriptsCheckTheCauseOfEachRefusal reads the scripts without running them. Every failure of accel's own has the
// status 125, so a line that checked only the status would pass with a mistyped flag.
func TestScriptsCheckTheCauseOfEachRefusal(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("testdata/script/*.txtar")
	if len(files) == 0 {
		t.Fatal("found no scripts")
	}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, number := range uncheckedRefusals(lines(string(archive.Comment))) {
			t.Errorf("%s:%d: follow this line with `stderr 'WORDS OF THE CAUSE'`", file, number)
		}
	}
}

// uncheckedRefusals returns the numbers of the lines that expect a refusal, and are not followed by a check of what
// it says. Other checks may come between the two.
func uncheckedRefusals(script []string) (numbers []int) {
	refusal := regexp.MustCompile(`^\s*(\[\S+\]\s+)*(exits\s+125|!\s+exec)\s`)
	anyCheck := regexp.MustCompile(`^\s*(!\s+)?(stdout|stderr|stderr-lines|exists|cmp)\s`)
	messageCheck := regexp.MustCompile(`^\s*stderr\s+(-count=[1-9]\d*\s+)?([^-\s]|--).*\w\w`)
	for i, line := range script {
		if !refusal.MatchString(line) {
			continue
		}
		end := i + 1
		for end < len(script) && anyCheck.MatchString(script[end]) {
			end++
		}
		if !slices.ContainsFunc(script[i+1:end], messageCheck.MatchString) {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

func TestUncheckedRefusals(t *testing.T) {
	t.Parallel()
	for script, want := range map[string][]int{
		"exits 125 a\nstderr 'the cause'":                nil,
		"exits 125 a\n! stdout .\nstderr -count=1 cause": nil,
		"exits 1 a":                                      nil,
		"exits 125 a":                                    {1},
		"exec a\n! exec b":                               {2},
		"[linux] exits 125 a":                            {1},
		"exits 125 a\n! stderr 'another cause'":          {1},
		"exits 125 a\nstdout false":                      {1},
		"exits 125 a\nstderr .":                          {1},
		"exits 125 a\nexits 125 b\nstderr 'the cause'":   {1},
		"exits 125 a\nexec b\nstderr 'a warning from b'": {1},
	} {
		if got := uncheckedRefusals(lines(script)); !slices.Equal(got, want) {
			t.Errorf("%q: want the lines %v, got %v", script, want, got)
		}
	}
}
