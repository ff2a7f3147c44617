package bridge

// This file holds the hooks that Link installs on each resource.

import (
	"context"
	"fmt"
	"sync"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	shim "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

type linkedProvider struct {
	engine      *engine
	name        string
	shim        shim.Provider
	zeroDefault bool
	reason      string

	// By URN: the names of the outputs that steps made secret.
	secrets sync.Map
	// The URNs whose skipped migration has been logged.
	logged sync.Map
}

type linkedResource struct {
	*linkedProvider
	resourceType string
	// As the provider wrote it, with its own hooks.
	own      *tfbridge.ResourceInfo
	hasChain bool
	// Large providers build their schemas on demand, so nothing asks for this one at start.
	schema func() *resourceSchema
}

// hook returns a copy of own with the hooks installed.
func (p *linkedProvider) hook(resourceType string, own *tfbridge.ResourceInfo, hasChain bool) *tfbridge.ResourceInfo {
	r := &linkedResource{linkedProvider: p, resourceType: resourceType, own: own, hasChain: hasChain}
	r.schema = sync.OnceValue(func() *resourceSchema {
		return describe(p.shim.ResourcesMap().Get(resourceType), own.Fields, p.isFramework(resourceType))
	})
	hooked := *own
	hooked.TransformFromState = r.fromState
	if hasChain {
		hooked.TransformOutputs = r.toOutputs
		if own.PreStateUpgradeHook != nil {
			hooked.PreStateUpgradeHook = r.beforeUpgrade
		}
	}
	return &hooked
}

func (p *linkedProvider) isFramework(resourceType string) bool {
	if muxed, ok := p.shim.(interface{ ResourceIsPF(string) bool }); ok {
		return muxed.ResourceIsPF(resourceType)
	}
	_, ok := p.shim.(pf.ShimProvider)
	return ok
}

// fromState runs the steps. It is the only hook that the bridge calls for both kinds of resource,
// and before Delete; and it comes before the bridge drops what the current schema lacks.
func (r *linkedResource) fromState(ctx context.Context, props resource.PropertyMap) (resource.PropertyMap, error) {
	props, err := apply(ctx, r.own.TransformFromState, props)
	if err != nil {
		return nil, err
	}
	schema := r.schema()
	stored, ok := readMeta(props)
	// What is wrong with a __meta is for the bridge to say.
	if !ok || !schema.isState(props) {
		return props, nil
	}
	if _, hasDelta := props[deltaKey]; !stored.present && !hasDelta && !schema.framework && !r.zeroDefault {
		r.logSkipped(ctx, schema.version)
		return props, nil
	}
	// A step may need the id. Where outputs lack it, only the bridge has it.
	if !r.hasChain || !schema.framework && !props.HasValue("id") {
		return props, nil
	}
	if schema.framework && r.own.PreStateUpgradeHook != nil {
		if stored.version, props, err = r.runOwnHookEarly(props, stored, schema.version); err != nil {
			return nil, err
		}
	}
	if stored.version == schema.version {
		return props, nil
	}
	upgraded, err := r.upgrade(ctx, props, schema)
	if err != nil {
		return nil, fmt.Errorf("upstate: %s: %w", tfbridge.GetUrn(ctx), err)
	}
	return upgraded, nil
}

func (r *linkedResource) upgrade(
	ctx context.Context, props resource.PropertyMap, schema *resourceSchema,
) (resource.PropertyMap, error) {
	var values codec
	result, err := r.engine.upgrade(ctx, upgradeCall{
		Provider:     r.name,
		ResourceType: r.resourceType,
		Target:       schema.version,
		Framework:    schema.framework,
		ZeroDefault:  r.zeroDefault,
		Fields:       schema.fields(),
		Outputs:      values.encode(resource.NewObjectProperty(props)),
	})
	if err != nil {
		return nil, err
	}
	// Where the chain lacks a step, the provider's own upgraders run as they always did.
	if result.Outcome != "upgraded" {
		return props, nil
	}
	r.rememberSecrets(tfbridge.GetUrn(ctx), result.NewSecrets)
	// The new version in __meta is what keeps the provider from running the steps again.
	return values.decode(result.Outputs).ObjectValue(), nil
}

func (r *linkedResource) logSkipped(ctx context.Context, version int) {
	if version == 0 {
		return
	}
	if _, again := r.logged.LoadOrStore(tfbridge.GetUrn(ctx), true); !again {
		tfbridge.GetLogger(ctx).Warn(fmt.Sprintf(
			"upstate: no schema version is recorded, so the migration of %s from version 0 to %d is skipped. "+
				"The flag is off for %s (%s); UPSTATE_ENABLE=%[3]s turns it on.",
			r.resourceType, version, r.name, r.reason))
	}
}

// runOwnHookEarly runs the provider's PreStateUpgradeHook. It expects the stored version and
// shape, but the bridge would call it only after the steps have run.
func (r *linkedResource) runOwnHookEarly(
	props resource.PropertyMap, stored meta, current int,
) (int, resource.PropertyMap, error) {
	version, props, err := r.own.PreStateUpgradeHook(tfbridge.PreStateUpgradeHookArgs{
		PriorState:              props.Copy(),
		PriorStateSchemaVersion: int64(stored.version),
		ResourceSchemaVersion:   int64(current),
	})
	if err != nil {
		return 0, nil, fmt.Errorf("PreStateUpgradeHook failed: %w", err)
	}
	props = props.Copy()
	props[metaKey] = stored.afterHook(version)
	return int(version), props, nil
}

// beforeUpgrade stands in for the provider's PreStateUpgradeHook, so that it runs only once.
func (r *linkedResource) beforeUpgrade(args tfbridge.PreStateUpgradeHookArgs) (int64, resource.PropertyMap, error) {
	if stored, _ := readMeta(args.PriorState); stored.hookHasRun() {
		return args.PriorStateSchemaVersion, args.PriorState, nil
	}
	return r.own.PreStateUpgradeHook(args)
}

// rememberSecrets adds to what is known of a URN, which a copy that awaits deletion shares.
func (r *linkedResource) rememberSecrets(urn resource.URN, names []string) {
	for _, name := range names {
		known, _ := r.secrets.LoadOrStore(urn, new(sync.Map))
		known.(*sync.Map).Store(resource.PropertyKey(name), true)
	}
}

// toOutputs keeps a moved secret secret. Pulumi restores secrecy by name, which a move defeats.
func (r *linkedResource) toOutputs(ctx context.Context, props resource.PropertyMap) (resource.PropertyMap, error) {
	props, err := apply(ctx, r.own.TransformOutputs, props)
	if err != nil {
		return nil, err
	}
	known, ok := r.secrets.Load(tfbridge.GetUrn(ctx))
	if !ok {
		return props, nil
	}
	props = props.Copy()
	for name, value := range props {
		// Pulumi does not allow a secret id.
		if _, moved := known.(*sync.Map).Load(name); moved && name != "id" && !value.IsNull() && !value.IsSecret() {
			props[name] = resource.MakeSecret(value)
		}
	}
	return props, nil
}

func apply(ctx context.Context, hook tfbridge.PropertyTransform, props resource.PropertyMap) (resource.PropertyMap, error) {
	if hook == nil {
		return props, nil
	}
	return hook(ctx, props)
}
