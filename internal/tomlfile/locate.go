package tomlfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/accel/accel/internal/hint"
)

// Locate puts before a fault the file's name and the line of the key at path.
func (f *File) Locate(fault *hint.Error, path ...string) *hint.Error {
	place := f.Path
	if line := lineOf(f.Text, path); line > 0 {
		place = fmt.Sprintf("%s:%d", place, line)
	}
	fault.Message = place + ": " + fault.Message
	return fault
}

// lineOf has the decoder fail at a key, which is the only way that it tells a key's line. A table
// without a line of its own goes by its first key.
func lineOf(text string, path []string) int {
	var table map[string]toml.Primitive
	metadata, err := toml.Decode(text, &table)
	for _, key := range path[:len(path)-1] {
		inner := table[key]
		table = nil
		err = errors.Join(err, metadata.PrimitiveDecode(inner, &table))
	}
	var refusal toml.ParseError
	if err != nil || !errors.As(metadata.PrimitiveDecode(table[path[len(path)-1]], new(refuser)), &refusal) {
		return 0
	}
	if refusal.Position.Line == 0 {
		for _, key := range metadata.Keys() {
			if len(key) > len(path) && slices.Equal(key[:len(path)], path) {
				return lineOf(text, key)
			}
		}
	}
	return refusal.Position.Line
}

type refuser struct{}

func (*refuser) UnmarshalTOML(any) error { return errors.ErrUnsupported }
