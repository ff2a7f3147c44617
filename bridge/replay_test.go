package bridge

// bridgetest.Replay on both kinds of example_server, with a fault of each kind planted in turn.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/terraform"
	pfbridge "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	sdkv2 "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim/sdk-v2"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/stretchr/testify/require"

	"upstate/bridge/bridgetest"
	"upstate/bridge/example/provider"
	"upstate/bridge/internal/mapping"
)

const (
	recordings = "../testdata/stacks/example"

	atVersion0 = recordings + "/version-0"
	noDelta    = recordings + "/version-0-no-delta"
	atVersion1 = recordings + "/version-1"
)

// failures stands in for the provider's own test.
type failures struct {
	testing.TB
	messages []string
}

func (f *failures) Errorf(format string, args ...any) {
	f.messages = append(f.messages, fmt.Sprintf(format, args...))
}

func replayed(t *testing.T, info tfbridge.ProviderInfo, dir string, options ...bridgetest.Option) []string {
	failed := &failures{TB: t}
	bridgetest.Replay(failed, info, dir, options...)
	for _, value := range []string{"made-up-", "large", "debian", "10.0.0.0", "research", "cost_centre"} {
		require.NotContains(t, strings.Join(failed.messages, "\n"), value)
	}
	return failed.messages
}

// requireFaults takes a part of each message, in order.
func requireFaults(t *testing.T, messages []string, parts ...string) {
	t.Helper()
	require.Len(t, messages, len(parts))
	for i, part := range parts {
		require.Contains(t, messages[i], part)
	}
}

// edited is a folder with one recording, in which each old text is replaced by a new one.
func edited(t *testing.T, recording string, oldNew ...string) string {
	original := string(must(os.ReadFile(filepath.Join(recording, "stack.json"))))
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "stack.json"), []byte(strings.NewReplacer(oldNew...).Replace(original)), 0o600))
	return folder
}

func (k kind) with(changes ...func(*tfbridge.ProviderInfo)) tfbridge.ProviderInfo {
	info := k.info(2, &spy{})
	for _, change := range changes {
		change(&info)
	}
	return info
}

// scriptIsSecret is what Go upgraders need, since they cannot carry secrecy to a new name.
func scriptIsSecret(info *tfbridge.ProviderInfo) {
	// The bridge ignores SchemaInfo.Secret in the outputs of an SDKv2 resource.
	if server := mapping.SDKResource(info.P.ResourcesMap().Get(serverType)); server != nil {
		server.Schema["startup_script"] = &schema.Schema{Type: schema.TypeString, Optional: true, Sensitive: true}
		return
	}
	info.Resources[serverType].Fields = map[string]*tfbridge.SchemaInfo{"startup_script": {Secret: tfbridge.True()}}
}

// inGo is the SDKv2 provider, not linked, with a fault planted in its resource.
func inGo(plant func(*schema.Resource)) tfbridge.ProviderInfo {
	server := provider.Server()
	plant(server)
	info := provider.Info(server)
	scriptIsSecret(&info)
	withOwnFlag(&info)
	return info
}

// afterStep0 plants an edit at the end of the first Go upgrader.
func afterStep0(edit func(state object) error) func(*schema.Resource) {
	return func(server *schema.Resource) {
		upgrade := server.StateUpgraders[0].Upgrade
		server.StateUpgraders[0].Upgrade = func(ctx context.Context, state object, meta any) (object, error) {
			state = must(upgrade(ctx, state, meta))
			return state, edit(state)
		}
	}
}

func TestReplayPassesTheExample(t *testing.T) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			require.Empty(t, replayed(t, k.with(linked(t, exampleModule, true)), recordings))
			for _, recording := range []string{atVersion0, atVersion1} {
				require.Empty(t, replayed(t, k.with(scriptIsSecret), recording))
			}
		})
	}
}

func TestReplayCatchesFaultsInChains(t *testing.T) {
	for name, faults := range map[string][]string{
		"replaces": nil,
		"loses":    {"::web: lost value: `size` is gone, and no step declared that"},
		"reveals":  {"lost secrecy: the secret in `userData` is now in plain text in `startupScript`"},
		"stops":    {"skipped step: nothing upgraded example_server from schema version 0"},
		"idle": {
			"version recorded without its steps: the chain declares that it removes `size`",
			"it removes `tags`", "it removes `user_data`",
		},
		"misspells":  {"a step sets `instance_typ`, which the schema lacks"},
		"strays":     {"the module has a chain for example_sever, a type that the provider lacks"},
		"overshoots": {"the chain goes to schema version 3, but the provider is at 2"},
		"absent":     {`the module has no chain for the provider "absent"`, "skipped step"},
	} {
		t.Run(name, func(t *testing.T) {
			server := provider.Server()
			server.StateUpgraders = nil
			info := provider.Info(server)
			info.Resources[serverType].Tok = tokens.Type(name + ":index/server:Server")
			linked(t, faultyModule, true)(&info)

			requireFaults(t, replayed(t, info, edited(t, atVersion0, "example:index", name+":index")), faults...)
		})
	}
}

