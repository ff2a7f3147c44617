// Package bridgetest tests a bridged provider's state upgrades on stacks that were recorded with
// its earlier releases. It needs no cloud and no pulumi program. docs/replay.md is the guide.
package bridgetest

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
)

// Replay refreshes every resource of this provider in every stack.json under dir, with the flag
// EnableZeroDefaultSchemaVersion off and on. info may be linked or not, and is left unchanged.
//
// The bridge, the hooks and the upgraders are the real ones. The provider is never configured, and
// its Read is replaced by one that finds the resource just as the upgraded state describes it.
//
// The test fails on:
//   - a lost value that no step declared
//   - lost secrecy
//   - a skipped step
//   - a version recorded without its steps
//   - a chain whose type or attributes the provider does not have
//   - an error from the provider, or a folder with nothing to check
//
// A failure names the file, the resource and the property, but never a value.
func Replay(t testing.TB, info tfbridge.ProviderInfo, dir string, options ...Option) {
	t.Helper()
	if info.P == nil {
		t.Errorf("set ProviderInfo.P before calling Replay")
		return
	}
	r := replay{provider: newProvider(info), settings: settingsFrom(options)}
	faults := slices.Concat(r.settings.faults(r.provider), chainFaults(t.Context(), r.provider), r.folder(t.Context(), dir))
	for _, fault := range faults {
		t.Errorf("%s", fault)
	}
	t.Logf("resources replayed from %s: %d, of which behind the provider's schema version: %d", dir, r.replayed, r.behind)
}

type replay struct {
	provider *provider
	settings settings
	// Counts of resources.
	replayed, behind int
}

func (r *replay) folder(ctx context.Context, dir string) []string {
	files, err := findStacks(dir)
	if err != nil {
		return []string{err.Error()}
	}
	var faults []string
	for _, file := range files {
		for _, fault := range r.file(ctx, file) {
			faults = append(faults, file+": "+fault)
		}
	}
	if r.replayed == 0 && len(faults) == 0 {
		return []string{fmt.Sprintf("%s: no stack has a resource of the package %q; record one that does", dir, r.provider.pkg)}
	}
	return faults
}

func (r *replay) file(ctx context.Context, file string) []string {
	resources, err := readStack(file, r.provider.pkg)
	if err != nil {
		return []string{err.Error()}
	}
	var faults []string
	for _, recorded := range resources {
		for _, fault := range r.resource(ctx, recorded) {
			faults = append(faults, fmt.Sprintf("%s: %s", recorded.URN, fault))
		}
	}
	return faults
}

func (r *replay) resource(ctx context.Context, recorded record) []string {
	token, known := r.provider.tokens[recorded.Type]
	if _, unbridged := r.provider.info.ExtraResources[string(recorded.Type)]; unbridged && !known {
		return nil
	}
	if !known {
		return []string{fmt.Sprintf("the provider has no resource with the token %s; "+
			"keep the token with RenameResourceWithAlias, or remove this recording", recorded.Type)}
	}
	stored, err := recorded.open()
	if err != nil {
		return []string{err.Error()}
	}
	r.replayed++
	if stored.version() < token.Resource.Version {
		r.behind++
	}
	off := r.judge(r.provider.refresh(ctx, token, stored, false))
	on := r.judge(r.provider.refresh(ctx, token, stored, true))

	var faults []string
	for _, fault := range off {
		if slices.Contains(on, fault) {
			faults = append(faults, fault)
		} else {
			faults = append(faults, "with the flag off: "+fault)
		}
	}
	for _, fault := range on {
		if !slices.Contains(off, fault) {
			faults = append(faults, "with the flag on: "+fault)
		}
	}
	return faults
}
