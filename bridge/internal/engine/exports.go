package engine

// This file tells a wrong file from a module without decoding its code, which wazero cannot do.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	preamble      = "\x00asm\x01\x00\x00\x00"
	exportSection = 7

	buildRemedy = "build it with upstate_wasm::export! for wasm32-unknown-unknown"
)

var exports = []string{"upstate_input", "upstate_call", "upstate_last_step"}

func checkExports(module []byte) error {
	sections, isWasm := bytes.CutPrefix(module, []byte(preamble))
	if !isWasm {
		return unusable(errors.New("it is not WebAssembly"))
	}
	// A section is a byte for its kind, its size, and its contents.
	var exported []byte
	for len(sections) > 0 {
		size, width := binary.Uvarint(sections[1:])
		if width <= 0 || size > uint64(len(sections)-1-width) {
			return unusable(errors.New("it is cut short"))
		}
		end := 1 + width + int(size)
		if sections[0] == exportSection {
			exported = sections[1+width : end]
		}
		sections = sections[end:]
	}
	for _, name := range exports {
		if !bytes.Contains(exported, []byte(name)) {
			return lacks(name)
		}
	}
	return nil
}

func unusable(why error) error {
	return fmt.Errorf("the module is not usable (%w); %s", why, buildRemedy)
}

func lacks(export string) error {
	return fmt.Errorf("the module lacks %s; %s", export, buildRemedy)
}