func TestReplayCatchesFaultsInGoUpgraders(t *testing.T) {
	migrate := func(_ int, state *terraform.InstanceState, _ any) (*terraform.InstanceState, error) {
		return state, nil
	}
	for name, c := range map[string]struct {
		plant func(*schema.Resource)
		fault string
	}{
		"a dropped value": {
			afterStep0(func(state object) error { delete(state, "labels"); return nil }),
			"lost value: `tags` is gone, and no step declared that; " +
				`keep its value, or declare it with bridgetest.Drops("example_server", "tags")`,
		},
		"a dropped item": {
			afterStep0(func(state object) error { state["allow"] = state["allow"].([]any)[1:]; return nil }),
			"lost value: `allows` is gone",
		},
		"a dropped value in a block": {
			afterStep0(func(state object) error { state["boot_disk"] = []any{object{}}; return nil }),
			"lost value: `bootDisk.imageName` is gone",
		},
		"a copied secret": {
			afterStep0(func(state object) error { state["name"] = fmt.Sprint("web:", state["admin_password"]); return nil }),
			"lost secrecy: the secret in `adminPassword` is now in plain text in `name`",
		},
		"no last upgrader": {
			func(server *schema.Resource) { server.StateUpgraders = server.StateUpgraders[:1] },
			"skipped step: nothing upgraded example_server from schema version 1",
		},
		"MigrateState": {
			func(server *schema.Resource) {
				server.MigrateState, server.StateUpgraders = migrate, server.StateUpgraders[1:]
			},
			"skipped step: nothing upgraded example_server from schema version 0",
		},
		"an error": {
			afterStep0(func(state object) error {
				return fmt.Errorf("bad %q in %v", state["startup_script"].(string)[5:], state["instance_type"])
			}),
			`bad "***-***-***" in ***`,
		},
		"a panic": {
			afterStep0(func(state object) error { panic(state["admin_password"]) }),
			"panic: ***",
		},
	} {
		t.Run(name, func(t *testing.T) {
			info := inGo(c.plant)
			requireFaults(t, replayed(t, info, atVersion0), c.fault)

			require.NoError(t, Link(&info, nil))
			requireFaults(t, replayed(t, info, atVersion0), c.fault)
		})
	}
}

func TestReplayCatchesWhatTheUnmodifiedBridgeGetsWrong(t *testing.T) {
	for _, k := range kinds {
		requireFaults(t, replayed(t, k.with(), atVersion0), "lost secrecy: the secret in `userData` is now in plain text in `startupScript`")

		dropped := replayed(t, k.with(withOwnFlag), noDelta)

		requireFaults(t, dropped, "`allows`", "`diskGb`", "`size`", "`tags`", "`userData`")
		require.Contains(t, dropped[0], "This state has no delta")
		require.Equal(t, !k.framework, strings.Contains(dropped[0], "with the flag on: lost value"))
	}
}

func TestReplayCatchesAFrameworkResourceWithNoUpgrader(t *testing.T) {
	info := framework.with()
	info.P = pfbridge.ShimProvider(withoutUpgraders{frameworkProvider{2, &spy{}}})

	requireFaults(t, replayed(t, info, atVersion1), "skipped step: nothing upgraded example_server from schema version 1")
}

func TestReplayTakesDeclaredDrops(t *testing.T) {
	info := inGo(afterStep0(func(state object) error {
		state["labels"], state["boot_disk"] = nil, nil
		return nil
	}))

	require.Empty(t, replayed(t, info, atVersion0, bridgetest.Drops(serverType, "tags"), bridgetest.Drops(serverType, "bootDisk")))
	requireFaults(t, replayed(t, info, atVersion0, bridgetest.Drops(serverType, "tag", "bootDisk.imageName")), "`tags`")
	requireFaults(t, replayed(t, info, atVersion1, bridgetest.Drops(serverToken)), "an option names the type "+serverToken)
}

func TestReplayCatchesAHookThatRaisesTheVersion(t *testing.T) {
	// It does the first step's work, but Replay cannot know that.
	migrates := func(info *tfbridge.ProviderInfo) {
		own := info.Resources[serverType]
		own.TransformFromState = func(_ context.Context, given props) (props, error) {
			given["instanceType"], given["startupScript"], given["labels"] = given["size"], given["userData"], given["tags"]
			for _, name := range []resource.PropertyKey{"size", "userData", "tags", deltaKey} {
				delete(given, name)
			}
			given[metaKey] = metaAt("1")
			return given, nil
		}
	}
	for _, k := range kinds {
		info := k.with(scriptIsSecret, migrates, linked(t, exampleModule, true))

		requireFaults(t, replayed(t, info, atVersion0), "version recorded without its steps: a hook raised the version from 0 to 1")
		require.Empty(t, replayed(t, info, atVersion0, bridgetest.HookMigrates(serverType, 0, 1)))
	}

	claims := func(info *tfbridge.ProviderInfo) {
		own := info.Resources[serverType]
		own.TransformFromState = func(_ context.Context, given props) (props, error) {
			given[metaKey] = metaAt("2")
			return given, nil
		}
	}
	claimsLater := func(info *tfbridge.ProviderInfo) {
		info.Resources[serverType].PreStateUpgradeHook = func(args tfbridge.PreStateUpgradeHookArgs) (int64, props, error) {
			return args.ResourceSchemaVersion, args.PriorState, nil
		}
	}
	for _, info := range []tfbridge.ProviderInfo{
		sdk.with(claims), framework.with(claimsLater), framework.with(claimsLater, linked(t, exampleModule, true)),
	} {
		requireFaults(t, replayed(t, info, atVersion1), "a hook raised the version from 1 to 2")
		requireFaults(t, replayed(t, info, atVersion1, bridgetest.HookMigrates(serverType, 1, 2)), "`allows` is gone", "`diskGb` is gone")
	}
}

