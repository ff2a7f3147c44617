// Package bridge links upstate into a provider built on pulumi-terraform-bridge.
//
// It stages the bridge's EnableZeroDefaultSchemaVersion flag, and can run upgraders that are written
// in Rust. Those run as WebAssembly on wazero, so a provider still builds with CGO_ENABLED=0.
// docs/bridge.md is the guide.
package bridge

import (
	"errors"
	"fmt"
	"os"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"

	"upstate/bridge/internal/engine"
	"upstate/bridge/internal/mapping"
	"upstate/bridge/internal/rollout"
)

// An Option changes what Link does.
type Option func(*settings)

type settings struct {
	defaultFlags []byte
	refuseSkips  bool
}

// WithDefaultFlags gives the contents of the flag file to use where none is found at run time.
// Without it, that is the file that upstate ships.
func WithDefaultFlags(file []byte) Option {
	return func(s *settings) { s.defaultFlags = file }
}

// RefuseSkips makes Diff, Update, Read and Delete fail for a resource whose migration would be
// skipped because the flag is off. Without it they warn, and go by the bridge's legacy rule.
//
// UPSTATE_SKIPS=refuse or UPSTATE_SKIPS=allow beats this option.
func RefuseSkips() Option {
	return func(s *settings) { s.refuseSkips = true }
}

// Link sets info.EnableZeroDefaultSchemaVersion from the rollout, and installs the upgraders in
// module, a WebAssembly module made with the upstate-wasm crate. The module is loaded only once a
// step is due. If it is nil, the provider's own upgraders do all the work.
//
// Call it once, after info.Resources is complete. Hooks that are already there run first.
//
// If it returns an error, info is unchanged, and the error has been written to standard error:
// Pulumi's logging would swallow a log.Fatal.
func Link(info *tfbridge.ProviderInfo, module []byte, options ...Option) error {
	provider, err := prepare(info, module, options)
	if err != nil {
		err = fmt.Errorf("upstate: %w", err)
		fmt.Fprintln(os.Stderr, err)
		return err
	}
	info.EnableZeroDefaultSchemaVersion = provider.flag.On
	for key, resourceInfo := range info.Resources {
		if resourceInfo != nil {
			info.Resources[key] = provider.hook(key, resourceInfo)
		}
	}
	return nil
}

// prepare does all that can fail.
func prepare(info *tfbridge.ProviderInfo, module []byte, options []Option) (*linkedProvider, error) {
	if info == nil || info.P == nil {
		return nil, errors.New("set ProviderInfo.P before calling Link")
	}
	var chosen settings
	for _, option := range options {
		if option != nil {
			option(&chosen)
		}
	}
	provider := &linkedProvider{name: mapping.Package(info), shim: info.P}
	var err error
	if provider.refuseSkips, err = chosen.refusesSkips(); err != nil {
		return nil, err
	}
	if provider.flag, err = decideFlag(info, chosen.defaultFlags); err != nil {
		return nil, err
	}
	if module != nil {
		provider.engine, err = engine.New(module, provider.name)
	}
	return provider, err
}

func (s settings) refusesSkips() (bool, error) {
	switch value := os.Getenv("UPSTATE_SKIPS"); value {
	case "":
		return s.refuseSkips, nil
	case "refuse":
		return true, nil
	case "allow":
		return false, nil
	default:
		return false, fmt.Errorf("UPSTATE_SKIPS is %q; set it to refuse or allow, or unset it", value)
	}
}

func decideFlag(info *tfbridge.ProviderInfo, defaultFlags []byte) (rollout.Decision, error) {
	flag, err := rollout.Load(defaultFlags)
	if err != nil {
		return rollout.Decision{}, err
	}
	switches := rollout.Switches{Enable: os.Getenv("UPSTATE_ENABLE"), Disable: os.Getenv("UPSTATE_DISABLE")}
	decision := flag.Decide(mapping.Package(info), info.Version, switches)
	// A provider that has turned the flag on in its code must not go back for want of a stage.
	if info.EnableZeroDefaultSchemaVersion && decision.ByStage {
		return rollout.Decision{On: true, Reason: "set by the provider"}, nil
	}
	return decision, nil
}
