package rollout

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const valid = `version = 1
[zero_default_schema_version]
stages = [["gcp"], ["*"]]
stage = 1
since = 2026-01-01
soak_days = 14
[zero_default_schema_version.overrides]
`

func utf16(t *testing.T, mark unicode.BOMPolicy, source string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(source)
	require.NoError(t, err)
	return encoded
}

func TestTheShippedFileIsTheRepositorys(t *testing.T) {
	original, err := os.ReadFile("../../../feature-flags.toml")

	require.NoError(t, err)
	require.Equal(t, string(original), string(shipped), "copy feature-flags.toml to bridge/internal/rollout")
}

func TestAnErrorHasThePlaceAndARemedy(t *testing.T) {
	for message, file := range map[string]string{
		"line 1: this provider reads version 1, not 2": "version = 2\nnew = true\n",
		"line 2: missing field `since`":                strings.Replace(valid, "since", "#", 1),
		"line 4: there is no such stage; use 0 to 2":   strings.Replace(valid, "stage = 1", "stage = 3", 1),
		"line 8: an override is":                       valid + "aws = 'yes'\n",
		`line 9: "*" can only be "off"`:                valid + "aws = 'on'\n'*' = 'on'\n",
		"line 8: expected value":                       valid + "aws = on\n",
		"line 8 is not valid UTF-8":                    valid + "# caf\xe9\n",
		"probably using UTF-16":                        utf16(t, unicode.IgnoreBOM, valid),
		"larger than 1 MiB":                            valid + strings.Repeat("#", maxBytes),
	} {
		_, err := Parse([]byte(file))

		require.ErrorContains(t, err, message)
	}
}

func TestEncodings(t *testing.T) {
	for name, c := range map[string]struct {
		file        string
		ours, valid bool
	}{
		"UTF-16":               {utf16(t, unicode.UseBOM, valid), true, true},
		"UTF-16, broken":       {utf16(t, unicode.UseBOM, valid+"="), true, false},
		"Latin-1":              {valid + "# caf\xe9\n", true, false},
		"Latin-1, another's":   {"# caf\xe9\n", false, false},
		"too large":            {valid + strings.Repeat("#", maxBytes), true, false},
		"too large, another's": {strings.Repeat("#", maxBytes+1), false, false},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse([]byte(c.file))

			require.Equal(t, c.valid, err == nil)
			require.Equal(t, c.ours, isOurs([]byte(c.file)))
		})
	}
}

// The TOML library would take minutes over this file.
func TestAnothersFileIsNotParsed(t *testing.T) {
	require.False(t, isOurs([]byte("a = "+strings.Repeat("{a=", 20_000))))
}
