package profiles

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/accel/accel/internal/tomlfile"
)

func TestExpressions(t *testing.T) {
	for text, want := range map[string]string{
		"gpu:0,1,cpu":              "[[gpu [0 1]]] [[cpu []]]",
		"a:2,0+b,2fast":            "[[a [2 0]] [b []]] [[2fast []]]",
		"gpu,2":                    "[[gpu []]] [[2 []]]",
		" a : 1-3 , 0 ":            "[[a [1 2 3 0]]]",
		"gpu:":                     "character 5",
		"gpu:3-1":                  "backwards",
		"gpu:0-1,1":                "twice",
		"+gpu":                     "character 1",
		"gpu:0-99999999":           "limit",
		"gpu:99999999999999999999": "too large",
		"gpu cpu":                  "character 5",
		"gpu:1:2":                  "character 6",
		"gpu:0,-1":                 "character 7",
		strings.Repeat("a+", 9999): "limit",
	} {
		unions, fault := parseExpression(text)
		var got []string
		for _, terms := range unions {
			var shown [][]any
			for _, term := range terms {
				shown = append(shown, []any{term.name, term.numbers})
			}
			got = append(got, fmt.Sprint(shown))
		}
		if fault == nil && strings.Join(got, " ") != want || fault != nil && !strings.Contains(fault.Message, want) {
			t.Errorf("%.40q: got %q, %v", text, got, fault)
		}
	}
}

func FuzzExpression(f *testing.F) {
	f.Add("gpu:0-3,7+cpu, nvidia:2,0")
	f.Add("a:\xff,+")
	f.Fuzz(func(t *testing.T, text string) {
		unions, fault := parseExpression(text)
		if fault != nil && len(fault.Message) > 600 {
			t.Errorf("the message runs on: %s", fault.Message)
		}
		for _, terms := range unions {
			again, fault := parseExpression(terms.String())
			if fault != nil || !reflect.DeepEqual(again, []union{terms}) {
				t.Errorf("%q was read back as %v, %v", terms, again, fault)
			}
		}
	})
}

func TestProfilesThatDoubleAreRefused(t *testing.T) {
	text := "[profiles.p0]\n"
	for i := 1; i < 60; i++ {
		text += fmt.Sprintf("[profiles.p%d]\nextends = 'p%d+p%[2]d'\n", i, i-1)
	}
	_, err := newSet(nil, []*tomlfile.File{{Text: text}})
	if err == nil || !strings.Contains(err.Error(), "limit of 1024 terms") {
		t.Errorf("got %v", err)
	}
}
