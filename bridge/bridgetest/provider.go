package bridgetest

// This file serves one of the provider's resources through the real bridge, with all that could
// reach a cloud left out.

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf"
	pfbridge "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	shim "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim"
	sdkv2 "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim/sdk-v2"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"upstate/bridge/internal/mapping"
)

type provider struct {
	info   tfbridge.ProviderInfo
	pkg    string
	tokens map[tokens.Type]mapping.Token
	// By Terraform type.
	types map[string]*mapping.Resource
	// The halves of a muxed provider, or else the provider alone.
	parts []*part
}

type part struct {
	shim.Provider
	// Of a Plugin Framework part, once it has been needed. Making it reads every schema.
	server tfprotov6.ProviderServer
}

func newProvider(info tfbridge.ProviderInfo) *provider {
	p := &provider{
		info: info, pkg: mapping.Package(&info),
		tokens: map[tokens.Type]mapping.Token{}, types: map[string]*mapping.Resource{},
	}
	for _, token := range mapping.Tokens(&info) {
		p.tokens[token.Name] = token
		if p.types[token.Resource.Type] == nil {
			p.types[token.Resource.Type] = token.Resource
		}
	}
	for _, each := range unmux(info.P) {
		p.parts = append(p.parts, &part{Provider: each})
	}
	return p
}

// unmux needs reflection because the field is exported and its struct is not.
func unmux(whole shim.Provider) []shim.Provider {
	if muxer := reflect.Indirect(reflect.ValueOf(whole)); muxer.Kind() == reflect.Struct {
		if field := muxer.FieldByName("MuxedProviders"); field.IsValid() {
			if parts, ok := field.Interface().([]shim.Provider); ok {
				return parts
			}
		}
	}
	return []shim.Provider{whole}
}

// serve returns a bridge for one call, which notes in run what the upgraders do.
func (p *provider) serve(ctx context.Context, run *refresh) (rpc.ResourceProviderServer, error) {
	key, entry := run.token.Key, *run.token.Info
	info := tfbridge.ProviderInfo{
		Name:           p.pkg,
		Version:        "0.0.0", // Under `go test`, the provider's own is often empty.
		ResourcePrefix: p.info.GetResourcePrefix(),
		MetadataInfo:   tfbridge.NewProviderMetadata(nil),
		Resources:      map[string]*tfbridge.ResourceInfo{key: &entry},

		EnableZeroDefaultSchemaVersion: run.ZeroDefault,
	}
	holder := slices.IndexFunc(p.parts, func(each *part) bool {
		_, has := each.ResourcesMap().GetOk(key)
		return has
	})
	if holder < 0 {
		return nil, errors.New("no half of the muxed provider has this resource")
	}
	part := p.parts[holder]

	if framework, ok := part.Provider.(pf.ShimProvider); ok {
		if part.server == nil {
			var err error
			if part.server, err = framework.Server(ctx); err != nil {
				return nil, err
			}
		}
		info.P = frameworkShim{framework, frameworkServer{part.server, run}}
		return pfbridge.NewProviderServer(ctx, nil, info, pfbridge.ProviderMetadata{PackageSchema: []byte("{}")})
	}

	own := mapping.SDKResource(part.ResourcesMap().Get(key))
	if own == nil {
		return nil, errors.New("only SDKv2 and Plugin Framework resources can be replayed")
	}
	offline := &schema.Provider{ResourcesMap: map[string]*schema.Resource{key: offlineResource(own, run)}}
	offline.SetMeta(part.Meta(ctx))
	info.P = sdkv2.NewProvider(offline)
	entry.TransformFromState = notingVersion(entry.TransformFromState, run)
	return sdkBridge{tfbridge.NewProvider(ctx, nil, info.Name, info.Version, info.P, info, nil)}, nil
}

// With no engine to log to, the bridge's SDKv2 half answers any panic with one about a nil pointer.
// So the upgraders and the hook report their own, and sdkBridge hides that misleading one.
type sdkBridge struct {
	rpc.ResourceProviderServer
}

func (b sdkBridge) Read(ctx context.Context, request *rpc.ReadRequest) (_ *rpc.ReadResponse, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the bridge or TransformOutputs panicked; check that the delta still fits the outputs")
		}
	}()
	return b.ResourceProviderServer.Read(ctx, request)
}

// offlineResource has an SDKv2 resource's schema and upgraders, and none of its other functions.
func offlineResource(own *schema.Resource, run *refresh) *schema.Resource {
	offline := &schema.Resource{
		Schema:        own.SchemaMap(),
		SchemaVersion: own.SchemaVersion,
		Timeouts:      own.Timeouts,
		UseJSONNumber: own.UseJSONNumber,
		ReadContext:   func(context.Context, *schema.ResourceData, any) diag.Diagnostics { return nil },
	}
	for _, upgrader := range own.StateUpgraders {
		upgrade := upgrader.Upgrade
		upgrader.Upgrade = func(ctx context.Context, state map[string]any, meta any) (_ map[string]any, err error) {
			defer panicAsError(&err)
			run.ownSteps = append(run.ownSteps, span{upgrader.Version, upgrader.Version + 1})
			return upgrade(ctx, state, meta)
		}
		offline.StateUpgraders = append(offline.StateUpgraders, upgrader)
	}
	return offline
}

// notingVersion follows an SDKv2 resource's hook, to see which version the bridge will pass on.
func notingVersion(hook tfbridge.PropertyTransform, run *refresh) tfbridge.PropertyTransform {
	return func(ctx context.Context, props resource.PropertyMap) (_ resource.PropertyMap, err error) {
		defer panicAsError(&err)
		if hook != nil {
			if props, err = hook(ctx, props); err != nil {
				return nil, err
			}
		}
		meta, _ := mapping.ReadMeta(props)
		run.passedOn = meta.Version
		run.byLegacyRule = !run.ZeroDefault && run.token.Resource.IsGated(props)
		return props, nil
	}
}

type frameworkShim struct {
	pf.ShimProvider
	server frameworkServer
}

func (s frameworkShim) Server(context.Context) (tfprotov6.ProviderServer, error) {
	return s.server, nil
}

// frameworkServer overrides every call that configuring and refreshing make.
type frameworkServer struct {
	tfprotov6.ProviderServer
	run *refresh
}

func (frameworkServer) ConfigureProvider(
	context.Context, *tfprotov6.ConfigureProviderRequest,
) (*tfprotov6.ConfigureProviderResponse, error) {
	return &tfprotov6.ConfigureProviderResponse{}, nil
}

func (frameworkServer) ReadResource(
	_ context.Context, request *tfprotov6.ReadResourceRequest,
) (*tfprotov6.ReadResourceResponse, error) {
	return &tfprotov6.ReadResourceResponse{NewState: request.CurrentState, Private: request.Private}, nil
}

func (s frameworkServer) UpgradeResourceState(
	ctx context.Context, request *tfprotov6.UpgradeResourceStateRequest,
) (*tfprotov6.UpgradeResourceStateResponse, error) {
	s.run.passedOn = int(request.Version)
	response, err := s.ProviderServer.UpgradeResourceState(ctx, request)
	if err != nil {
		return nil, err
	}
	// The framework has no code for this error, only these words.
	s.run.lacksUpgrader = slices.ContainsFunc(response.Diagnostics, func(d *tfprotov6.Diagnostic) bool {
		return strings.Contains(d.Detail, "expecting an implementation for version")
	})
	// Each of its upgraders goes all the way.
	if !s.run.lacksUpgrader {
		s.run.ownSteps = append(s.run.ownSteps, span{s.run.passedOn, s.run.token.Resource.Version})
	}
	return response, nil
}
