package bridge

// This file is example_server again, written with the Plugin Framework.

import (
	"context"
	"encoding/json"
	"math/big"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"
	pfprovider "github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	pf "github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	pfbridge "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"

	"upstate/bridge/example/provider"
)

var framework = kind{
	name:      "framework",
	framework: true,
	info: func(version int, s *spy) tfbridge.ProviderInfo {
		return tfbridge.ProviderInfo{
			Name:         "example",
			Version:      "2.0.0",
			P:            pfbridge.ShimProvider(frameworkProvider{version, s}),
			Resources:    map[string]*tfbridge.ResourceInfo{serverType: {Tok: serverToken}},
			MetadataInfo: tfbridge.NewProviderMetadata(nil),
		}
	},
	direct: func() tfprotov5.ProviderServer { return providerserver.NewProtocol5(frameworkProvider{2, &spy{}})() },
}

type frameworkProvider struct {
	version int
	spy     *spy
}

func (frameworkProvider) Metadata(_ context.Context, _ pfprovider.MetadataRequest, resp *pfprovider.MetadataResponse) {
	resp.TypeName = "example"
}

func (frameworkProvider) Schema(context.Context, pfprovider.SchemaRequest, *pfprovider.SchemaResponse) {
}

func (frameworkProvider) Configure(context.Context, pfprovider.ConfigureRequest, *pfprovider.ConfigureResponse) {
}

func (frameworkProvider) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (p frameworkProvider) Resources(context.Context) []func() pf.Resource {
	return []func() pf.Resource{func() pf.Resource { return frameworkServer(p) }}
}

type frameworkServer frameworkProvider

func (frameworkServer) Metadata(_ context.Context, _ pf.MetadataRequest, resp *pf.MetadataResponse) {
	resp.TypeName = serverType
}

func (r frameworkServer) Schema(_ context.Context, _ pf.SchemaRequest, resp *pf.SchemaResponse) {
	text, number := schema.StringAttribute{Optional: true}, schema.Int64Attribute{Optional: true}
	labels := schema.MapAttribute{Optional: true, ElementType: types.StringType}
	disk := map[string]schema.Attribute{"image_name": text}
	attributes := map[string]schema.Attribute{
		"id":             schema.StringAttribute{Computed: true, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()}},
		"name":           text,
		"region":         text,
		"admin_password": schema.StringAttribute{Optional: true, Sensitive: true},
	}
	blocks := map[string]schema.Block{"boot_disk": schema.ListNestedBlock{
		NestedObject: schema.NestedBlockObject{Attributes: disk},
		Validators:   []validator.List{listvalidator.SizeAtMost(1)},
	}}
	if r.version < 1 {
		attributes["size"], attributes["user_data"], attributes["tags"] = text, text, labels
	} else {
		attributes["instance_type"], attributes["startup_script"], attributes["labels"] = text, text, labels
	}
	if r.version < 2 {
		attributes["disk_gb"] = number
		attributes["allow"] = schema.ListAttribute{Optional: true, ElementType: types.StringType}
	} else {
		disk["disk_gb"] = number
		rule := map[string]schema.Attribute{"source_range": text}
		blocks["rule"] = schema.ListNestedBlock{NestedObject: schema.NestedBlockObject{Attributes: rule}}
	}
	resp.Schema = schema.Schema{Version: int64(r.version), Attributes: attributes, Blocks: blocks}
}

func (r frameworkServer) Create(ctx context.Context, req pf.CreateRequest, resp *pf.CreateResponse) {
	resp.State.Raw = req.Plan.Raw
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), provider.ID(r.version, "eu", "web"))...)
}

func (r frameworkServer) ModifyPlan(_ context.Context, req pf.ModifyPlanRequest, _ *pf.ModifyPlanResponse) {
	r.spy.saw(toJSON(req.State.Raw))
}

func (r frameworkServer) Read(_ context.Context, req pf.ReadRequest, _ *pf.ReadResponse) {
	r.spy.saw(toJSON(req.State.Raw))
}

func (r frameworkServer) Update(_ context.Context, req pf.UpdateRequest, resp *pf.UpdateResponse) {
	r.spy.saw(toJSON(req.State.Raw))
	resp.State.Raw = req.Plan.Raw
}

func (r frameworkServer) Delete(_ context.Context, req pf.DeleteRequest, _ *pf.DeleteResponse) {
	r.spy.saw(toJSON(req.State.Raw))
}

func (frameworkServer) ImportState(ctx context.Context, req pf.ImportStateRequest, resp *pf.ImportStateResponse) {
	pf.ImportStatePassthroughID(ctx, path.Root("id"), req, resp)
}

// Each of the framework's upgraders goes all the way, here by the SDK resource's steps.
func (r frameworkServer) UpgradeState(context.Context) map[int64]pf.StateUpgrader {
	steps, upgraders := provider.ServerAt(r.version).StateUpgraders, map[int64]pf.StateUpgrader{}
	for from := range steps {
		upgrade := func(ctx context.Context, req pf.UpgradeStateRequest, resp *pf.UpgradeStateResponse) {
			var state object
			must(0, json.Unmarshal(req.RawState.JSON, &state))
			for _, step := range steps[from:] {
				state = must(r.spy.counting(step.Upgrade)(ctx, state, nil))
			}
			resp.DynamicValue = &tfprotov6.DynamicValue{JSON: must(json.Marshal(state))}
		}
		upgraders[int64(from)] = pf.StateUpgrader{StateUpgrader: upgrade}
	}
	return upgraders
}

// withoutUpgraders is the provider of an author who raised the version and did no more.
type withoutUpgraders struct{ frameworkProvider }

func (p withoutUpgraders) Resources(context.Context) []func() pf.Resource {
	return []func() pf.Resource{func() pf.Resource { return struct{ pf.Resource }{frameworkServer(p.frameworkProvider)} }}
}

// unconfigurable is a provider that has no credentials.
type unconfigurable struct{ frameworkProvider }

func (unconfigurable) Configure(_ context.Context, _ pfprovider.ConfigureRequest, resp *pfprovider.ConfigureResponse) {
	resp.Diagnostics.AddError("it was configured", "")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func toJSON(value tftypes.Value) []byte {
	var plain any
	var (
		text    string
		number  big.Float
		items   []tftypes.Value
		members map[string]tftypes.Value
	)
	switch {
	case value.IsNull():
	case value.As(&text) == nil:
		plain = text
	case value.As(&number) == nil:
		plain = json.Number(number.Text('f', -1))
	case value.As(&items) == nil:
		list := []json.RawMessage{}
		for _, item := range items {
			list = append(list, toJSON(item))
		}
		plain = list
	default:
		must(0, value.As(&members))
		byName := map[string]json.RawMessage{}
		for name, member := range members {
			byName[name] = toJSON(member)
		}
		plain = byName
	}
	return must(json.Marshal(plain))
}
