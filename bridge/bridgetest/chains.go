package bridgetest

// This file holds a linked module's chains against the provider's schema, whatever the stacks hold.

import (
	"context"
	"fmt"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"upstate/bridge/internal/engine"
	"upstate/bridge/internal/probe"
	"upstate/bridge/internal/rollout"
)

func chainFaults(ctx context.Context, p *provider) []string {
	module := linkedModule(ctx, p)
	if module == nil {
		return nil
	}
	types, err := module.Types()
	if err != nil {
		return []string{err.Error()}
	}
	if len(types) == 0 {
		return []string{fmt.Sprintf("the module has no chain for the provider %q; "+
			"register its chains under that name, or pass nil to Link", rollout.TerraformName(p.pkg))}
	}
	var faults []string
	for _, resourceType := range types {
		described := p.types[resourceType]
		if described == nil {
			faults = append(faults, fmt.Sprintf("the module has a chain for %s, a type that the provider lacks; "+
				"correct its name, or remove it", resourceType))
			continue
		}
		misfits, err := module.Inspect(ctx, described)
		if err != nil {
			return append(faults, err.Error())
		}
		for _, misfit := range misfits {
			faults = append(faults, fmt.Sprintf("the chain of %s does not fit the provider: %s; correct the chain", resourceType, misfit))
		}
	}
	return faults
}

// linkedModule asks the hooks, as Check does for a new resource: with no properties.
func linkedModule(ctx context.Context, p *provider) *engine.Engine {
	for _, token := range p.tokens {
		hook := token.Info.TransformFromState
		if hook == nil {
			continue
		}
		var asked probe.Probe
		urn := resource.NewURN("stack", "project", "", token.Name, "name")
		// The link answers before the provider's own hook runs, so what that does is of no interest.
		_ = catchPanic(func() error {
			_, err := hook(asked.Into(tfbridge.XWithUrn(ctx, urn)), resource.PropertyMap{})
			return err
		})
		if asked.Linked {
			return asked.Engine
		}
	}
	return nil
}
