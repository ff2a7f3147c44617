package bridge

import (
	"context"
	"strings"
	"testing"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/unstable/testutil"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/require"

	"upstate/bridge/example/provider"
)

// A logbook has what the link logged.
type logbook struct {
	warnings, notes []string
}

func (l *logbook) Log(_ context.Context, severity diag.Severity, _ resource.URN, message string) error {
	switch {
	case !strings.HasPrefix(message, "upstate"):
	case severity == diag.Warning:
		l.warnings = append(l.warnings, message)
	case severity == diag.Info:
		l.notes = append(l.notes, message)
	}
	return nil
}

func (*logbook) LogStatus(context.Context, diag.Severity, resource.URN, string) error { return nil }

func (b *bridged) logging(t *testing.T) *logbook {
	var logged logbook
	b.ctx = testutil.InitLogging(t, b.ctx, &logged)
	return &logged
}

func TestAnUpgradeIsLoggedOnceForEachResource(t *testing.T) {
	const upgrade = "upstate: the upgrade of example_server from schema version 1 to 2 "
	for _, k := range kinds {
		behind, _ := k.stored(t, 1, true)
		current, _ := k.stored(t, 2, true)
		for name, c := range map[string]struct {
			module []byte
			note   string
		}{
			"a chain":   {readModule(t, exampleModule), upgrade + "is done by the module's steps"},
			"no chain":  {readModule(t, builtInModule), upgrade + "is left to the provider's own upgraders"},
			"no module": {nil, upgrade + "is left to the provider's own upgraders"},
		} {
			t.Run(k.name+"/"+name, func(t *testing.T) {
				p := k.start(t, 2, func(info *tfbridge.ProviderInfo) { require.NoError(t, Link(info, c.module)) })
				logged := p.logging(t)

				p.receives(t, "Read", current)
				require.Empty(t, logged.notes)
				p.receives(t, "Diff", behind)
				p.receives(t, "Update", behind)
				p.urn += "2"
				p.receives(t, "Read", behind)

				require.Equal(t, []string{c.note, c.note}, logged.notes)
			})
		}
	}
}

func TestTheWarningSaysThatASkipIsForGood(t *testing.T) {
	outputs, _ := sdk.stored(t, 0, false)
	off := sdk.start(t, 2, linked(t, exampleModule, false))
	logged := off.logging(t)

	refreshed := must(off.call("Read", outputs, nil))

	require.Equal(t, "web", sdk.start(t, 2, linked(t, exampleModule, true)).receives(t, "Read", refreshed)["id"])
	require.Contains(t, logged.warnings[0], "records version 2, after which turning the flag on no longer helps")
	require.Contains(t, logged.warnings[0], "To migrate it, set UPSTATE_ENABLE=example before then")
}

func TestASkipCanBeRefused(t *testing.T) {
	gated, _ := sdk.stored(t, 0, false)
	for name, c := range map[string]struct {
		option   bool
		variable string
		refused  bool
	}{
		"by default":                 {},
		"by the option":              {option: true, refused: true},
		"by the variable":            {variable: "refuse", refused: true},
		"unless the variable allows": {option: true, variable: "allow"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("UPSTATE_SKIPS", c.variable)
			var options []Option
			if c.option {
				options = append(options, RefuseSkips())
			}
			p := sdk.start(t, 2, func(info *tfbridge.ProviderInfo) {
				require.NoError(t, Link(info, readModule(t, exampleModule), options...))
			})

			for _, method := range stateCalls {
				_, err := p.call(method, gated, changedInputs())

				require.Equal(t, c.refused, p.received == nil, method)
				if c.refused {
					require.ErrorContains(t, err, p.urn+": refused: no schema version is recorded")
					require.ErrorContains(t, err, "To migrate it, set UPSTATE_ENABLE=example.")
				}
			}
		})
	}
}

func TestOnlyASkipIsRefused(t *testing.T) {
	t.Setenv("UPSTATE_SKIPS", "refuse")
	gated, _ := sdk.stored(t, 0, false)
	withDelta, _ := sdk.stored(t, 0, true)
	off := sdk.start(t, 2, linked(t, exampleModule, false))

	off.receives(t, "Read", withDelta)
	off.receives(t, "Read", off.create(t, inputsAt(2)))
	must(off.call("Read", nil, nil))
	sdk.start(t, 2, linked(t, exampleModule, true)).receives(t, "Read", gated)
	sdk.start(t, 0, linked(t, exampleModule, false)).receives(t, "Read", gated)
	framework.start(t, 2, linked(t, exampleModule, false)).receives(t, "Read", gated)
}

func TestTheRemedyForADisabledProviderIsNotUpstateEnableAlone(t *testing.T) {
	t.Setenv("UPSTATE_SKIPS", "refuse")
	t.Setenv("UPSTATE_DISABLE", "*")
	gated, _ := sdk.stored(t, 0, false)

	_, err := sdk.start(t, 2, linked(t, exampleModule, true)).call("Read", gated, nil)

	require.ErrorContains(t, err, "unset UPSTATE_DISABLE and set UPSTATE_ENABLE=example")
}

func TestAMistypedUpstateSkipsIsAnError(t *testing.T) {
	t.Setenv("UPSTATE_SKIPS", "refuze")
	info := provider.Info(provider.Server())

	require.ErrorContains(t, Link(&info, readModule(t, exampleModule)), "set it to refuse or allow")
}
