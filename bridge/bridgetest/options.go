package bridgetest

import (
	"fmt"
	"maps"
	"slices"
)

// An Option tells Replay that something which looks like a fault is meant.
type Option func(*settings)

type settings struct {
	allowSkips bool
	// By Terraform type.
	declared map[string]declarations
}

type declarations struct {
	drops     []string
	hookSteps []span
}

// A span is the steps that lead from one schema version to another.
type span struct{ from, to int }

// Drops declares properties of a Terraform type whose values the provider's Go code removes or
// reshapes on purpose. A path has Pulumi's names and no indexes or map keys, as in "rules.priority",
// and covers all below it. A chain in a module makes such declarations itself.
func Drops(resourceType string, pulumiPaths ...string) Option {
	return declare(resourceType, func(d *declarations) { d.drops = append(d.drops, pulumiPaths...) })
}

// HookMigrates declares that a Terraform type's TransformFromState or PreStateUpgradeHook does the
// work between two schema versions itself, and so is right to raise the version.
func HookMigrates(resourceType string, from, to int) Option {
	return declare(resourceType, func(d *declarations) { d.hookSteps = append(d.hookSteps, span{from, to}) })
}

// AllowSkips accepts that the provider has the flag off, and so skips the migrations of resources
// with no recorded version. They are still replayed with the flag on.
func AllowSkips() Option {
	return func(s *settings) { s.allowSkips = true }
}

func declare(resourceType string, add func(*declarations)) Option {
	return func(s *settings) {
		declared := s.declared[resourceType]
		add(&declared)
		s.declared[resourceType] = declared
	}
}

func settingsFrom(options []Option) settings {
	chosen := settings{declared: map[string]declarations{}}
	for _, option := range options {
		if option != nil {
			option(&chosen)
		}
	}
	return chosen
}

func (s settings) faults(p *provider) []string {
	var faults []string
	for _, resourceType := range slices.Sorted(maps.Keys(s.declared)) {
		if p.types[resourceType] == nil {
			faults = append(faults, fmt.Sprintf("an option names the type %s, which the provider lacks; use the Terraform type", resourceType))
		}
	}
	return faults
}
