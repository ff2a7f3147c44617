package bridge

// This file drives the real bridge, and notes what the Terraform provider behind it is given.

import (
	"context"
	"encoding/json"
	"os"
	"sync"
	"testing"

	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	tfdiag "github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	pfbridge "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"

	"upstate/bridge/example/provider"
	"upstate/bridge/internal/mapping"
)

type (
	object = map[string]any
	props  = resource.PropertyMap
)

const (
	serverType  = "example_server"
	serverToken = "example:index/server:Server"

	metaKey  = mapping.MetaKey
	deltaKey = mapping.DeltaKey

	exampleModule = "example/upgraders.wasm"
	builtInModule = "../target/modules/built_in.wasm"
	panicsModule  = "../target/modules/panics.wasm"
	faultyModule  = "../target/modules/faulty.wasm"
)

var stateCalls = []string{"Diff", "Update", "Read", "Delete"}

// A spy sits inside a Terraform provider.
type spy struct {
	sync.Mutex
	// The prior state of the last plan, update, read or delete, in Terraform's JSON.
	received object
	// How many of the provider's own upgraders ran.
	upgrades int
}

func (s *spy) saw(state []byte) {
	s.Lock()
	defer s.Unlock()
	s.received = nil
	if err := json.Unmarshal(state, &s.received); err != nil {
		panic(err)
	}
}

func (s *spy) counting(upgrade schema.StateUpgradeFunc) schema.StateUpgradeFunc {
	return func(ctx context.Context, state object, meta any) (object, error) {
		s.Lock()
		s.upgrades++
		s.Unlock()
		return upgrade(ctx, state, meta)
	}
}

func (s *spy) watch(tf *schema.Resource) *schema.Resource {
	of := tf.CoreConfigSchema().ImpliedType()
	note := func(_ context.Context, d *schema.ResourceData, _ any) tfdiag.Diagnostics {
		state, err := ctyjson.Marshal(d.GetRawState(), of)
		s.saw(state)
		return tfdiag.FromErr(err)
	}
	tf.ReadContext, tf.UpdateContext, tf.DeleteContext = note, note, note
	tf.CustomizeDiff = func(_ context.Context, d *schema.ResourceDiff, _ any) error {
		// The SDK plans a second time, with no prior state, where it would replace.
		if d.GetRawState().IsNull() {
			return nil
		}
		state, err := ctyjson.Marshal(d.GetRawState(), of)
		s.saw(state)
		return err
	}
	for i := range tf.StateUpgraders {
		tf.StateUpgraders[i].Upgrade = s.counting(tf.StateUpgraders[i].Upgrade)
	}
	return tf
}

// A kind is one of the two ways of writing example_server.
type kind struct {
	name      string
	framework bool
	info      func(version int, s *spy) tfbridge.ProviderInfo
	// The current provider as Terraform would call it, with no bridge.
	direct func() tfprotov5.ProviderServer
}

var (
	sdk = kind{
		name: "sdkv2",
		info: func(version int, s *spy) tfbridge.ProviderInfo {
			return provider.Info(s.watch(provider.ServerAt(version)))
		},
		direct: func() tfprotov5.ProviderServer {
			return (&schema.Provider{ResourcesMap: map[string]*schema.Resource{serverType: provider.Server()}}).GRPCProvider()
		},
	}
	kinds = []kind{sdk, framework}
)

// upgradeDirectly is what the provider's own upgraders make of a state.
func (k kind) upgradeDirectly(t testing.TB, state object, version int) object {
	stored, err := json.Marshal(state)
	require.NoError(t, err)
	server := k.direct()
	schemas, err := server.GetProviderSchema(t.Context(), &tfprotov5.GetProviderSchemaRequest{})
	require.NoError(t, err)
	answer, err := server.UpgradeResourceState(t.Context(), &tfprotov5.UpgradeResourceStateRequest{
		TypeName: serverType, Version: int64(version), RawState: &tfprotov5.RawState{JSON: stored},
	})
	require.NoError(t, err)
	require.Empty(t, answer.Diagnostics)
	value, err := answer.UpgradedState.Unmarshal(schemas.ResourceSchemas[serverType].ValueType())
	require.NoError(t, err)
	var s spy
	s.saw(toJSON(value))
	return s.received
}

// A bridged is a provider as Pulumi's engine sees it.
type bridged struct {
	*spy
	server rpc.ResourceProviderServer
	ctx    context.Context
	urn    string
}

// start serves example_server at a schema version, after each of changes has had its turn.
func (k kind) start(t testing.TB, version int, changes ...func(*tfbridge.ProviderInfo)) *bridged {
	s := &spy{}
	return serve(t, k.info(version, s), s, k.framework, serverToken, changes...)
}

func serve(
	t testing.TB, info tfbridge.ProviderInfo, s *spy, framework bool, token string, changes ...func(*tfbridge.ProviderInfo),
) *bridged {
	for _, change := range changes {
		change(&info)
	}
	if !framework {
		return configure(t, tfbridge.NewProvider(t.Context(), nil, info.Name, info.Version, info.P, info, nil), s, token)
	}
	server, err := pfbridge.NewProviderServer(t.Context(), nil, info, pfbridge.ProviderMetadata{PackageSchema: []byte("{}")})
	require.NoError(t, err)
	return configure(t, server, s, token)
}

