// Package text decodes files as editors and shells save them.
package text

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads UTF-8, or UTF-16 that has a byte order mark.
func Decode(file []byte) (string, error) {
	decoder := transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
	decoded, _, err := transform.Bytes(decoder, file)
	if err != nil {
		return "", fmt.Errorf("line %d is not valid UTF-8; save the file as UTF-8", 1+bytes.Count(decoded, []byte("\n")))
	}
	return string(decoded), nil
}
