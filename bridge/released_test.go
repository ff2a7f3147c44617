// This file uses every exported item of the released package from outside it, with its exact type.
// The compiler is the test. Add to it when an item is released: a line that has to change or go is
// a break for someone's provider.

package bridge_test

import (
	"testing"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"

	"upstate/bridge"
	"upstate/bridge/bridgetest"
)

var (
	_ func(*tfbridge.ProviderInfo, []byte, ...bridge.Option) error = bridge.Link
	_ func([]byte) bridge.Option                                   = bridge.WithDefaultFlags
	_ bridge.Option                                                = nil
)

var (
	_ func() bridge.Option                        = bridge.RefuseSkips
	_ func(tfbridge.ProviderInfo) ([]byte, error) = bridge.Catalogue

	_ func(testing.TB, tfbridge.ProviderInfo, string, ...bridgetest.Option) = bridgetest.Replay
	_ func(string, ...string) bridgetest.Option                             = bridgetest.Drops
	_ func(string, int, int) bridgetest.Option                              = bridgetest.HookMigrates
	_ func() bridgetest.Option                                              = bridgetest.AllowSkips
)
