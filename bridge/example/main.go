// Command pulumi-resource-example is a bridged provider with upstate linked in.
//
// Run scripts/build-modules first: it makes the embedded module.
package main

import (
	_ "embed"
	"log"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"

	"upstate/bridge"
	"upstate/bridge/example/provider"
)

//go:embed upgraders.wasm
var upgraders []byte

func main() {
	info := provider.Info(provider.Server())
	if err := bridge.Link(&info, upgraders); err != nil {
		log.Fatal(err)
	}
	tfbridge.Main(info.Name, info.Version, info, nil)
}
