// Package rollout says whether the flag zero_default_schema_version is on for a provider, and why.
//
// The Rust library has an evaluator too. testdata/flag-vectors.json holds the two equal.
package rollout

import (
	"fmt"
	"strings"
)

// In a stage, an override or a list of providers: all of them.
const everyProvider = "*"

// Switches are UPSTATE_ENABLE and UPSTATE_DISABLE: names of providers, separated by commas.
type Switches struct {
	Enable, Disable string
}

// A Decision is the flag's value for one provider.
type Decision struct {
	On bool
	// In words, to follow "because".
	Reason string
	// Nothing but the stages had a say.
	ByStage bool
	// UPSTATE_DISABLE names the provider, so UPSTATE_ENABLE alone cannot turn the flag on.
	Disabled bool
}

// Decide evaluates the flag. A release that is no semantic version counts as unknown.
func (f *Flag) Decide(provider, release string, switches Switches) Decision {
	provider = TerraformName(provider)
	if lists(switches.Disable, provider) {
		return Decision{Reason: "set by UPSTATE_DISABLE", Disabled: true}
	}
	if lists(switches.Enable, provider) {
		return Decision{On: true, Reason: "set by UPSTATE_ENABLE"}
	}
	if _, killed := f.overrides[everyProvider]; killed {
		return Decision{Reason: "the kill switch is set"}
	}
	override, overridden := f.overrides[provider]
	if overridden && override.releases == nil {
		return Decision{On: override.on, Reason: "set by an override"}
	}
	if known, ok := ParseRelease(release); ok && overridden {
		if override.releases.metBy(known) {
			return Decision{On: true, Reason: fmt.Sprint("its release meets ", override.releases)}
		}
		return Decision{Reason: fmt.Sprint("its release does not meet ", override.releases)}
	}
	return f.byStage(provider)
}

func (f *Flag) byStage(provider string) Decision {
	stage, staged := f.stages[provider]
	if !staged {
		stage, staged = f.stages[everyProvider]
	}
	switch {
	case !staged:
		return Decision{ByStage: true, Reason: "it is in no stage"}
	case stage > f.stage:
		return Decision{ByStage: true, Reason: fmt.Sprintf("stage %d has not begun", stage)}
	default:
		return Decision{ByStage: true, On: true, Reason: fmt.Sprintf("stage %d is in force", stage)}
	}
}

func lists(providers, provider string) bool {
	for listed := range strings.SplitSeq(providers, ",") {
		if name := TerraformName(listed); name != "" && (name == provider || name == everyProvider) {
			return true
		}
	}
	return false
}

// TerraformName is a provider's Terraform name, from its Terraform or Pulumi name in any letter case.
func TerraformName(provider string) string {
	switch name := strings.ToLower(strings.TrimSpace(provider)); name {
	case "gcp":
		return "google"
	case "azure":
		return "azurerm"
	default:
		return name
	}
}
