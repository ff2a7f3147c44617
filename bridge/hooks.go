package bridge

// This file holds the hooks that Link installs on each resource.

import (
	"context"
	"fmt"
	"sync"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	shim "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"upstate/bridge/internal/engine"
	"upstate/bridge/internal/mapping"
	"upstate/bridge/internal/probe"
	"upstate/bridge/internal/rollout"
)

type linkedProvider struct {
	// The Pulumi package.
	name string
	shim shim.Provider
	// Nil if there is no module.
	engine      *engine.Engine
	flag        rollout.Decision
	refuseSkips bool

	// The outputs that steps made secret, as keys of the type output.
	secrets sync.Map
	// What has been logged, as keys of the type notice.
	logged sync.Map
}

type linkedResource struct {
	*linkedProvider
	// As the provider wrote it, with its own hooks.
	own *tfbridge.ResourceInfo
	// Large providers build their schemas on demand, so nothing asks for this one at start.
	schema func() *mapping.Resource
}

// hook returns a copy of own with the hooks installed.
func (p *linkedProvider) hook(key string, own *tfbridge.ResourceInfo) *tfbridge.ResourceInfo {
	r := &linkedResource{linkedProvider: p, own: own}
	r.schema = sync.OnceValue(func() *mapping.Resource { return mapping.Describe(p.shim, key, own) })
	hooked := *own
	hooked.TransformFromState = r.fromState
	if p.engine != nil {
		hooked.TransformOutputs = r.toOutputs
		if own.PreStateUpgradeHook != nil {
			hooked.PreStateUpgradeHook = r.beforeUpgrade
		}
	}
	return &hooked
}

// fromState runs the steps. It is the only hook that the bridge calls for both kinds of resource,
// and before Delete; and it comes before the bridge drops what the current schema lacks.
func (r *linkedResource) fromState(ctx context.Context, props resource.PropertyMap) (resource.PropertyMap, error) {
	zeroDefault := r.flag.On
	if replay := probe.From(ctx); replay != nil {
		zeroDefault = replay.ZeroDefault
		replay.Linked, replay.Engine = true, r.engine
	}
	props, err := apply(ctx, r.own.TransformFromState, props)
	if err != nil {
		return nil, err
	}
	schema := r.schema()
	stored, ok := mapping.ReadMeta(props)
	// What is wrong with a __meta is for the bridge to say.
	if !ok || schema == nil || !schema.IsState(props) {
		return props, nil
	}
	if schema.IsGated(props) && !zeroDefault {
		return props, r.skipOrRefuse(ctx)
	}
	if r.engine != nil && schema.Framework && r.own.PreStateUpgradeHook != nil {
		if stored.Version, props, err = r.runOwnHookEarly(props, stored); err != nil {
			return nil, err
		}
	}
	if stored.Version == schema.Version {
		return props, nil
	}

	upgraded, err := r.runSteps(ctx, props)
	if err != nil {
		return nil, fmt.Errorf("upstate: %s: %w", tfbridge.GetUrn(ctx), err)
	}
	if upgraded == nil {
		r.logUpgrade(ctx, stored.Version, "is left to the provider's own upgraders")
		return props, nil
	}
	r.logUpgrade(ctx, stored.Version, "is done by the module's steps")
	r.rememberSecrets(ctx, upgraded.NewSecrets)
	return upgraded.Outputs, nil
}

// runSteps returns nil where the provider's own upgraders are to run, as they always did.
func (r *linkedResource) runSteps(ctx context.Context, props resource.PropertyMap) (*engine.Upgraded, error) {
	// A step may need the id. Where SDKv2 outputs lack it, only the bridge has it.
	if r.engine == nil || !r.schema().Framework && !props.HasValue("id") {
		return nil, nil
	}
	replay := probe.From(ctx)
	upgraded, err := r.engine.Upgrade(ctx, r.schema(), props, replay != nil)
	if replay != nil {
		replay.Upgraded, replay.Err = upgraded, err
	}
	return upgraded, err
}

// runOwnHookEarly runs the provider's PreStateUpgradeHook. It expects the stored version and
// shape, but the bridge would call it only after the steps have run.
func (r *linkedResource) runOwnHookEarly(props resource.PropertyMap, stored mapping.Meta) (int, resource.PropertyMap, error) {
	version, props, err := r.own.PreStateUpgradeHook(tfbridge.PreStateUpgradeHookArgs{
		PriorState:              props.Copy(),
		PriorStateSchemaVersion: int64(stored.Version),
		ResourceSchemaVersion:   int64(r.schema().Version),
	})
	if err != nil {
		return 0, nil, fmt.Errorf("PreStateUpgradeHook failed: %w", err)
	}
	props = props.Copy()
	props[mapping.MetaKey] = stored.AfterHook(version)
	return int(version), props, nil
}

// beforeUpgrade stands in for the provider's PreStateUpgradeHook, so that it runs only once.
func (r *linkedResource) beforeUpgrade(args tfbridge.PreStateUpgradeHookArgs) (int64, resource.PropertyMap, error) {
	if stored, _ := mapping.ReadMeta(args.PriorState); stored.HookHasRun() {
		return args.PriorStateSchemaVersion, args.PriorState, nil
	}
	return r.own.PreStateUpgradeHook(args)
}

func apply(ctx context.Context, hook tfbridge.PropertyTransform, props resource.PropertyMap) (resource.PropertyMap, error) {
	if hook == nil {
		return props, nil
	}
	return hook(ctx, props)
}