func configure(t testing.TB, server rpc.ResourceProviderServer, s *spy, token string) *bridged {
	_, err := server.Configure(t.Context(), &rpc.ConfigureRequest{AcceptSecrets: true, Args: &structpb.Struct{}})
	require.NoError(t, err)
	return &bridged{spy: s, server: server, ctx: t.Context(), urn: "urn:pulumi:dev::app::" + token + "::web"}
}

func readModule(t testing.TB, path string) []byte {
	module, err := os.ReadFile(path)
	require.NoError(t, err, "run scripts/build-modules first")
	return module
}

// flags is a flag file in which every provider's stage is in force, or is not.
func flags(on bool) []byte {
	stage := map[bool]string{false: "1", true: "2"}[on]
	return []byte("version = 1\n[zero_default_schema_version]\nstages = [['gcp'], ['*']]\n" +
		"stage = " + stage + "\nsince = 2026-01-01\nsoak_days = 14\n")
}

func linked(t testing.TB, module string, on bool) func(*tfbridge.ProviderInfo) {
	return func(info *tfbridge.ProviderInfo) {
		require.NoError(t, Link(info, readModule(t, module), WithDefaultFlags(flags(on))))
	}
}

// withOwnFlag turns on the unmodified bridge's flag.
func withOwnFlag(info *tfbridge.ProviderInfo) { info.EnableZeroDefaultSchemaVersion = true }

func wire(values props) *structpb.Struct {
	marshalled, err := plugin.MarshalProperties(values, plugin.MarshalOptions{KeepSecrets: true})
	if err != nil {
		panic(err)
	}
	return marshalled
}

func unwire(marshalled *structpb.Struct) props {
	values, err := plugin.UnmarshalProperties(marshalled, plugin.MarshalOptions{KeepSecrets: true})
	if err != nil {
		panic(err)
	}
	return values
}

// call makes one call on stored outputs, and returns the new outputs of an Update or a Read.
func (b *bridged) call(method string, outputs, inputs props) (props, error) {
	b.saw([]byte("null"))
	id := "web"
	if stored := outputs["id"]; stored.IsString() {
		id = stored.StringValue()
	}
	olds, news := wire(outputs), wire(inputs)
	switch method {
	case "Diff":
		_, err := b.server.Diff(b.ctx, &rpc.DiffRequest{Id: id, Urn: b.urn, Olds: olds, News: news})
		return nil, err
	case "Update":
		response, err := b.server.Update(b.ctx, &rpc.UpdateRequest{Id: id, Urn: b.urn, Olds: olds, News: news})
		return unwire(response.GetProperties()), err
	case "Read":
		response, err := b.server.Read(b.ctx, &rpc.ReadRequest{Id: id, Urn: b.urn, Properties: olds})
		return unwire(response.GetProperties()), err
	default:
		_, err := b.server.Delete(b.ctx, &rpc.DeleteRequest{Id: id, Urn: b.urn, Properties: olds})
		return nil, err
	}
}

// receives is the prior state that the provider is given in one call.
func (b *bridged) receives(t testing.TB, method string, outputs props) object {
	t.Helper()
	_, err := b.call(method, outputs, changedInputs())
	require.NoError(t, err)
	require.NotNil(t, b.received, "the provider was not called")
	return b.received
}

func (b *bridged) create(t testing.TB, inputs props) props {
	created, err := b.server.Create(b.ctx, &rpc.CreateRequest{Urn: b.urn, Properties: wire(inputs)})
	require.NoError(t, err)
	return unwire(created.GetProperties())
}

// inputsAt describes one server in the words of each schema version.
func inputsAt(version int) props {
	script, labels := resource.MakeSecret(resource.NewStringProperty("hunter2")), object{"cost_centre": "a", "teamName": "b"}
	disk := object{"imageName": "debian"}
	inputs := object{"name": "web", "region": "eu", "adminPassword": "made-up", "bootDisk": disk}
	if version < 1 {
		inputs["size"], inputs["userData"], inputs["tags"] = "large", script, labels
	} else {
		inputs["instanceType"], inputs["startupScript"], inputs["labels"] = "large", script, labels
	}
	if version < 2 {
		inputs["diskGb"], inputs["allows"] = 20, []any{"10.0.0.0/8", "10.1.0.0/16"}
	} else {
		disk["diskGb"] = 20
		inputs["rules"] = []any{object{"sourceRange": "10.0.0.0/8"}, object{"sourceRange": "10.1.0.0/16"}}
	}
	return resource.NewPropertyMapFromMap(inputs)
}

// changedInputs differ from the stored server, so that an Update has something to do.
func changedInputs() props {
	inputs := inputsAt(2)
	inputs["name"] = resource.NewStringProperty("www")
	return inputs
}

// stored is what the real bridge saves for a server created at a schema version, and that
// server in Terraform's JSON. Bridges before v3.107 saved no delta.
func (k kind) stored(t testing.TB, version int, withDelta bool) (props, object) {
	old := k.start(t, version)
	outputs := old.create(t, inputsAt(version))
	require.Contains(t, outputs, deltaKey)
	state := old.receives(t, "Read", outputs)
	if !withDelta {
		delete(outputs, deltaKey)
	}
	// The engine makes an output secret if its input was.
	for name, input := range inputsAt(version) {
		if input.IsSecret() {
			outputs[name] = input
		}
	}
	return outputs, state
}

func metaAt(version string) resource.PropertyValue {
	return resource.NewStringProperty(`{"schema_version":"` + version + `"}`)
}
