package bridge

// Each benchmark takes turns between a provider that is linked and one that is not.

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/stretchr/testify/require"

	"upstate/bridge/example/provider"
)

const startOnly = "UPSTATE_TEST_START_ONLY"

// With startOnly set, this program is a provider that starts and exits.
func TestMain(m *testing.M) {
	if mode := os.Getenv(startOnly); mode != "" {
		info := provider.Info(provider.Server())
		if mode == "linked" {
			must(0, Link(&info, must(os.ReadFile(exampleModule))))
		}
		tfbridge.NewProvider(context.Background(), nil, info.Name, info.Version, info.P, info, nil)
		return
	}
	for _, name := range []string{"UPSTATE_FLAGS", "UPSTATE_ENABLE", "UPSTATE_DISABLE", "UPSTATE_SKIPS"} {
		must(0, os.Unsetenv(name))
	}
	m.Run()
}

func compare(b *testing.B, unlinked, linked func()) {
	var times [2][]time.Duration
	for turn := 0; b.Loop(); turn++ {
		for _, which := range []int{turn % 2, 1 - turn%2} {
			started := time.Now()
			[]func(){unlinked, linked}[which]()
			times[which] = append(times[which], time.Since(started))
		}
	}
	medianMs := func(all []time.Duration) float64 {
		slices.Sort(all)
		return all[len(all)/2].Seconds() * 1000
	}
	without, with := medianMs(times[0]), medianMs(times[1])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(without, "unlinked-ms")
	b.ReportMetric(with-without, "added-ms")
	b.ReportMetric(with/without, "ratio")
}

func BenchmarkStart(b *testing.B) {
	start := func(mode string) func() {
		return func() {
			command := exec.Command(must(os.Executable()))
			command.Env = []string{startOnly + "=" + mode}
			require.NoError(b, command.Run())
		}
	}
	compare(b, start("unlinked"), start("linked"))
}

func benchmarkDiff(b *testing.B, version int) {
	for _, k := range kinds {
		b.Run(k.name, func(b *testing.B) {
			outputs, _ := k.stored(b, version, true)
			inputs := inputsAt(2)
			diff := func(p *bridged) func() { return func() { must(p.call("Diff", outputs, inputs)) } }
			compare(b, diff(k.start(b, 2)), diff(k.start(b, 2, linked(b, exampleModule, true))))
		})
	}
}

func BenchmarkDiffOfACurrentResource(b *testing.B) { benchmarkDiff(b, 2) }

func BenchmarkDiffOfAnOldResource(b *testing.B) { benchmarkDiff(b, 0) }

// The first upgrade in a process also compiles the module.
func BenchmarkFirstDiffOfAnOldResource(b *testing.B) {
	outputs, _ := sdk.stored(b, 0, true)
	first := func(changes ...func(*tfbridge.ProviderInfo)) func() {
		return func() { must(sdk.start(b, 2, changes...).call("Diff", outputs, inputsAt(2))) }
	}
	compare(b, first(), first(linked(b, exampleModule, true)))
}
