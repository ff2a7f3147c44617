package bridge

// The cross-tests: a linked provider is given what its own upgraders would make of a state.

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/require"

	"upstate/bridge/internal/engine"
	"upstate/bridge/internal/mapping"
)

var update = flag.Bool("update", false, "record testdata/bridge again")

// A storedCase is a state written at one schema version, with what its __meta then says.
type storedCase struct {
	name    string
	version int
	// Empty for what the bridge wrote, which at version 0 is nothing.
	meta string
}

var storedCases = []storedCase{{"missing", 0, ""}, {"0", 0, "0"}, {"1", 1, ""}, {"current", 2, ""}, {"too-new", 2, "3"}}

type crossCase struct {
	kind
	storedCase
	withDelta bool
	outputs   props
	state     object
}

func (k kind) crossCases(t *testing.T) []crossCase {
	var cases []crossCase
	for _, stored := range storedCases {
		for _, withDelta := range []bool{false, true} {
			outputs, state := k.stored(t, stored.version, withDelta)
			require.Equal(t, stored.version > 0, outputs.HasValue(metaKey))
			if stored.meta != "" {
				outputs[metaKey] = metaAt(stored.meta)
			}
			cases = append(cases, crossCase{k, stored, withDelta, outputs, state})
		}
	}
	return cases
}

func (c crossCase) String() string {
	return fmt.Sprintf("%s-%s-%s", c.kind.name, c.storedCase.name, map[bool]string{true: "delta", false: "plain"}[c.withDelta])
}

func (c crossCase) isGated() bool {
	return c.storedCase.name == "missing" && !c.withDelta && !c.framework
}

func TestTheProviderReceivesWhatItsOwnUpgradersGive(t *testing.T) {
	for _, k := range kinds {
		cases := k.crossCases(t)
		for _, on := range []bool{false, true} {
			provider := k.start(t, 2, linked(t, exampleModule, on))
			for _, c := range cases {
				for _, method := range stateCalls {
					t.Run(fmt.Sprintf("%s/flag=%t/%s", c, on, method), func(t *testing.T) {
						if c.storedCase.name == "too-new" {
							_, err := provider.call(method, c.outputs, changedInputs())
							require.ErrorContains(t, err, "stored at schema version 3, but the provider knows only version 2")
							require.Nil(t, provider.received)
							return
						}
						version := c.version
						if c.isGated() && !on {
							version = 2 // The legacy rule.
						}

						require.Equal(t, k.upgradeDirectly(t, c.state, version), provider.receives(t, method, c.outputs))
						require.Zero(t, provider.upgrades, "a step ran again in the provider")
					})
				}
			}
		}
	}
}

// The recordings let `cargo test` replay these states. Their answers come from the bridge and the
// provider's own upgraders, with upstate not linked.
func TestRecordingsAreWhatTheBridgeGives(t *testing.T) {
	for _, k := range kinds {
		info := k.info(2, &spy{})
		schema := mapping.Describe(info.P, serverType, info.Resources[serverType])
		for _, c := range k.crossCases(t) {
			// The bridge unwraps secrets before any hook.
			outputs := resource.NewObjectProperty(withoutSecrets(c.outputs))
			recording := must(json.MarshalIndent(object{
				"recording_version": 1,
				"upgrade": engine.UpgradeCall{
					Provider: info.Name, ResourceType: serverType, Target: schema.Version,
					Framework: k.framework, Fields: schema.Fields(), Outputs: new(engine.Codec).Encode(outputs),
				},
				"flag_off": c.observe(t, false),
				"flag_on":  c.observe(t, true),
			}, "", "  "))

			path := fmt.Sprintf("../testdata/bridge/%s.json", c)
			if *update {
				require.NoError(t, os.WriteFile(path, append(recording, '\n'), 0o644))
			}
			require.JSONEq(t, string(must(os.ReadFile(path))), string(recording), "go test -run Recordings -update")
		}
	}
}

func (c crossCase) observe(t *testing.T, on bool) object {
	provider := c.start(t, 2)
	if on {
		provider = c.start(t, 2, withOwnFlag)
	}
	_, err := provider.call("Read", c.outputs, nil)
	switch {
	case err != nil:
		require.ErrorContains(t, err, "upgrade the provider")
		return object{"outcome": "refused"}
	case provider.upgrades == 0 && c.version == 2:
		return object{"outcome": "current"}
	case provider.upgrades == 0:
		return object{"outcome": "held-by-flag"}
	}
	// Only with a delta does the bridge show the upgraders the whole state.
	whole, _ := c.stored(t, c.version, true)
	outputs := withoutSecrets(must(provider.call("Read", whole, nil)))
	delete(outputs, deltaKey)
	return object{"outcome": "upgraded", "outputs": outputs.Mappable()}
}

func withoutSecrets(values props) props {
	var through engine.Codec
	return through.Decode(through.Encode(resource.NewObjectProperty(values))).ObjectValue()
}
