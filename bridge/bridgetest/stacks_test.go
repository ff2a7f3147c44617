package bridgetest

// What Replay makes of files and folders. The tests with planted faults are in the package bridge,
// which has the example in both kinds.

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	example "upstate/bridge/example/provider"
)

type transcript struct {
	testing.TB
	errors, logs []string
}

func (s *transcript) Errorf(format string, args ...any) {
	s.errors = append(s.errors, fmt.Sprintf(format, args...))
}

func (s *transcript) Logf(format string, args ...any) {
	s.logs = append(s.logs, fmt.Sprintf(format, args...))
}

func replayIn(t *testing.T, dir string) *transcript {
	said := &transcript{TB: t}
	Replay(said, example.Info(example.Server()), dir)
	return said
}

func TestFiles(t *testing.T) {
	recorded, err := os.ReadFile("../../testdata/stacks/example/version-1/stack.json")
	require.NoError(t, err)
	export := string(recorded)
	with := func(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(export) }
	utf16 := func(mark unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(export)
		require.NoError(t, err)
		return encoded
	}
	const nothing = `no stack has a resource of the package "example"`

	for name, c := range map[string]struct{ file, fault string }{
		"an export":             {file: export},
		"a byte order mark":     {file: "\uFEFF" + export},
		"UTF-16":                {file: utf16(unicode.UseBOM)},
		"a checkpoint":          {file: with(`"deployment":`, `"checkpoint": {"latest":`) + "}"},
		"UTF-16 with no mark":   {utf16(unicode.IgnoreBOM), "stack.json: line 1 is not valid JSON"},
		"Latin-1":               {with("debian", "d\xe9bian"), "is not valid UTF-8"},
		"empty":                 {"", "stack.json: line 1 is not valid JSON"},
		"cut short":             {export[:strings.Index(export, "password")], "is not valid JSON"},
		"a list":                {"[]", "stack.json: this is no Pulumi stack"},
		"null":                  {"null", "stack.json: this is no Pulumi stack"},
		"a Terraform state":     {`{"version": 4, "resources": []}`, "stack.json: this is no Pulumi stack"},
		"a wrong type":          {with(`"custom": true`, `"custom": "made-up-password"`), "this is no Pulumi stack"},
		"an empty stack":        {`{"version": 3, "deployment": {}}`, nothing},
		"another provider's":    {with("example:", "examples:"), nothing},
		"only a component":      {with(`"custom": true`, `"custom": false`), nothing},
		"only a get":            {with(`"custom": true`, `"custom": true, "external": true`), nothing},
		"no outputs":            {with(`"outputs"`, `"other"`), nothing},
		"a bad URN":             {with("urn:pulumi:", ""), "this is no URN"},
		"a sealed secret":       {with(`"plaintext"`, `"ciphertext"`), "`adminPassword` holds a sealed secret; use made-up values, and record it with `pulumi stack export --show-secrets"},
		"a secret that is torn": {with(`"\"made-up-password\""`, `"made-up-password"`), "`adminPassword` is not a value that Pulumi can read"},
		"a newer version":       {with(`\"schema_version\":\"1\"`, `\"schema_version\":\"3\"`), "State version 3 is greater than schema version 2"},
		"a broken __meta":       {with(`{\"schema_version\":\"1\"}`, `{`), "the provider failed"},
		"a stale delta":         {with(`"arr": {}`, `"map": {}`), "check that the delta still fits the outputs"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := filepath.Join(t.TempDir(), "TestUpgrade", "1.0.0")
			require.NoError(t, os.MkdirAll(folder, 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(folder, "stack.json"), []byte(c.file), 0o600))

			said := replayIn(t, filepath.Dir(folder))

			if c.fault == "" {
				require.Empty(t, said.errors)
				require.Contains(t, said.logs[0], ": 1, of which behind the provider's schema version: 1")
				return
			}
			require.Len(t, said.errors, 1)
			require.Contains(t, said.errors[0], c.fault)
			require.Contains(t, said.errors[0], filepath.Dir(folder))
			require.NotContains(t, said.errors[0], "made-up-")
		})
	}
}

func TestFolders(t *testing.T) {
	folder := t.TempDir()
	file := filepath.Join(folder, "export.json")
	require.NoError(t, os.WriteFile(file, nil, 0o600))

	require.Contains(t, replayIn(t, folder).errors[0], "there is no stack.json in or below this folder")
	for _, wrong := range []string{"", file, filepath.Join(folder, "missing")} {
		require.Contains(t, replayIn(t, wrong).errors[0], wrong+": the folder cannot be searched")
	}
}

func TestAnInfoWithNoProvider(t *testing.T) {
	said := &transcript{TB: t}

	Replay(said, tfbridge.ProviderInfo{}, ".")

	require.Equal(t, []string{"set ProviderInfo.P before calling Replay"}, said.errors)
}
