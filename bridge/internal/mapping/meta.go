package mapping

// This file reads __meta, so that a current resource costs no call into the module.

import (
	"encoding/json"
	"maps"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// The properties that the bridge adds to a resource's own.
const (
	MetaKey     resource.PropertyKey = "__meta"
	DeltaKey    resource.PropertyKey = "__pulumi_raw_state_delta"
	DefaultsKey resource.PropertyKey = "__defaults"
)

const (
	versionField = "schema_version"
	// Lasts for one call: the bridge builds a Plugin Framework resource's __meta anew.
	hookField = "upstate_hook_has_run"
)

// Meta is a resource's __meta.
type Meta struct {
	// 0 where none is stored.
	Version int
	fields  map[string]json.RawMessage
}

// ReadMeta reports false for a __meta that is there but malformed.
func ReadMeta(props resource.PropertyMap) (Meta, bool) {
	property := props[MetaKey]
	if !property.IsString() {
		return Meta{}, property.IsNull()
	}
	var read Meta
	if json.Unmarshal([]byte(property.StringValue()), &read.fields) != nil {
		return read, false
	}
	stored, ok := read.fields[versionField]
	if !ok {
		return read, true
	}
	var digits string
	if json.Unmarshal(stored, &digits) != nil {
		return read, false
	}
	version, err := strconv.Atoi(digits)
	read.Version = version
	return read, err == nil
}

// AfterHook is the property with the version that the provider's own hook returned.
func (m Meta) AfterHook(version int64) resource.PropertyValue {
	fields := map[string]json.RawMessage{}
	maps.Copy(fields, m.fields)
	fields[versionField] = json.RawMessage(strconv.Quote(strconv.FormatInt(version, 10)))
	fields[hookField] = json.RawMessage("true")
	text, _ := json.Marshal(fields) // Every value in it is JSON already.
	return resource.NewStringProperty(string(text))
}

// HookHasRun reports whether AfterHook made this __meta.
func (m Meta) HookHasRun() bool {
	return m.fields[hookField] != nil
}
