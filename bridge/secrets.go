package bridge

// This file keeps a moved secret secret. Pulumi restores secrecy by name, which a move defeats.

import (
	"context"
	"sync"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"upstate/bridge/internal/probe"
)

// An output is a property of a resource, and of any copy of it that awaits deletion.
type output struct {
	urn  resource.URN
	name resource.PropertyKey
}

func (p *linkedProvider) movedSecrets(ctx context.Context) *sync.Map {
	if replay := probe.From(ctx); replay != nil {
		return &replay.Secrets
	}
	return &p.secrets
}

func (p *linkedProvider) rememberSecrets(ctx context.Context, names []string) {
	for _, name := range names {
		p.movedSecrets(ctx).Store(output{tfbridge.GetUrn(ctx), resource.PropertyKey(name)}, true)
	}
}

func (r *linkedResource) toOutputs(ctx context.Context, props resource.PropertyMap) (resource.PropertyMap, error) {
	props, err := apply(ctx, r.own.TransformOutputs, props)
	if err != nil {
		return nil, err
	}
	urn, secrets := tfbridge.GetUrn(ctx), r.movedSecrets(ctx)
	props = props.Copy()
	for name, value := range props {
		// Pulumi does not allow a secret id.
		if _, moved := secrets.Load(output{urn, name}); moved && name != "id" && !value.IsNull() && !value.IsSecret() {
			props[name] = resource.MakeSecret(value)
		}
	}
	return props, nil
}
