package bridge

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	sdkv2 "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim/sdk-v2"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"upstate/bridge/example/provider"
)

func TestTheFlagChangesWithoutARebuild(t *testing.T) {
	module := readModule(t, exampleModule)
	override := func(value string) []byte {
		return append(flags(false), "[zero_default_schema_version.overrides]\nexample = '"+value+"'\n"...)
	}
	killSwitch := append(flags(true), "[zero_default_schema_version.overrides]\n'*' = 'off'\n"...)
	for name, c := range map[string]struct {
		provider        string
		inFolder, named []byte
		enable, disable string
		inCode, on      bool
	}{
		"as shipped":                     {},
		"as shipped, in stage 1":         {provider: "gcp", on: true},
		"by the folder's file":           {inFolder: flags(true), on: true},
		"by a file saved with a BOM":     {inFolder: append([]byte("\uFEFF"), flags(true)...), on: true},
		"by UPSTATE_FLAGS":               {inFolder: flags(true), named: flags(false)},
		"by UPSTATE_ENABLE":              {enable: "aws, example", on: true},
		"by UPSTATE_DISABLE":             {inFolder: flags(true), disable: "example"},
		"by a release that is met":       {inFolder: override(">=2.0.0"), on: true},
		"by a release that is not":       {inFolder: override(">=3.0.0")},
		"in code, before its stage":      {inCode: true, on: true},
		"in code, under UPSTATE_DISABLE": {inCode: true, disable: "example"},
		"in code, under the kill switch": {inCode: true, inFolder: killSwitch},
		"enabled, under the kill switch": {inFolder: killSwitch, enable: "example", on: true},
		"beside another program's file":  {provider: "gcp", inFolder: []byte("[checkout]\nnew_cart = true\n"), on: true},
		"beside a file that is no TOML":  {provider: "gcp", inFolder: []byte("new_cart: true\n"), on: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if c.inFolder != nil {
				require.NoError(t, os.WriteFile("feature-flags.toml", c.inFolder, 0o600))
			}
			if c.named != nil {
				require.NoError(t, os.WriteFile("named.toml", c.named, 0o600))
				t.Setenv("UPSTATE_FLAGS", "named.toml")
			}
			t.Setenv("UPSTATE_ENABLE", c.enable)
			t.Setenv("UPSTATE_DISABLE", c.disable)
			for _, module := range [][]byte{module, nil} {
				info := provider.Info(provider.Server())
				info.EnableZeroDefaultSchemaVersion = c.inCode
				if c.provider != "" {
					info.Resources[serverType].Tok = tokens.Type(c.provider + ":index/server:Server")
				}

				require.NoError(t, Link(&info, module))

				require.Equal(t, c.on, info.EnableZeroDefaultSchemaVersion)
			}
		})
	}
}

func TestLinkSaysWhatIsWrongAndChangesNothing(t *testing.T) {
	info := provider.Info(provider.Server())
	require.ErrorContains(t, Link(&info, []byte("text")), "the module is not usable")
	require.ErrorContains(t, Link(&info, []byte("\x00asm\x01\x00\x00\x00")), "the module lacks upstate_input")
	require.ErrorContains(t, Link(&info, []byte{}), "the module is not usable")
	require.ErrorContains(t, Link(&info, readModule(t, exampleModule)[:5000]), "the module is not usable (it is cut short)")
	require.ErrorContains(t, Link(&tfbridge.ProviderInfo{}, nil), "set ProviderInfo.P")

	path := filepath.Join(t.TempDir(), "flags.toml")
	t.Setenv("UPSTATE_FLAGS", path)
	require.ErrorIs(t, Link(&info, readModule(t, exampleModule)), os.ErrNotExist)
	require.NoError(t, os.WriteFile(path, append(flags(true), "stag = 1\n"...), 0o600))
	require.ErrorContains(t, Link(&info, readModule(t, exampleModule)), path+": line 7: unknown field `stag`")

	require.False(t, info.EnableZeroDefaultSchemaVersion)
	require.Nil(t, info.Resources[serverType].TransformFromState)
}

