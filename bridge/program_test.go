package bridge

// The upstate program on a provider that it knows only by what Catalogue wrote.

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pulumi/pulumi/pkg/v3/secrets/b64"
	"github.com/stretchr/testify/require"
)

// upstate runs the program, and returns all that it printed.
func upstate(t *testing.T, args ...string) string {
	command := exec.Command("../target/debug/upstate", args...)
	command.Env = []string{"UPSTATE_DATA_DIR=" + t.TempDir(), "PULUMI_CONFIG_PASSPHRASE=" + phrase}
	printed, err := command.CombinedOutput()
	require.NoError(t, err, "run `cargo build` first\n%s", printed)
	return string(printed)
}

func (k kind) catalogueFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "catalogue.json")
	require.NoError(t, os.WriteFile(path, must(Catalogue(k.with(renamed))), 0o600))
	return path
}

func TestAuditKnowsAProviderByItsCatalogue(t *testing.T) {
	notes := func(args ...string) map[string]int {
		var report struct {
			Summary struct{ Notes map[string]int }
		}
		printed := upstate(t, append([]string{"audit", "--format", "json"}, args...)...)
		require.NoError(t, json.Unmarshal([]byte(printed), &report))
		return report.Summary.Notes
	}

	require.Equal(t, 1, notes(noDelta)["unchecked"])
	for _, stack := range []string{noDelta, edited(t, noDelta, serverToken, oldToken)} {
		require.Equal(t, map[string]int{"held-by-flag": 1}, notes(stack, "--catalogue", sdk.catalogueFile(t)))
	}
	require.Empty(t, notes(recordings+"/version-2", "--catalogue", exampleCatalogue))
}

func TestRolloutStatusCountsItsGatedResources(t *testing.T) {
	flagFile := filepath.Join(t.TempDir(), "flags.toml")
	require.NoError(t, os.WriteFile(flagFile, flags(false), 0o600))

	printed := upstate(t, "rollout", "status", recordings, "--catalogue", exampleCatalogue, "--flags", flagFile)

	require.Regexp(t, `example +off +stage 2 has not begun`, printed)
	require.Contains(t, printed, "Stage 2 (*) would reach 1 resource.")
}

func TestTheUnmodifiedBridgeMigratesAStateThatWasStampedByACatalogue(t *testing.T) {
	outputs, _ := sdk.stored(t, 0, false)

	stamped := forms[0].applied(t, b64.NewBase64SecretsManager(), serverToken, outputs,
		"--catalogue", exampleCatalogue, "--enable", "example")

	require.Equal(t, metaAt("0"), stamped.Outputs[metaKey])
	for _, method := range stateCalls {
		require.Equal(t, "web", sdk.start(t, 2).receives(t, method, outputs)["id"], method)
		require.Equal(t, "eu/web", sdk.start(t, 2).receives(t, method, stamped.Outputs)["id"], method)
	}
}
