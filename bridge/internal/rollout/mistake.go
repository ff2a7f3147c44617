package rollout

// This file says where in a flag file a mistake is.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/BurntSushi/toml"
)

// A key is the path to a value, from the top of the file.
type key []string

func at(names ...string) key { return names }

func (k key) child(name string) key { return slices.Concat(k, key{name}) }

type mistake struct {
	key key
	// The fault and its remedy.
	message string
}

func (k key) say(format string, args ...any) *mistake {
	return &mistake{k, fmt.Sprintf(format, args...)}
}

// The TOML library gives a key's line only in an error, so locator fails to decode anything.
type locator struct{}

func (*locator) UnmarshalTOML(any) error { return errors.New("here") }

// lineOf is the line of a key, or of the nearest table around it that has one.
func lineOf(source string, place key) int {
	line := 1
	var members map[string]toml.Primitive
	document, err := toml.Decode(source, &members)
	for ; err == nil && len(place) > 0; place = place[1:] {
		value := members[place[0]]
		var found toml.ParseError
		if errors.As(document.PrimitiveDecode(value, &locator{}), &found) && found.Position.Line > 0 {
			line = found.Position.Line
		}
		members = nil
		err = document.PrimitiveDecode(value, &members)
	}
	return line
}
