package profiles

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hint"
)

const (
	expressionLimit = 4096
	// numberLimit is how many numbers a list may come to, which is as many devices as a driver may have.
	numberLimit = 1024
)

// term is NAME or NAME:LIST.
type term struct {
	name string
	// numbers is nil without a list.
	numbers []int
	// text is the term as typed, less its spaces.
	text string
}

// union is terms joined by plus.
type union []term

func (s union) String() string {
	texts := make([]string, len(s))
	for i, t := range s {
		texts[i] = t.text
	}
	return strings.Join(texts, "+")
}

// isName reports whether it is just a profile's name.
func (s union) isName() bool { return len(s) == 1 && s[0].numbers == nil }

// hasNumbers reports whether any of its terms has a list.
func (s union) hasNumbers() bool {
	return slices.ContainsFunc(s, func(t term) bool { return t.numbers != nil })
}

// scanner reads an expression from left to right.
type scanner struct {
	text string
	at   int
}

// parseExpression returns the unions between the commas. A list of numbers binds tightest, then plus, then the comma.
func parseExpression(text string) ([]union, *hint.Error) {
	s := scanner{text: text}
	if len(text) > expressionLimit {
		s.at = expressionLimit
		return nil, s.fault("it is longer than the limit of %d bytes", expressionLimit)
	}
	unions := []union{nil}
	for {
		t, fault := s.term()
		if fault != nil {
			return nil, fault
		}
		last := len(unions) - 1
		unions[last] = append(unions[last], t)
		switch {
		case s.take(','):
			unions = append(unions, nil)
		case s.take('+'):
		case s.at == len(text):
			return unions, nil
		default:
			return nil, s.fault("expected + or a comma")
		}
	}
}

func (s *scanner) term() (t term, fault *hint.Error) {
	if t.name = s.word(); t.name == "" {
		return t, s.fault("expected a profile's name")
	}
	if t.text = t.name; !s.take(':') {
		return t, nil
	}
	for separator := ":"; ; separator = "," {
		entry := s.word()
		if t.numbers, fault = s.appendNumbers(t.numbers, entry); fault != nil {
			return t, fault
		}
		t.text += separator + entry
		if ahead := *s; !ahead.take(',') || !isNumeric(ahead.word()) {
			return t, nil
		}
		s.take(',')
	}
}

func isNumeric(word string) bool { return word != "" && strings.Trim(word, "0123456789-") == "" }

// appendNumbers takes the entry that has just been read.
func (s *scanner) appendNumbers(numbers []int, entry string) ([]int, *hint.Error) {
	start := scanner{s.text, s.at - len(entry)}
	first, last, isRange := strings.Cut(entry, "-")
	if !isRange {
		last = first
	}
	low, lowErr := strconv.ParseUint(first, 10, 30)
	high, highErr := strconv.ParseUint(last, 10, 30)
	switch {
	case errors.Is(lowErr, strconv.ErrRange) || errors.Is(highErr, strconv.ErrRange):
		return nil, start.fault("the number is too large")
	case lowErr != nil || highErr != nil:
		return nil, start.fault("expected a number, or a range such as 0-3")
	case low > high:
		return nil, start.fault("the range runs backwards; list its numbers to give an order")
	case len(numbers)+int(high-low) >= numberLimit:
		return nil, start.fault("the list is longer than the limit of %d numbers", numberLimit)
	}
	for number := int(low); number <= int(high); number++ {
		if slices.Contains(numbers, number) {
			return nil, start.fault("%d is listed twice", number)
		}
		numbers = append(numbers, number)
	}
	return numbers, nil
}

func isSpace(c rune) bool { return c == ' ' || '\t' <= c && c <= '\r' }

func isInName(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.'
}

func (s *scanner) word() string {
	s.skip(isSpace)
	return s.skip(isInName)
}

func (s *scanner) take(sign byte) bool {
	s.skip(isSpace)
	found := s.at < len(s.text) && s.text[s.at] == sign
	if found {
		s.at++
	}
	return found
}

func (s *scanner) skip(fits func(rune) bool) (skipped string) {
	start := s.at
	for s.at < len(s.text) && fits(rune(s.text[s.at])) {
		s.at++
	}
	return s.text[start:s.at]
}

// fault points at the current character, in as much of the text as fits a line.
func (s *scanner) fault(format string, args ...any) *hint.Error {
	const around = 30
	before, after := s.text[max(0, s.at-around):s.at], s.text[s.at:min(len(s.text), s.at+around)]
	where := "before " + strconv.Quote(after)
	if after == "" {
		where = "at the end"
	}
	cause := fmt.Sprintf(format, args...)
	return hint.Errorf("cannot read %q at character %d, %s: %s", before+after, s.at+1, where, cause).
		Hintf("the forms are gpu, gpu:1, gpu:2,0, gpu:0-3, arc-only+cpu and gpu,cpu")
}
