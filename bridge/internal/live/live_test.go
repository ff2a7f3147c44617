//go:build pulumi

// Package live tests the example provider as a plugin of the real pulumi program.
// scripts/test-pulumi builds both, and runs it with no network.
package live

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/stretchr/testify/require"
)

const killSwitch = `version = 1
[zero_default_schema_version]
stages = [["*"]]
stage = 1
since = 2026-01-01
soak_days = 14
overrides = { "*" = "off" }
`

// gated has a server with no recorded version. Its stack names the linked release, since that is
// the one that a refresh loads, but the inputs still have their old names.
func gated(t *testing.T) *project {
	p := newProject(t, 0)
	p.edit(func(resource object) {
		removeDelta(resource)
		if resource["type"] == "pulumi:providers:example" {
			resource["inputs"].(object)["version"] = releases[2]
		}
	})
	return p
}

func TestAServerFromVersion0IsUpgradedAndItsSecretStaysSealed(t *testing.T) {
	const logged = "the upgrade of example_server from schema version 0 to 2 is done by the module's steps"
	for _, first := range []string{"up", "refresh"} {
		t.Run(first+" first", func(t *testing.T) {
			p := gated(t)
			p.write("feature-flags.toml", "[checkout]\nnew_cart = true\n")
			if first == "up" {
				printed := p.up(2)
				require.Equal(t, 1, strings.Count(printed, "\n    upstate: "+logged), printed)
				// An update that finds no difference stores no new outputs.
				require.NotContains(t, p.server()["outputs"], "__meta")
			}

			printed := p.run("refresh", "--diff", "--yes")

			requireNoSecret(t, "what refresh printed", printed)
			requireNoSecret(t, "the stack", string(p.export()))
			require.Contains(t, printed, logged)
			if first == "refresh" {
				require.Regexp(t, `startupScript *: \[secret\]`, printed)
			}
			server := p.server()
			outputs := server["outputs"].(object)
			require.Equal(t, "eu/web", server["id"])
			require.Subset(t, outputs, object{"instanceType": "large", "__meta": `{"schema_version":"2"}`})
			require.Contains(t, outputs["startupScript"], "ciphertext")
			require.True(t, strings.Contains(string(p.export("--show-secrets")), script), "the script is lost")

			p.stack.Workspace().SetProgram(program(2))
			preview, err := p.stack.Preview(t.Context(), optpreview.ExpectNoChanges(), optpreview.Diff())
			require.NoError(t, err)
			require.NotContains(t, preview.StdOut, "upstate:")
		})
	}
}

func TestUnderTheKillSwitchARefreshIsRefusedOrLosesTheMigration(t *testing.T) {
	p := gated(t)
	p.write("feature-flags.toml", killSwitch)
	before := p.server("--show-secrets")

	printed, err := p.try("refresh", "--yes", "--skip-preview")

	require.Error(t, err)
	require.Contains(t, printed, "would be skipped. The flag is off for example (the kill switch is set)")
	after := p.server("--show-secrets")
	for _, part := range []string{"id", "inputs", "outputs", "modified"} {
		require.Equal(t, before[part], after[part], part)
	}

	// What the warning says is true: the flag alone is too late, and an earlier copy helps.
	p.write("copy.json", string(p.export()))
	t.Setenv("UPSTATE_SKIPS", "allow")
	require.Contains(t, p.run("refresh", "--yes"), "turning the flag on no longer helps")
	t.Setenv("UPSTATE_ENABLE", "example")
	p.run("refresh", "--yes")
	require.Equal(t, "web", p.server()["id"])
	p.run("stack", "import", "--file", "copy.json")
	p.run("refresh", "--yes")
	require.Equal(t, "eu/web", p.server()["id"])
}

func TestTheUserSeesWhatIsWrongWithANamedFlagFile(t *testing.T) {
	p := newProject(t, 2)
	p.write("flags.toml", killSwitch+"stag = 1\n")
	t.Setenv("UPSTATE_FLAGS", "flags.toml")

	printed, err := p.try("refresh", "--yes")

	require.Error(t, err)
	require.Contains(t, printed, "upstate: flags.toml: line 8: unknown field `stag`")
}

var update = flag.Bool("update", false, "record testdata/stacks again")

// Times and salts differ from run to run, so only the server's own values are compared.
func TestTheRecordedStacksAreWhatPulumiWrites(t *testing.T) {
	for name, version := range map[string]int{"version-0": 0, "version-0-no-delta": 0, "version-1": 1, "version-2": 2} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, version)
			p.edit(func(resource object) {
				// These name the files of the program.
				delete(resource, "sourcePosition")
				delete(resource, "stackTrace")
				if strings.HasSuffix(name, "no-delta") {
					removeDelta(resource)
				}
			})
			exported := p.export("--show-secrets")

			path := filepath.Join("../../../testdata/stacks/example", name, "stack.json")
			if *update {
				require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
				require.NoError(t, os.WriteFile(path, exported, 0o644))
			}
			recorded, err := os.ReadFile(path)
			require.NoError(t, err)
			_, expected := p.parse(recorded)
			_, actual := p.parse(exported)
			require.Len(t, actual, len(expected))
			for i := range expected {
				for _, key := range []string{"urn", "inputs", "outputs"} {
					require.Equal(t, expected[i][key], actual[i][key], "scripts/test-pulumi -update")
				}
			}
		})
	}
}
