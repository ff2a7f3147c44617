package rollout

// The Rust evaluator's tests read the same vectors.

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

type vector struct {
	Name, File, Provider, Release, Enable, Disable, Requirement, Reason string
	On, Ours                                                            bool
}

func vectors(t *testing.T, section string) []vector {
	file, err := os.ReadFile("../../../testdata/flag-vectors.json")
	require.NoError(t, err)
	var sections map[string][]vector
	require.NoError(t, json.Unmarshal(file, &sections))
	require.NotEmpty(t, sections[section])
	return sections[section]
}

func TestDecisions(t *testing.T) {
	for _, v := range vectors(t, "decisions") {
		t.Run(v.Name, func(t *testing.T) {
			flag, err := Parse([]byte(v.File))
			require.NoError(t, err)

			decision := flag.Decide(v.Provider, v.Release, Switches{v.Enable, v.Disable})

			require.Equal(t, v.Reason, decision.Reason)
			require.Equal(t, v.On, decision.On)
		})
	}
}

func TestRequirements(t *testing.T) {
	for _, v := range vectors(t, "requirements") {
		t.Run(fmt.Sprint(v.Requirement, " by ", v.Release), func(t *testing.T) {
			wanted, valid := parseRequirement(v.Requirement)
			release, known := ParseRelease(v.Release)

			require.True(t, valid && known)
			require.Equal(t, v.On, wanted.metBy(release))
		})
	}
}

func TestInvalidFiles(t *testing.T) {
	for _, v := range vectors(t, "invalid") {
		t.Run(v.Name, func(t *testing.T) {
			_, err := Parse([]byte(v.File))

			require.Error(t, err)
			require.Regexp(t, `^line [1-9]\d*: `, err.Error())
		})
	}
}

func TestWhichFilesAreOurs(t *testing.T) {
	for _, v := range vectors(t, "ours") {
		t.Run(v.Name, func(t *testing.T) { require.Equal(t, v.Ours, isOurs([]byte(v.File))) })
	}
}
