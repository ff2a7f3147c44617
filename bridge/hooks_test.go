package bridge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	pfbridge "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	sdkv2 "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim/sdk-v2"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/require"

	"upstate/bridge/example/provider"
	"upstate/bridge/internal/mapping"
)

// Any call that reached a step of this module would fail, since the server's name is "broken".
func TestCreateCheckAndImportRunNoStep(t *testing.T) {
	inputs := inputsAt(2)
	inputs["name"] = resource.NewStringProperty("broken")
	for _, k := range kinds {
		var seen []props
		p := k.start(t, 2, func(info *tfbridge.ProviderInfo) {
			info.Resources[serverType].TransformFromState = func(_ context.Context, given props) (props, error) {
				seen = append(seen, given)
				return given, nil
			}
		}, linked(t, panicsModule, true))

		checked := must(p.server.Check(p.ctx, &rpc.CheckRequest{Urn: p.urn, Olds: wire(nil), News: wire(inputs), RandomSeed: []byte{1}}))
		must(p.server.Check(p.ctx, &rpc.CheckRequest{Urn: p.urn, Olds: checked.Inputs, News: wire(inputs), RandomSeed: []byte{1}}))
		require.Equal(t, metaAt("2"), p.create(t, inputs)[metaKey])
		require.Equal(t, "web", must(p.server.Read(p.ctx, &rpc.ReadRequest{Urn: p.urn, Id: "web"})).Id)

		require.Zero(t, p.upgrades)
		require.Equal(t, "broken", seen[1]["name"].V)
		for _, given := range seen {
			require.False(t, given.HasValue("id") || given.HasValue(metaKey), "the hook saw %v", given)
		}
	}
}

func TestOutputsAreToldFromInputs(t *testing.T) {
	info := provider.Info(&schema.Resource{Schema: map[string]*schema.Schema{
		"name": {Type: schema.TypeString, Optional: true, Computed: true},
		"arn":  {Type: schema.TypeString, Computed: true},
	}})
	isState := func(values object) bool {
		return mapping.Describe(info.P, serverType, info.Resources[serverType]).IsState(resource.NewPropertyMapFromMap(values))
	}

	require.True(t, isState(object{"id": "a"}))
	require.True(t, isState(object{"arn": "a"}))
	require.True(t, isState(object{string(deltaKey): object{}}))
	require.False(t, isState(object{}))
	require.False(t, isState(object{"name": "a"}))
	require.False(t, isState(object{"id": "a", "__defaults": []any{}}))
}

func TestExistingHooksRunFirstAndOnce(t *testing.T) {
	for _, k := range kinds {
		outputs, _ := k.stored(t, 1, false)
		// A release that numbered its versions wrongly, which the provider's hooks correct.
		outputs[metaKey] = metaAt("7")
		var order []string
		p := k.start(t, 2, func(info *tfbridge.ProviderInfo) {
			own := info.Resources[serverType]
			own.TransformFromState = func(_ context.Context, given props) (props, error) {
				order = append(order, fmt.Sprint("state ", given["diskGb"].V))
				given["diskGb"] = resource.NewNumberProperty(30)
				if !k.framework {
					given[metaKey] = metaAt("1")
				}
				return given, nil
			}
			own.PreStateUpgradeHook = func(args tfbridge.PreStateUpgradeHookArgs) (int64, props, error) {
				order = append(order, fmt.Sprint("version ", args.PriorStateSchemaVersion, " ", args.PriorState["diskGb"].V))
				return 1, args.PriorState, nil
			}
			own.TransformOutputs = func(_ context.Context, given props) (props, error) {
				order = append(order, "outputs")
				return given, nil
			}
		}, linked(t, exampleModule, false))

		after := must(p.call("Read", outputs, nil))

		// The bridge ignores PreStateUpgradeHook on an SDK resource.
		expected := map[bool][]string{false: {"state 20", "outputs"}, true: {"state 20", "version 7 30", "outputs"}}
		require.Equal(t, expected[k.framework], order)
		require.Equal(t, []any{object{"disk_gb": 30.0, "image_name": "debian"}}, p.received["boot_disk"])
		require.Equal(t, metaAt("2"), after[metaKey])
		require.Zero(t, p.upgrades)
	}
}

func TestAPanicFailsOneResourceAlone(t *testing.T) {
	p := sdk.start(t, 2, linked(t, panicsModule, true))
	healthy, _ := sdk.stored(t, 0, false)
	broken := healthy.Copy()
	broken["name"] = resource.NewStringProperty("broken")

	results := make([]error, 16)
	var calls sync.WaitGroup
	for i := range results {
		calls.Go(func() { _, results[i] = p.call("Read", []props{broken, healthy}[i%2], nil) })
	}
	calls.Wait()

	for i := 0; i < len(results); i += 2 {
		require.ErrorContains(t, results[i], p.urn+": the step from schema version 1 panicked")
		require.NotContains(t, results[i].Error(), "broken")
		require.NoError(t, results[i+1])
	}
}

