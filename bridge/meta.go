package bridge

// This file reads __meta, so that a current resource costs no call into the module.

import (
	"encoding/json"
	"maps"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

const (
	metaKey  resource.PropertyKey = "__meta"
	deltaKey resource.PropertyKey = "__pulumi_raw_state_delta"

	versionField = "schema_version"
	// Lasts for one call: the bridge builds a Plugin Framework resource's __meta anew.
	hookField = "upstate_hook_has_run"
)

type meta struct {
	present bool
	// 0 where none is stored.
	version int
	fields  map[string]json.RawMessage
}

// readMeta reports false for a __meta that is there but malformed.
func readMeta(props resource.PropertyMap) (meta, bool) {
	property := props[metaKey]
	if !property.IsString() {
		return meta{}, property.IsNull()
	}
	read := meta{present: true}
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
	read.version = version
	return read, err == nil
}

// afterHook is the property with the version that the provider's own hook returned.
func (m meta) afterHook(version int64) resource.PropertyValue {
	fields := map[string]json.RawMessage{}
	maps.Copy(fields, m.fields)
	fields[versionField] = json.RawMessage(strconv.Quote(strconv.FormatInt(version, 10)))
	fields[hookField] = json.RawMessage("true")
	text, _ := json.Marshal(fields) // Every value in it is JSON already.
	return resource.NewStringProperty(string(text))
}

func (m meta) hookHasRun() bool {
	return m.fields[hookField] != nil
}
