package bridge

// The upstate program against Pulumi's own serializer, and against the unmodified bridge.

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pulumi/pulumi/pkg/v3/resource/deploy"
	"github.com/pulumi/pulumi/pkg/v3/resource/stack"
	"github.com/pulumi/pulumi/pkg/v3/secrets"
	"github.com/pulumi/pulumi/pkg/v3/secrets/b64"
	"github.com/pulumi/pulumi/pkg/v3/secrets/passphrase"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/encoding"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

const (
	trailToken    = "aws:cloudtrail/trail:Trail"
	passwordToken = "random:index/randomPassword:RandomPassword"
	trailARN      = "arn:aws:cloudtrail:us-east-1:123456789012:trail/audit"
	phrase        = "made-up passphrase"
)

// oneManager opens every state with the same key.
type oneManager struct{ secrets.Manager }

func (m oneManager) OfType(string, json.RawMessage) (secrets.Manager, error) { return m.Manager, nil }

// A form is one way in which Pulumi saves a stack.
type form struct {
	path        string
	marshaler   encoding.Marshaler
	showSecrets bool
}

var forms = []form{
	{".pulumi/stacks/app/dev.json", encoding.JSON, false},
	{".pulumi/stacks/app/dev.json.gz", encoding.Gzip(encoding.JSON), false},
	{"export.json", encoding.JSON, false},
	{"shown.json", encoding.JSON, true},
}

func (f form) isExport() bool { return filepath.Dir(f.path) == "." }

func (f form) save(t *testing.T, snapshot *deploy.Snapshot) []byte {
	if f.isExport() {
		options := &stack.SerializeOptions{ShowSecrets: f.showSecrets}
		return must(f.marshaler.Marshal(must(stack.SerializeUntypedDeployment(t.Context(), snapshot, options))))
	}
	return must(f.marshaler.Marshal(must(stack.SerializeCheckpoint("organization/app/dev", snapshot, false))))
}

func (f form) load(t *testing.T, saved []byte, manager secrets.Manager) *deploy.Snapshot {
	if f.isExport() {
		var export apitype.UntypedDeployment
		require.NoError(t, f.marshaler.Unmarshal(saved, &export))
		return must(stack.DeserializeUntypedDeployment(t.Context(), &export, oneManager{manager}))
	}
	checkpoint, _, _, err := stack.UnmarshalVersionedCheckpointToLatestCheckpoint(f.marshaler, saved)
	require.NoError(t, err)
	return must(stack.DeserializeCheckpoint(t.Context(), oneManager{manager}, checkpoint))
}

func (f form) fitsSchema(saved []byte) bool {
	var export apitype.UntypedDeployment
	return f.isExport() && json.Unmarshal(saved, &export) == nil && stack.ValidateUntypedDeployment(&export) == nil
}

// applied saves one resource as Pulumi does, runs `upstate apply`, and loads it as Pulumi does.
func (f form) applied(t *testing.T, manager secrets.Manager, token tokens.Type, outputs props, args ...string) *resource.State {
	providerType := tokens.Type("pulumi:providers:" + token.Package())
	providerURN := resource.NewURN("dev", "app", "", providerType, "default")
	manifest := deploy.Manifest{Version: "v3.218.0"}
	manifest.Magic = manifest.NewMagic()
	saved := f.save(t, deploy.NewSnapshot(manifest, manager, []*resource.State{
		{Type: providerType, URN: providerURN, Custom: true, ID: "p"},
		{
			Type: token, URN: resource.NewURN("dev", "app", "", token, "web"), Custom: true,
			ID: resource.ID(outputs["id"].StringValue()), Outputs: outputs, Provider: string(providerURN) + "::p",
		},
	}, nil, deploy.SnapshotMetadata{}))
	folder := t.TempDir()
	path := filepath.Join(folder, f.path)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, saved, 0o600))

	require.Contains(t, upstate(t, append([]string{"apply", folder, "--auto-approve"}, args...)...), "1 upgraded")

	written := must(os.ReadFile(path))
	// Pulumi's JSON Schema rejects its own exports where they hold a secret.
	require.Equal(t, f.fitsSchema(saved), f.fitsSchema(written))
	snapshot := f.load(t, written, manager)
	require.NoError(t, snapshot.VerifyIntegrity())
	return snapshot.Resources[1]
}

func TestTheUnmodifiedBridgeMigratesAStampedState(t *testing.T) {
	outputs := resource.NewPropertyMapFromMap(object{"id": "audit", "arn": trailARN})
	upgradesOn := func(outputs props, method string) int {
		s := &spy{}
		p := serve(t, standInFor(s, "aws_cloudtrail", trailToken, 1, "arn"), s, false, trailToken)
		must(p.call(method, outputs, props{"arn": resource.NewStringProperty("changed")}))
		return s.upgrades
	}
	for _, f := range forms {
		stamped := f.applied(t, b64.NewBase64SecretsManager(), trailToken, outputs, "--enable", "aws")
		upgraded := f.applied(t, b64.NewBase64SecretsManager(), trailToken, outputs,
			"--enable", "aws", "--upgrade-pulumi", "--provider", "aws@latest")

		require.EqualValues(t, trailARN, upgraded.ID)
		for _, method := range stateCalls {
			require.Zero(t, upgradesOn(outputs, method), method)
			require.Positive(t, upgradesOn(stamped.Outputs, method), method)
			require.Zero(t, upgradesOn(upgraded.Outputs, method), method)
		}
	}
}

func TestPulumiOpensTheSecretsThatUpstateSeals(t *testing.T) {
	_, byPhrase, err := passphrase.NewPassphraseSecretsManager(phrase)
	require.NoError(t, err)
	secret := resource.MakeSecret(resource.NewStringProperty("hunter2 <é>"))
	outputs := resource.NewPropertyMapFromMap(object{"id": "none", "length": 12, "result": secret})
	for _, manager := range []secrets.Manager{byPhrase, b64.NewBase64SecretsManager()} {
		for _, f := range forms {
			t.Run(fmt.Sprint(manager.Type(), " ", filepath.Base(f.path)), func(t *testing.T) {
				after := f.applied(t, manager, passwordToken, outputs, "--upgrade-pulumi", "--provider", "random@latest").Outputs

				require.True(t, secret.DeepEquals(after["result"]))
				require.Equal(t, metaAt("3"), after[metaKey])
				hash := after["bcryptHash"].SecretValue().Element.StringValue()
				require.NoError(t, bcrypt.CompareHashAndPassword([]byte(hash), []byte("hunter2 <é>")))
			})
		}
	}
}
