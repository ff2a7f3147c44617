// Command pulumi-resource-example is a bridged provider with upstate linked in.
//
// Run scripts/build-modules first: it makes the embedded module.
package main

import (
	_ "embed"
	"os"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"

	"upstate/bridge"
	"upstate/bridge/example/provider"
)

//go:embed upgraders.wasm
var upgraders []byte

func main() {
	info := provider.Info(provider.Server())
	info.EnableZeroDefaultSchemaVersion = true
	if err := bridge.Link(&info, upgraders, bridge.RefuseSkips()); err != nil {
		os.Exit(1) // Link has printed it.
	}
	tfbridge.Main(info.Name, info.Version, info, nil)
}
