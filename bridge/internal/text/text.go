// Package text decodes files as editors and shells save them.
package text

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads UTF-8, or UTF-16 that has a byte order mark. With an error, it still returns as much
// of the text as it could make out.
func Decode(file []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	text := string(decoded)
	if err != nil || bytes.IndexByte(decoded[:min(2, len(decoded))], 0) >= 0 {
		return text, errors.New("it looks like UTF-16 without a byte order mark, or UTF-32; save the file as UTF-8")
	}
	for index, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return text, fmt.Errorf("line %d is not valid UTF-8; save the file as UTF-8", index+1)
		}
	}
	return text, nil
}