func TestAFolderOfTheFlagFilesNameIsPassedOver(t *testing.T) {
	info, module := provider.Info(provider.Server()), readModule(t, exampleModule)
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("feature-flags.toml", 0o700))

	require.NoError(t, Link(&info, module))
}

func TestABrokenFlagFileOfOursIsReportedOnStandardError(t *testing.T) {
	info, module := provider.Info(provider.Server()), readModule(t, exampleModule)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("feature-flags.toml", append(flags(true), "overrides =\n"...), 0o600))
	original := os.Stderr
	os.Stderr = must(os.Create("stderr"))
	defer func() { os.Stderr = original }()

	err := Link(&info, module)

	require.ErrorContains(t, err, "upstate: feature-flags.toml: line 7: ")
	require.NoError(t, os.Stderr.Close())
	require.Equal(t, err.Error()+"\n", string(must(os.ReadFile("stderr"))))
}

func TestTheModuleIsLoadedOnlyWhenAStepIsDue(t *testing.T) {
	// A section of no known kind passes the check at start, but not the compiler.
	broken := append(readModule(t, exampleModule), 99, 0)
	p := sdk.start(t, 2, func(info *tfbridge.ProviderInfo) { require.NoError(t, Link(info, broken)) })
	current, _ := sdk.stored(t, 2, true)
	gated, _ := sdk.stored(t, 0, false)
	behind, _ := sdk.stored(t, 1, true)

	p.create(t, inputsAt(2))
	p.receives(t, "Update", current)
	p.receives(t, "Update", gated)
	_, err := p.call("Read", behind, nil)

	require.ErrorContains(t, err, "the module is not usable")
}

func TestWithNoModuleTheFlagReachesGoUpgraders(t *testing.T) {
	outputs, _ := sdk.stored(t, 0, false)
	for on, id := range map[bool]string{false: "web", true: "eu/web"} {
		p := sdk.start(t, 2, func(info *tfbridge.ProviderInfo) {
			require.NoError(t, Link(info, nil, WithDefaultFlags(flags(on))))
		})

		require.Equal(t, id, p.receives(t, "Read", outputs)["id"])
	}
}

// standInFor has a real type's names and version, with upgraders that change nothing.
func standInFor(s *spy, resourceType, token string, version int, attributes ...string) tfbridge.ProviderInfo {
	tf := provider.ServerAt(0)
	tf.SchemaVersion, tf.Schema = version, map[string]*schema.Schema{}
	for _, attribute := range attributes {
		tf.Schema[attribute] = &schema.Schema{Type: schema.TypeString, Optional: true, Sensitive: attribute == "result"}
	}
	for from := range version {
		tf.StateUpgraders = append(tf.StateUpgraders, schema.StateUpgrader{
			Version: from,
			Type:    tf.CoreConfigSchema().ImpliedType(),
			Upgrade: func(_ context.Context, state object, _ any) (object, error) { return state, nil },
		})
	}
	name, _, _ := strings.Cut(token, ":")
	return tfbridge.ProviderInfo{
		Name:      name,
		Version:   "7.0.0",
		P:         sdkv2.NewProvider(&schema.Provider{ResourcesMap: map[string]*schema.Resource{resourceType: s.watch(tf)}}),
		Resources: map[string]*tfbridge.ResourceInfo{resourceType: {Tok: tokens.Type(token)}},
	}
}

func TestTheBuiltInModuleSaltsAndHidesAPasswordsHash(t *testing.T) {
	s := &spy{}
	info := standInFor(s, "random_password", passwordToken, 3, "result", "bcrypt_hash")
	p := serve(t, info, s, false, passwordToken, linked(t, builtInModule, true))
	outputs := resource.NewPropertyMapFromMap(object{"id": "none", "result": "hunter2"})

	first, second := must(p.call("Read", outputs, nil)), must(p.call("Read", outputs, nil))

	hash := first["bcryptHash"].SecretValue().Element.StringValue()
	require.NoError(t, bcrypt.CompareHashAndPassword([]byte(hash), []byte("hunter2")))
	require.NotEqual(t, first["bcryptHash"], second["bcryptHash"])
	require.Zero(t, s.upgrades)
}