func TestAStepThatFailsNamesTheAttributeAndNotItsValue(t *testing.T) {
	outputs, _ := sdk.stored(t, 1, false)
	outputs["region"] = resource.NewPropertyValue([]any{"hunter2"})

	_, err := sdk.start(t, 2, linked(t, exampleModule, true)).call("Read", outputs, nil)

	require.ErrorContains(t, err, "the step from schema version 1 failed: `region` is not")
	require.NotContains(t, err.Error(), "hunter2")
}

func TestATypeWithNoChainIsLeftToTheProvider(t *testing.T) {
	outputs, state := sdk.stored(t, 0, true)
	p := sdk.start(t, 2, linked(t, builtInModule, false))
	logged := p.logging(t)

	require.Equal(t, sdk.upgradeDirectly(t, state, 0), p.receives(t, "Read", outputs))
	require.Equal(t, 2, p.upgrades)

	delete(outputs, deltaKey)
	require.Equal(t, "web", p.receives(t, "Read", outputs)["id"])
	require.Len(t, logged.warnings, 1)
}

// A provider that edits its outputs makes the bridge keep the real values in the delta.
func TestValuesThatOnlyTheDeltaHoldsSurvive(t *testing.T) {
	for _, k := range kinds {
		old := k.start(t, 0, func(info *tfbridge.ProviderInfo) {
			info.Resources[serverType].TransformOutputs = func(_ context.Context, given props) (props, error) {
				given["size"] = resource.NewNumberProperty(1)
				given["name"] = resource.NewBoolProperty(true)
				return given, nil
			}
		})
		outputs := old.create(t, inputsAt(0))
		require.True(t, outputs[deltaKey].ContainsSecrets(), "the delta holds no value")

		received := k.start(t, 2, linked(t, exampleModule, true)).receives(t, "Read", outputs)

		require.Equal(t, k.start(t, 2).receives(t, "Read", outputs), received)
		require.Subset(t, received, object{"instance_type": "large", "name": "web"})
	}
}

func TestTheProvidersOwnNamesTypesAndAssetsAreKept(t *testing.T) {
	overrides := func(info *tfbridge.ProviderInfo) {
		disk := map[string]*tfbridge.SchemaInfo{"image_name": {Name: "image"}, "disk_gb": {Type: "string"}}
		info.Resources[serverType].Fields = map[string]*tfbridge.SchemaInfo{
			"region":         {Name: "location"},
			"boot_disk":      {Name: "disks", MaxItemsOne: tfbridge.False(), Elem: &tfbridge.SchemaInfo{Fields: disk}},
			"startup_script": {Asset: &tfbridge.AssetTranslation{Kind: tfbridge.FileAsset}},
		}
	}
	outputs, state := sdk.stored(t, 0, false)
	outputs["location"], outputs["disks"] = outputs["region"], resource.NewPropertyValue([]any{object{"image": "debian"}})
	outputs["userData"] = resource.NewAssetProperty(must(resource.NewTextAsset("hunter2")))
	delete(outputs, "region")
	delete(outputs, "bootDisk")

	p := sdk.start(t, 2, overrides, linked(t, exampleModule, true))

	t.Setenv("TMPDIR", t.TempDir())
	received := p.receives(t, "Read", outputs)

	// The bridge gives the provider an asset as the path of a file.
	received["startup_script"] = string(must(os.ReadFile(received["startup_script"].(string))))
	require.Equal(t, sdk.upgradeDirectly(t, state, 0), received)
}

func TestAMuxedProviderIsGatedByEachResourcesKind(t *testing.T) {
	disk := map[string]*schema.Resource{"example_disk": provider.Server()}
	info := framework.info(2, &spy{})
	info.P = pfbridge.MuxShimWithPF(t.Context(), sdkv2.NewProvider(&schema.Provider{ResourcesMap: disk}), frameworkProvider{2, &spy{}})
	info.Resources["example_disk"] = &tfbridge.ResourceInfo{Tok: "example:index/disk:Disk"}
	linked(t, exampleModule, false)(&info)
	outputs, _ := framework.stored(t, 0, false)
	p := &bridged{ctx: tfbridge.XWithUrn(t.Context(), "urn:pulumi:dev::app::example:index:Any::web")}
	logged := p.logging(t)

	server, serverErr := info.Resources[serverType].TransformFromState(p.ctx, outputs)
	held, diskErr := info.Resources["example_disk"].TransformFromState(p.ctx, outputs)

	require.NoError(t, errors.Join(serverErr, diskErr))
	require.Equal(t, metaAt("2"), server[metaKey])
	require.Equal(t, outputs, held)
	require.Len(t, logged.warnings, 1)
}
