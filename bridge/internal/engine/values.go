package engine

// This file converts between Pulumi's values and the JSON that the engine reads and writes.

import (
	"encoding/json"
	"math"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
)

// Under sig.Key, this marks a value that stays on the Go side.
const standIn = "upstate-stand-in"

// A Codec serves one call. What JSON cannot hold, such as an asset, crosses as a stand-in that
// steps can move but not read.
type Codec struct {
	kept []resource.PropertyValue
}

// Encode gives a value as a checkpoint holds it, with secrets in plaintext envelopes.
func (c *Codec) Encode(value resource.PropertyValue) any {
	switch {
	case value.IsNull(), value.IsBool(), value.IsString():
		return value.V
	case value.IsNumber() && !math.IsNaN(value.NumberValue()) && !math.IsInf(value.NumberValue(), 0):
		return value.V
	case value.IsArray():
		items := make([]any, 0, len(value.ArrayValue()))
		for _, item := range value.ArrayValue() {
			items = append(items, c.Encode(item))
		}
		return items
	case value.IsObject():
		members := map[string]any{}
		for name, member := range value.ObjectValue() {
			members[string(name)] = c.Encode(member)
		}
		return members
	case value.IsSecret():
		text, _ := json.Marshal(c.Encode(value.SecretValue().Element)) // Encode gives only JSON.
		return map[string]any{sig.Key: sig.Secret, "plaintext": string(text)}
	default:
		c.kept = append(c.kept, value)
		return map[string]any{sig.Key: standIn, "index": len(c.kept) - 1}
	}
}

// Decode unwraps secrets, since the bridge expects to be given none.
func (c *Codec) Decode(value any) resource.PropertyValue {
	return resource.NewPropertyValueRepl(value, nil, func(part any) (resource.PropertyValue, bool) {
		special, _ := part.(map[string]any)
		var contents any
		if text, ok := special["plaintext"].(string); ok && special[sig.Key] == sig.Secret &&
			json.Unmarshal([]byte(text), &contents) == nil {
			return c.Decode(contents), true
		}
		if index, ok := special["index"].(float64); ok && special[sig.Key] == standIn &&
			index >= 0 && index < float64(len(c.kept)) {
			return c.kept[int(index)], true
		}
		return resource.PropertyValue{}, false
	})
}
