package bridge

// This file tells the provider's user what becomes of a resource that is behind.

import (
	"context"
	"fmt"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"upstate/bridge/internal/probe"
)

type notice struct {
	urn     resource.URN
	message string
}

// isNews is true once for each URN and message, since one run makes several calls for a resource.
func (p *linkedProvider) isNews(ctx context.Context, message string) bool {
	if probe.From(ctx) != nil {
		return false
	}
	_, again := p.logged.LoadOrStore(notice{tfbridge.GetUrn(ctx), message}, true)
	return !again
}

func (r *linkedResource) logUpgrade(ctx context.Context, from int, how string) {
	schema := r.schema()
	message := fmt.Sprintf("upstate: the upgrade of %s from schema version %d to %d %s", schema.Type, from, schema.Version, how)
	// The bridge refuses a version that is too new.
	if from < schema.Version && r.isNews(ctx, message) {
		tfbridge.GetLogger(ctx).Info(message)
	}
}

// skipOrRefuse deals with a gated resource while the flag is off.
func (r *linkedResource) skipOrRefuse(ctx context.Context) error {
	schema := r.schema()
	migration := fmt.Sprintf("no schema version is recorded, so the migration of %s from version 0 to %d", schema.Type, schema.Version)
	why := fmt.Sprintf("The flag is off for %s (%s).", r.name, r.flag.Reason)
	turnOn := "set UPSTATE_ENABLE=" + r.name
	if r.flag.Disabled {
		turnOn = "unset UPSTATE_DISABLE and " + turnOn
	}

	if r.refuseSkips {
		if replay := probe.From(ctx); replay != nil {
			replay.Refused = true
		}
		return fmt.Errorf("upstate: %s: refused: %s would be skipped. %s "+
			"To migrate it, %s. To skip the migration for good, set UPSTATE_SKIPS=allow",
			tfbridge.GetUrn(ctx), migration, why, turnOn)
	}
	warning := fmt.Sprintf("upstate: %s is skipped. %s "+
		"A refresh or an update of this resource records version %d, after which turning the flag on no longer helps. "+
		"To migrate it, %s before then; if that is too late, first import a copy of the stack from before that run. "+
		"UPSTATE_SKIPS=refuse stops such a run.",
		migration, why, schema.Version, turnOn)
	if r.isNews(ctx, warning) {
		tfbridge.GetLogger(ctx).Warn(warning)
	}
	return nil
}
