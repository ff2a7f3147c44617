package bridge

// The second resource that RenameResourceWithAlias adds, and real types that look like one.

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	pfbridge "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	sdkv2 "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim/sdk-v2"
	"github.com/stretchr/testify/require"

	"upstate/bridge/example/provider"
)

const oldToken = "example:compute/machine:Machine"

func renamed(info *tfbridge.ProviderInfo) {
	info.RenameResourceWithAlias(serverType, oldToken, serverToken, "compute", "index", info.Resources[serverType])
}

func aliased(info *tfbridge.ProviderInfo) {
	token := oldToken
	info.Resources[serverType].Aliases = []tfbridge.AliasInfo{{Type: &token}, {}}
}

// withLookalike adds a type of its own, whose token is even an alias of the server's.
func withLookalike(s *spy) func(*tfbridge.ProviderInfo) {
	return func(info *tfbridge.ProviderInfo) {
		info.P.ResourcesMap().Set(serverType+"_legacy", sdkv2.NewResource(s.watch(provider.Server())))
		info.Resources[serverType+"_legacy"] = &tfbridge.ResourceInfo{Tok: oldToken}
		aliased(info)
	}
}

func TestARenamedResourcesOldTokenUsesItsTypesChain(t *testing.T) {
	for _, k := range kinds {
		outputs, _ := k.stored(t, 0, false)
		link := linked(t, exampleModule, true)
		for name, changes := range map[string][]func(*tfbridge.ProviderInfo){"before": {renamed, link}, "after": {link, renamed}} {
			t.Run(k.name+"/renamed "+name+" Link", func(t *testing.T) {
				s := &spy{}
				p := serve(t, k.info(2, s), s, k.framework, oldToken, changes...)

				after := must(p.call("Read", outputs, nil))

				require.Zero(t, s.upgrades)
				require.Equal(t, "large", after["instanceType"].V)
				require.True(t, after["startupScript"].IsSecret())
			})
		}
	}
}

func TestARenamedResourceOfAMuxedProviderUsesItsTypesChain(t *testing.T) {
	empty := sdkv2.NewProvider(&schema.Provider{ResourcesMap: map[string]*schema.Resource{}})
	info := framework.info(2, &spy{})
	info.P = pfbridge.MuxShimWithPF(t.Context(), empty, frameworkProvider{2, &spy{}})
	renamed(&info)
	linked(t, exampleModule, false)(&info)
	outputs, _ := framework.stored(t, 0, false)
	p := &bridged{ctx: tfbridge.XWithUrn(t.Context(), "urn:pulumi:dev::app::"+oldToken+"::web")}
	p.logging(t)

	upgraded := must(info.Resources[serverType+"_legacy"].TransformFromState(p.ctx, outputs))

	require.Equal(t, metaAt("2"), upgraded[metaKey])
}

func TestARealTypeThatEndsInLegacyDoesNotUseAnothersChain(t *testing.T) {
	outputs, _ := sdk.stored(t, 0, true)
	s := &spy{}
	p := serve(t, sdk.info(2, s), s, false, oldToken, withLookalike(s), linked(t, exampleModule, true))

	p.receives(t, "Read", outputs)

	require.Equal(t, 2, s.upgrades)
}