func TestReplayFailsOnTheLegacyRuleOnlyWhereUsersWouldMeetIt(t *testing.T) {
	off := sdk.with(linked(t, exampleModule, false))
	refusing := sdk.with()
	require.NoError(t, Link(&refusing, readModule(t, exampleModule), RefuseSkips()))

	requireFaults(t, replayed(t, off, noDelta), "with the flag off: version recorded without its steps: the resource has no version")
	require.Empty(t, replayed(t, off, noDelta, bridgetest.AllowSkips()))
	require.Empty(t, replayed(t, refusing, noDelta))
	require.Contains(t, replayed(t, sdk.with(), noDelta)[0], "with the flag off: version recorded without its steps")
}

func TestReplayFollowsOldTokens(t *testing.T) {
	stack := edited(t, noDelta, serverToken, oldToken)
	for _, k := range kinds {
		link := linked(t, exampleModule, true)

		require.Empty(t, replayed(t, k.with(renamed, link), stack))
		require.Empty(t, replayed(t, k.with(aliased, link), stack))
		requireFaults(t, replayed(t, k.with(), stack), "the provider has no resource with the token "+oldToken)
	}
}

func TestReplayServesBothHalvesOfAMuxedProvider(t *testing.T) {
	const diskToken = "example:index/disk:Disk"
	disk := provider.Server()
	disk.StateUpgraders = nil
	info := framework.with(scriptIsSecret)
	info.P = pfbridge.MuxShimWithPF(t.Context(),
		sdkv2.NewProvider(&schema.Provider{ResourcesMap: map[string]*schema.Resource{"example_disk": disk}}), frameworkProvider{2, &spy{}})
	info.Resources["example_disk"] = &tfbridge.ResourceInfo{Tok: diskToken}

	require.Empty(t, replayed(t, info, atVersion0))
	linked(t, exampleModule, true)(&info)
	require.Empty(t, replayed(t, info, recordings))
	requireFaults(t, replayed(t, info, edited(t, atVersion1, serverToken, diskToken)), "nothing upgraded example_disk")
}

func TestReplayCallsOnlyTheUpgradersAndChangesNothing(t *testing.T) {
	s := &spy{}
	tf := &schema.Provider{
		Schema:       map[string]*schema.Schema{"token": {Type: schema.TypeString, Required: true}},
		ResourcesMap: map[string]*schema.Resource{serverType: s.watch(provider.Server())},
		ConfigureContextFunc: func(context.Context, *schema.ResourceData) (any, diag.Diagnostics) {
			return nil, diag.FromErr(errors.New("it was configured"))
		},
	}
	sdkInfo, frameworkInfo := sdk.with(), framework.with()
	sdkInfo.P, frameworkInfo.P = sdkv2.NewProvider(tf), pfbridge.ShimProvider(unconfigurable{frameworkProvider{2, s}})

	for _, info := range []tfbridge.ProviderInfo{sdkInfo, frameworkInfo} {
		s.upgrades = 0
		entries := maps.Clone(info.Resources)

		require.Empty(t, replayed(t, info, atVersion1))

		require.Equal(t, 2, s.upgrades, "once under each value of the flag")
		require.Nil(t, s.received)
		require.True(t, maps.Equal(entries, info.Resources))
		require.Equal(t, &tfbridge.ResourceInfo{Tok: serverToken}, info.Resources[serverType])
	}
}

func TestReplayLeavesNoTraceInALinkedProvider(t *testing.T) {
	info := sdk.with(linked(t, exampleModule, false))
	replayed(t, info, recordings)
	p := serve(t, info, &spy{}, false, serverToken)
	logged := p.logging(t)
	gated, _ := sdk.stored(t, 0, false)
	current, _ := sdk.stored(t, 2, false)

	require.Equal(t, "web", must(p.call("Read", gated, nil))["id"].V)
	require.Len(t, logged.warnings, 1)
	require.False(t, must(p.call("Read", current, nil))["startupScript"].IsSecret())
}

func TestReplayKnowsHowPulumiRestoresSecrecy(t *testing.T) {
	asked := edited(t, atVersion0, `"custom": true`, `"custom": true, "additionalSecretOutputs": ["startupScript"]`)

	require.Empty(t, replayed(t, sdk.with(), asked), "by additionalSecretOutputs")
	require.Empty(t, replayed(t, sdk.with(), atVersion1), "by the same name")
}
