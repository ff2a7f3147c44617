package bridgetest

// This file says what was wrong with a refresh.

import (
	"fmt"
	"slices"
	"strings"

	"upstate/bridge/internal/mapping"
)

func (r *replay) judge(run *refresh) []string {
	switch {
	case run.Refused:
		return nil
	case run.byLegacyRule:
		return r.judgeLegacyRule(run)
	case run.Err != nil:
		return []string{fmt.Sprint("the module failed: ", run.Err)}
	case run.failure != nil && !run.lacksUpgrader:
		return []string{providerFailure(run)}
	}
	declared := r.settings.declared[run.token.Resource.Type]
	// Values that are lost for want of a step would only repeat that fault.
	if missed := missedStep(run, declared.hookSteps); missed != "" {
		return []string{missed}
	}
	if run.failure != nil {
		return []string{providerFailure(run)}
	}
	return slices.Concat(reviewFaults(run), valueFaults(run, declared.drops), secrecyFaults(run))
}

// With the flag off a gated resource is meant to skip its steps. That is a fault only in a
// provider that its users will run that way.
func (r *replay) judgeLegacyRule(run *refresh) []string {
	switch {
	case r.provider.info.EnableZeroDefaultSchemaVersion:
		return nil
	case !r.settings.allowSkips:
		return []string{fmt.Sprintf("version recorded without its steps: the resource has no version, "+
			"so the legacy rule records %d; set EnableZeroDefaultSchemaVersion, link with bridge.RefuseSkips, "+
			"or accept it with bridgetest.AllowSkips", run.token.Resource.Version)}
	case run.failure != nil:
		return []string{providerFailure(run)}
	default:
		return nil
	}
}

func providerFailure(run *refresh) string {
	return "the provider failed: " + strings.Join(strings.Fields(redact(run.failure.Error(), run.before)), " ")
}

// missedStep describes the first step that was due and did not run, if there is one.
func missedStep(run *refresh, hookSteps []span) string {
	of := run.token.Resource
	// A hook may have raised or lowered the version that the steps begin at.
	began, ran := run.passedOn, run.ownSteps
	if run.Upgraded != nil {
		began, ran = run.Upgraded.From, []span{{run.Upgraded.From, of.Version}}
	}
	for version := max(0, min(run.before.version(), began)); version < of.Version; version++ {
		covers := func(steps span) bool { return steps.from <= version && version < steps.to }
		if version >= began && !slices.ContainsFunc(ran, covers) {
			return fmt.Sprintf("skipped step: nothing upgraded %s from schema version %d; add a state upgrader for it, "+
				"or a chain that reaches version %d (the bridge never calls MigrateState)", of.Type, version, of.Version)
		}
		if version < began && !slices.ContainsFunc(hookSteps, covers) {
			return fmt.Sprintf("version recorded without its steps: a hook raised the version from %d to %d; "+
				"leave the version alone, or declare the hook with bridgetest.HookMigrates(%q, %[1]d, %[2]d)", version, began, of.Type)
		}
	}
	return ""
}

func reviewFaults(run *refresh) []string {
	if run.Upgraded == nil {
		return nil
	}
	var faults []string
	for _, path := range run.Upgraded.LeftOver {
		faults = append(faults, fmt.Sprintf("version recorded without its steps: the chain declares that it removes `%s`, "+
			"but left it there; make the step move or remove it", path))
	}
	for _, path := range run.Upgraded.Unknown {
		faults = append(faults, fmt.Sprintf("the chain does not fit the provider: a step sets `%s`, "+
			"which the schema lacks; correct its name", path))
	}
	return faults
}

func valueFaults(run *refresh, drops []string) []string {
	of := run.token.Resource
	var byChain []string
	if run.Upgraded != nil {
		byChain = run.Upgraded.Declared
	}
	var faults []string
	for _, path := range lostPaths(leavesOf(run.before.outputs, of), leavesOf(run.after.outputs, of), byChain, drops) {
		remedy := fmt.Sprintf("keep its value, or declare it with bridgetest.Drops(%q, %q)", of.Type, path)
		if run.Upgraded != nil {
			remedy = "keep its value, or declare it in the chain with `removes`"
		} else if len(run.ownSteps) > 0 && run.passedOn < of.Version && !run.before.outputs.HasValue(mapping.DeltaKey) {
			remedy += ". This state has no delta, so the bridge drops what the schema lacks before a Go upgrader runs; " +
				"a chain or TransformFromState still sees it"
		}
		faults = append(faults, fmt.Sprintf("lost value: `%s` is gone, and no step declared that; %s", path, remedy))
	}
	return faults
}

func secrecyFaults(run *refresh) []string {
	of := run.token.Resource
	all := func(s *state) []leaf { return slices.Concat(leavesOf(s.outputs, of), leavesOf(s.inputs, of)) }
	var faults []string
	for _, leak := range leaks(all(run.before), all(run.after)) {
		remedy := "make the new attribute Sensitive in the Terraform schema"
		if run.Upgraded != nil {
			remedy += ", or do not declare the old one `not_secret`"
		}
		faults = append(faults, fmt.Sprintf("lost secrecy: the secret in `%s` is now in plain text in `%s`; %s", leak.from, leak.to, remedy))
	}
	return faults
}
