// Package bridge links upstate's engine into a provider built on pulumi-terraform-bridge.
//
// The engine runs as WebAssembly on wazero, so a provider still builds with CGO_ENABLED=0.
// docs/bridge.md is the guide.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
)

// One byte more than the engine accepts, so that it can refuse a larger file.
const flagFileLimit = 1<<20 + 1

// An Option changes what Link does.
type Option func(*settings)

type settings struct {
	defaultFlags []byte
}

// WithDefaultFlags gives the contents of the flag file to use where none is found at run time.
// Without it, that is the file that upstate ships.
func WithDefaultFlags(file []byte) Option {
	return func(s *settings) { s.defaultFlags = file }
}

// Link sets info.EnableZeroDefaultSchemaVersion from the rollout, and installs the upgraders in
// module, a WebAssembly module made with the upstate-wasm crate.
//
// Call it once, after info.Resources is complete. Hooks that are already there run first. If it
// returns an error, info is unchanged.
func Link(info *tfbridge.ProviderInfo, module []byte, options ...Option) error {
	if info == nil || info.P == nil {
		return errors.New("upstate: set ProviderInfo.P before calling Link")
	}
	var chosen settings
	for _, option := range options {
		option(&chosen)
	}
	flags, origin, err := readFlags(chosen.defaultFlags)
	if err != nil {
		return fmt.Errorf("upstate: %w; check UPSTATE_FLAGS", err)
	}
	engine, pkg := newEngine(module), packageOf(info)
	started, err := engine.start(context.Background(), startCall{
		Provider: pkg,
		Release:  info.Version,
		Flags:    flags,
		Enable:   os.Getenv("UPSTATE_ENABLE"),
		Disable:  os.Getenv("UPSTATE_DISABLE"),
	})
	if refused := (*refusal)(nil); errors.As(err, &refused) && refused.inFlags {
		return fmt.Errorf("upstate: %s: %w", origin, err)
	} else if err != nil {
		return fmt.Errorf("upstate: %w", err)
	}

	// A provider that has turned the flag on in its code must not go back for want of a stage.
	on := started.ZeroDefault || info.EnableZeroDefaultSchemaVersion && started.ByStage
	info.EnableZeroDefaultSchemaVersion = on
	provider := &linkedProvider{
		engine: engine, name: pkg, shim: info.P, zeroDefault: on, reason: started.Reason,
	}
	for name, resourceInfo := range info.Resources {
		hasChain := slices.Contains(started.ResourceTypes, name)
		// With the flag off, a type with no chain needs the hook too, to log what is skipped.
		if resourceInfo != nil && (hasChain || !on) {
			info.Resources[name] = provider.hook(name, resourceInfo, hasChain)
		}
	}
	return nil
}

// packageOf is the name that states know the provider by. info.Name is the Terraform provider's,
// which may be another, such as google-beta for gcp.
func packageOf(info *tfbridge.ProviderInfo) string {
	for _, resourceInfo := range info.Resources {
		if resourceInfo != nil && resourceInfo.Tok != "" {
			pkg, _, _ := strings.Cut(string(resourceInfo.Tok), ":")
			return pkg
		}
	}
	return info.Name
}

// readFlags returns the flag file, and its name for errors. Nil stands for the module's own.
func readFlags(fallback []byte) ([]byte, string, error) {
	path := os.Getenv("UPSTATE_FLAGS")
	asked := path != ""
	if !asked {
		path = "feature-flags.toml"
	}
	file, err := os.Open(path)
	if !asked && errors.Is(err, fs.ErrNotExist) {
		return fallback, "the provider's default flags", nil
	} else if err != nil {
		return nil, path, err
	}
	defer file.Close()
	flags, err := io.ReadAll(io.LimitReader(file, flagFileLimit))
	return flags, path, err
}
