package bridgetest

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/require"

	example "upstate/bridge/example/provider"
	"upstate/bridge/internal/mapping"
)

type object = map[string]any

func secret(value any) resource.PropertyValue {
	return resource.MakeSecret(resource.NewPropertyValue(value))
}

// leavesIn reads values by the example's schema, in which `labels` is a map and `bootDisk` a block.
func leavesIn(values object, framework bool) []leaf {
	info := example.Info(example.Server())
	server := mapping.Tokens(&info)[0].Resource
	server.Framework = framework
	return leavesOf(resource.NewPropertyMapFromMap(values), server)
}

func TestLostValues(t *testing.T) {
	for name, c := range map[string]struct {
		before, after object
		framework     bool
		byChain, lost []string
	}{
		"empty values":               {before: object{"a": "", "b": nil, "c": []any{}, "d": false, "e": 0}},
		"false, in the framework":    {before: object{"a": false}, framework: true, lost: []string{"a"}},
		"emptied":                    {before: object{"a": "x"}, after: object{"a": ""}, lost: []string{"a"}},
		"changed in place":           {before: object{"a": "x"}, after: object{"a": "y"}},
		"moved, and now a string":    {before: object{"a": 20}, after: object{"b": object{"c": "20"}}},
		"moved over another":         {before: object{"a": "x", "b": "y"}, after: object{"b": "x"}, lost: []string{"b"}},
		"equal to one that stayed":   {before: object{"a": "x", "b": "x"}, after: object{"b": "x"}, lost: []string{"a"}},
		"equal to a declared move":   {before: object{"a": true, "b": true}, after: object{"c": true}, byChain: []string{"b"}, lost: []string{"a"}},
		"reordered":                  {before: object{"a": []any{"x", "y"}}, after: object{"a": []any{"y", "x"}}},
		"the first item dropped":     {before: object{"a": []any{"x", "y"}}, after: object{"a": []any{"y"}}, lost: []string{"a"}},
		"joined":                     {before: object{"a": "host", "b": 8080}, after: object{"c": "host:8080"}},
		"split":                      {before: object{"c": "host:8080"}, after: object{"a": "host", "b": 8080}, lost: []string{"c"}},
		"now a key":                  {before: object{"a": object{"key": "k", "value": "v"}}, after: object{"labels": object{"k": "v"}}},
		"equal to a new name":        {before: object{"a": "name"}, after: object{"name": "x"}, lost: []string{"a"}},
		"an entry of a map":          {before: object{"labels": object{"key": "x"}}, lost: []string{"labels"}},
		"a former member of a block": {before: object{"bootDisk": object{"a": object{"b": "x"}}}, lost: []string{"bootDisk.a"}},
		"a key in a secret":          {before: object{"bootDisk": secret(object{"key": "x"})}, lost: []string{"bootDisk"}},
		"declared below an old name": {before: object{"a": []any{object{"b": "x"}}}, byChain: []string{"a.b"}},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.lost, lostPaths(leavesIn(c.before, c.framework), leavesIn(c.after, c.framework), c.byChain, nil))
		})
	}
}

func TestLeaks(t *testing.T) {
	for name, c := range map[string]struct {
		before, after object
		leaks         bool
	}{
		"moved, and secret":          {object{"a": secret("hunter2")}, object{"b": secret("hunter2")}, false},
		"dropped":                    {object{"a": secret("hunter2")}, object{"b": "other"}, false},
		"moved":                      {object{"a": secret("hunter2")}, object{"b": "hunter2"}, true},
		"out of a secret list":       {object{"a": secret([]any{"hunter2"})}, object{"b": "hunter2"}, true},
		"copied into another":        {object{"a": secret("hunter2")}, object{"a": secret("hunter2"), "b": "x:hunter2"}, true},
		"split":                      {object{"a": secret("root:hunter2")}, object{"b": "hunter2"}, true},
		"a number":                   {object{"a": secret(7)}, object{"b": 7}, true},
		"equal to a new default":     {object{"a": secret(true)}, object{"a": secret(true), "b": true}, false},
		"holding a new default":      {object{"a": secret("https://x")}, object{"a": secret("https://x"), "b": "https"}, false},
		"in plain text already":      {object{"a": secret("hunter2"), "id": "hunter2"}, object{"b": "eu/hunter2"}, false},
		"part of a value that moved": {object{"a": secret("prod"), "c": "production"}, object{"b": "production"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			var expected []leak
			if c.leaks {
				expected = []leak{{"a", "b"}}
			}

			require.Equal(t, expected, leaks(leavesIn(c.before, false), leavesIn(c.after, false)))
		})
	}
}

func TestRedact(t *testing.T) {
	values := object{"a": "e", "b": 20, "c": "two\nlines", "d": secret("root:hunter2"), "e": []any{"::"}}
	stored := &state{outputs: resource.NewPropertyMapFromMap(values)}

	require.Equal(t, `expected *** and ***, not "***", *** or *** in 200`,
		redact(`expected e and 20, not "two\nlines", hunter2 or :: in 200`, stored))
}
