//go:build pulumi

// Command oldprovider is an earlier release of the example provider, with upstate not linked.
// EXAMPLE_SCHEMA_VERSION and EXAMPLE_RELEASE say which.
package main

import (
	"fmt"
	"os"
	"strconv"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"

	"upstate/bridge/example/provider"
)

func main() {
	version, err := strconv.Atoi(os.Getenv("EXAMPLE_SCHEMA_VERSION"))
	if err != nil || version < 0 || version > 2 {
		fmt.Fprintln(os.Stderr, "set EXAMPLE_SCHEMA_VERSION to 0, 1 or 2")
		os.Exit(1)
	}
	info := provider.Info(provider.ServerAt(version))
	info.Version = os.Getenv("EXAMPLE_RELEASE")
	tfbridge.Main(info.Name, info.Version, info, nil)
}
