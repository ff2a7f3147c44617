package bridge

// What the unmodified bridge gets wrong, and what linking changes.

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/stretchr/testify/require"
)

func TestTheBridgeSkipsMigrationsAndLinkingRunsThem(t *testing.T) {
	outputs, _ := sdk.stored(t, 0, false)
	require.NotContains(t, outputs, metaKey)
	unmodified := sdk.start(t, 2)
	off, on := sdk.start(t, 2, linked(t, exampleModule, false)), sdk.start(t, 2, linked(t, exampleModule, true))
	loggedOff, loggedOn := off.logging(t), on.logging(t)

	for _, method := range stateCalls {
		legacy, err := unmodified.call(method, outputs, changedInputs())
		require.NoError(t, err)
		require.Zero(t, unmodified.upgrades)
		require.Subset(t, unmodified.received, object{"id": "web", "instance_type": nil})

		require.Equal(t, legacy, must(off.call(method, outputs, changedInputs())))
		require.Equal(t, unmodified.received, off.received)

		require.Subset(t, on.receives(t, method, outputs), object{"id": "eu/web", "instance_type": "large"})
	}

	require.Empty(t, loggedOn.warnings)
	require.Len(t, loggedOff.warnings, 1)
	require.Contains(t, loggedOff.warnings[0], "from version 0 to 2 is skipped. The flag is off for example (stage 2 has not begun)")
}

func TestWithoutADeltaTheBridgeDropsARenamedAttribute(t *testing.T) {
	for _, k := range kinds {
		outputs, _ := k.stored(t, 0, false)
		unmodified := k.start(t, 2, withOwnFlag)

		require.Subset(t, unmodified.receives(t, "Read", outputs), object{"id": "eu/web", "instance_type": nil})
		require.Equal(t, 2, unmodified.upgrades)

		require.Equal(t, "large", k.start(t, 2, linked(t, exampleModule, true)).receives(t, "Read", outputs)["instance_type"])
	}
}

func TestTheBridgeDeletesAFrameworkResourceWithoutUpgradingIt(t *testing.T) {
	outputs, _ := framework.stored(t, 1, true)

	require.Equal(t, "web", framework.start(t, 2).receives(t, "Delete", outputs)["id"])
	require.Equal(t, "eu/web", framework.start(t, 2, linked(t, exampleModule, false)).receives(t, "Delete", outputs)["id"])
}

func TestTheBridgeRevealsAMovedSecretAndLinkingKeepsIt(t *testing.T) {
	secret := resource.MakeSecret(resource.NewStringProperty("hunter2"))
	for _, k := range kinds {
		outputs, _ := k.stored(t, 0, true)
		require.Equal(t, secret, outputs["userData"])
		require.Equal(t, "hunter2", must(k.start(t, 2).call("Read", outputs, nil))["startupScript"].V)

		for _, method := range []string{"Read", "Update"} {
			provider := k.start(t, 2, linked(t, exampleModule, true))

			after := must(provider.call(method, outputs, changedInputs()))

			require.Equal(t, secret, after["startupScript"])
			require.True(t, after["adminPassword"].IsSecret())
			require.Subset(t, after, props{"instanceType": resource.NewStringProperty("large"), metaKey: metaAt("2")})
			// What comes out is a current state, delta and all.
			require.Subset(t, provider.receives(t, "Read", after), object{"id": "eu/web", "startup_script": "hunter2"})
		}
	}
}

func TestAStepThatReplacesTheWholeStateKeepsAMovedSecret(t *testing.T) {
	for _, k := range kinds {
		outputs, _ := k.stored(t, 0, true)
		s, token := &spy{}, "replaces:index/server:Server"
		info := k.info(2, s)
		info.Resources[serverType].Tok = tokens.Type(token)

		after := must(serve(t, info, s, k.framework, token, linked(t, faultyModule, true)).call("Read", outputs, nil))

		require.Zero(t, s.upgrades)
		require.True(t, after["startupScript"].IsSecret())
		require.Equal(t, "large", after["instanceType"].V)
	}
}
