// This file uses every exported item of the released package from outside it, with its exact type.
// The compiler is the test. Add to it when an item is released: a line that has to change or go is
// a break for someone's provider.

package bridge_test

import (
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"

	"upstate/bridge"
)

var (
	_ func(*tfbridge.ProviderInfo, []byte, ...bridge.Option) error = bridge.Link
	_ func([]byte) bridge.Option                                   = bridge.WithDefaultFlags
	_ bridge.Option                                                = nil
)
