// Package probe lets bridgetest steer and watch the hooks that Link installs, through a call's context.
package probe

import (
	"context"
	"sync"

	"upstate/bridge/internal/engine"
)

// A Probe stands for one process of the provider, serving one call.
type Probe struct {
	// The flag's value, in place of the one that Link chose.
	ZeroDefault bool
	// In place of the link's own record of moved secrets, so that no call profits by an earlier one.
	Secrets sync.Map

	// The hook sets the rest. A provider that is not linked leaves them alone.
	Linked bool
	// Nil if Link was given no module.
	Engine *engine.Engine
	// The resource is gated, and the link refused it.
	Refused bool
	// Nil unless the module's steps ran.
	Upgraded *engine.Upgraded
	// Why they failed. Unlike an error of the provider's, it never holds a value.
	Err error
}

type contextKey struct{}

// Into adds the probe to a context.
func (p *Probe) Into(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, p)
}

// From returns nil outside a replay.
func From(ctx context.Context) *Probe {
	p, _ := ctx.Value(contextKey{}).(*Probe)
	return p
}
