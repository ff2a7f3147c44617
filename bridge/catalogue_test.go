package bridge

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/stretchr/testify/require"

	"upstate/bridge/example/provider"
)

const exampleCatalogue = "example/catalogue.json"

func TestTheExamplesCatalogueIsCurrent(t *testing.T) {
	catalogue := must(Catalogue(provider.Info(provider.Server())))

	if *update {
		require.NoError(t, os.WriteFile(exampleCatalogue, catalogue, 0o644))
	}
	require.Equal(t, string(must(os.ReadFile(exampleCatalogue))), string(catalogue), "go test -run Catalogue -update")
}

// catalogued is the part of a catalogue at a path of keys, as JSON.
func catalogued(t *testing.T, info tfbridge.ProviderInfo, path string, changes ...func(*tfbridge.ProviderInfo)) string {
	for _, change := range changes {
		change(&info)
	}
	part := json.RawMessage(must(Catalogue(info)))
	for key := range strings.SplitSeq(path, ".") {
		var members map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(part, &members))
		part = members[key]
	}
	return string(part)
}

func TestACatalogueNamesTheProviderAndItsRelease(t *testing.T) {
	info := provider.Info(provider.ServerAt(0))
	info.Name, info.Version, info.EnableZeroDefaultSchemaVersion = "google-beta", "v8.1.0-alpha.1", true
	info.Resources[serverType].Tok = "gcp:index/server:Server"
	info.Resources["example_unserved"] = &tfbridge.ResourceInfo{Tok: "gcp:index/unserved:Unserved"}
	info.Resources["example_unmapped"] = nil

	require.JSONEq(t, `{
		"catalogue_version": 1, "provider": "google", "releases": ["8.1.0-alpha.1"], "from_source": [],
		"pulumi": {"package": "gcp", "sets_flag_from": "8.1.0-alpha.1"},
		"types": {"example_server": {"versions": [0], "pulumi": {"tokens": ["gcp:index/server:Server"]}}}
	}`, string(must(Catalogue(info))))
}

func TestACatalogueSaysWhatIsMissing(t *testing.T) {
	for remedy, change := range map[string]func(*tfbridge.ProviderInfo){
		"set ProviderInfo.P":              func(info *tfbridge.ProviderInfo) { info.P = nil },
		`Version is ""; set it`:           func(info *tfbridge.ProviderInfo) { info.Version = "" },
		`Version is "2.0"; set it`:        func(info *tfbridge.ProviderInfo) { info.Version = "2.0" },
		"complete ProviderInfo.Resources": func(info *tfbridge.ProviderInfo) { info.Resources = nil },
	} {
		info := provider.Info(provider.Server())
		change(&info)

		_, err := Catalogue(info)

		require.ErrorContains(t, err, remedy)
	}
}

func TestACatalogueDescribesBothKindsAlike(t *testing.T) {
	of := func(k kind, path string) string {
		return catalogued(t, k.info(2, &spy{}), "types.example_server."+path)
	}

	require.Equal(t, of(sdk, "schemas"), of(framework, "schemas"))
	require.Equal(t, of(sdk, "pulumi"), of(framework, "pulumi"))
	require.Equal(t, "[0]", of(framework, "framework"))
	require.Empty(t, of(sdk, "framework"))
}

func TestACatalogueHasTheProvidersOwnNamesAndShapes(t *testing.T) {
	info := provider.Info(provider.Server())
	disk := map[string]*tfbridge.SchemaInfo{"image_name": {Name: "image", Secret: tfbridge.True()}}
	info.Resources[serverType].Fields = map[string]*tfbridge.SchemaInfo{
		"admin_password": {Secret: tfbridge.False()},
		"boot_disk":      {MaxItemsOne: tfbridge.False(), Elem: &tfbridge.SchemaInfo{Fields: disk}},
		"rule":           {MaxItemsOne: tfbridge.True()},
	}
	of := func(path string) string { return catalogued(t, info, "types.example_server."+path) }

	require.Equal(t, `{"boot_disk":"bootDisks","boot_disk.image_name":"image"}`, of("pulumi.renamed"))
	require.Equal(t, `["rule"]`, of("schemas.2.single"))
	require.Equal(t, `["boot_disk.image_name"]`, of("schemas.2.sensitive"))
}

func TestACatalogueGivesEachTokenToOneType(t *testing.T) {
	const server, legacy = "types.example_server.pulumi.tokens", "types.example_server_legacy"
	list := func(tokens ...string) string { return string(must(json.Marshal(tokens))) }
	for _, k := range kinds {
		require.Equal(t, list(serverToken, oldToken), catalogued(t, k.info(2, &spy{}), server, aliased))
		require.Equal(t, list(serverToken, oldToken), catalogued(t, k.info(2, &spy{}), server, renamed))
		require.Empty(t, catalogued(t, k.info(2, &spy{}), legacy, renamed))
	}
	require.Equal(t, list(serverToken), catalogued(t, sdk.info(2, &spy{}), server, withLookalike(&spy{})))
	require.Equal(t, list(oldToken), catalogued(t, sdk.info(2, &spy{}), legacy+".pulumi.tokens", withLookalike(&spy{})))
}

func TestCamelCase(t *testing.T) {
	for name, camel := range map[string]string{"a": "a", "a_b_c": "aBC", "x_1": "x1", "_a__b_": "_aB_", "__": "__"} {
		require.Equal(t, camel, camelCase(name))
	}
}
