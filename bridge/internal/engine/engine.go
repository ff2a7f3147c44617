// Package engine runs a provider's WebAssembly module of upgraders.
package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"upstate/bridge/internal/mapping"
)

var errOldModule = errors.New("the module was built by an upstate that cannot review its chains; build it again")

// An Engine serves one provider. It compiles the module at its first call: most runs make none.
type Engine struct {
	provider string
	program  func() (*program, error)
	types    func() ([]string, error)
}

// New only checks that the module looks like one of upstate's. provider is the Pulumi package.
func New(module []byte, provider string) (*Engine, error) {
	if err := checkExports(module); err != nil {
		return nil, err
	}
	// What is done once must not depend on the context of the call that happens to come first.
	e := &Engine{provider: provider}
	e.program = sync.OnceValues(func() (*program, error) { return compile(context.Background(), module) })
	e.types = sync.OnceValues(func() ([]string, error) {
		started, err := e.call(context.Background(), call{Start: &startCall{Provider: provider}})
		return started.ResourceTypes, err
	})
	return e, nil
}

// Types lists the provider's Terraform types that have a chain.
func (e *Engine) Types() ([]string, error) {
	return e.types()
}

// Inspect says where a resource's chain does not fit its schema.
func (e *Engine) Inspect(ctx context.Context, of *mapping.Resource) ([]string, error) {
	inspected, err := e.call(ctx, call{Inspect: &inspectCall{
		Provider: e.provider, ResourceType: of.Type, Target: of.Version, Fields: of.Fields(),
	}})
	// An older module refuses the call as one that it does not know.
	if refused := refusal(""); errors.As(err, &refused) {
		return nil, fmt.Errorf("%w (%w)", errOldModule, err)
	}
	return inspected.Faults, err
}

// Upgraded is what a chain made of a resource's outputs.
type Upgraded struct {
	From int
	// With the new version in __meta, which keeps the provider from running the steps again.
	Outputs resource.PropertyMap
	// The properties that are new or changed, and hold a secret.
	NewSecrets []string
	// Empty unless it was asked for.
	Review
}

// Upgrade runs the due steps on outputs, taking a missing version for 0. It returns nil where the
// module lacks one of them.
func (e *Engine) Upgrade(
	ctx context.Context, of *mapping.Resource, outputs resource.PropertyMap, review bool,
) (*Upgraded, error) {
	types, err := e.Types()
	if err != nil || !slices.Contains(types, of.Type) {
		return nil, err
	}
	seed := make([]byte, 32)
	rand.Read(seed) // It never fails.
	var values Codec
	result, err := e.call(ctx, call{Upgrade: &UpgradeCall{
		Provider:     e.provider,
		ResourceType: of.Type,
		Target:       of.Version,
		Framework:    of.Framework,
		ZeroDefault:  true,
		Review:       review,
		Seed:         seed,
		Fields:       of.Fields(),
		Outputs:      values.Encode(resource.NewObjectProperty(outputs)),
	}})
	if err != nil || result.Outcome != "upgraded" {
		return nil, err
	}
	if review && result.Declared == nil {
		return nil, errOldModule
	}
	return &Upgraded{
		From:       result.From,
		Outputs:    values.Decode(result.Outputs).ObjectValue(),
		NewSecrets: result.NewSecrets,
		Review:     result.Review,
	}, nil
}

func (e *Engine) call(ctx context.Context, message call) (answer, error) {
	program, err := e.program()
	if err != nil {
		return answer{}, err
	}
	message.Interface = interfaceVersion
	return program.call(ctx, message)
}
