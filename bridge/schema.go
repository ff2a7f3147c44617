package bridge

// This file tells the engine what ProviderInfo says about a resource's names and shapes.

import (
	"strings"
	"sync"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	shim "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

type resourceSchema struct {
	version   int
	framework bool
	fields    func() map[string]field
}

type field struct {
	// The Pulumi name.
	Name   string `json:"name"`
	Layout any    `json:"layout"`
	Secret bool   `json:"secret,omitempty"`

	outputOnly bool
}

func describe(tf shim.Resource, infos map[string]*tfbridge.SchemaInfo, framework bool) *resourceSchema {
	fields := sync.OnceValue(func() map[string]field { return fieldsOf(tf.Schema(), infos, framework) })
	return &resourceSchema{version: tf.SchemaVersion(), framework: framework, fields: fields}
}

// isState tells stored outputs from the inputs that Check, import and get pass to the same hook.
//
// Outputs need not have an id or a __meta: a Plugin Framework resource at version 0 may have
// neither. And inputs may have an id, if the schema lets one be set.
func (s *resourceSchema) isState(props resource.PropertyMap) bool {
	if props.HasValue(metaKey) || props.HasValue(deltaKey) {
		return true
	}
	if _, isInput := props["__defaults"]; isInput {
		return false
	}
	if props.HasValue("id") {
		return true
	}
	for _, field := range s.fields() {
		if field.outputOnly && props.HasValue(resource.PropertyKey(field.Name)) {
			return true
		}
	}
	return false
}

func fieldsOf(schemas shim.SchemaMap, infos map[string]*tfbridge.SchemaInfo, framework bool) map[string]field {
	fields := map[string]field{}
	schemas.Range(func(name string, schema shim.Schema) bool {
		info := infos[name]
		secret := schema.Sensitive()
		if info != nil && info.Secret != nil {
			secret = *info.Secret
		}
		fields[name] = field{
			Name:       tfbridge.TerraformToPulumiNameV2(name, schemas, infos),
			Layout:     layoutOf(schema, info, framework),
			Secret:     secret,
			outputOnly: schema.Computed() && !schema.Optional(),
		}
		return true
	})
	return fields
}

func layoutOf(schema shim.Schema, info *tfbridge.SchemaInfo, framework bool) any {
	if info == nil {
		info = &tfbridge.SchemaInfo{}
	}
	switch schema.Type() {
	case shim.TypeList, shim.TypeSet:
		if tfbridge.IsMaxItemsOne(schema, info) {
			return map[string]any{"single": elementLayout(schema, info.Elem, framework)}
		}
		return map[string]any{"list": elementLayout(schema, info.Elem, framework)}
	case shim.TypeMap:
		block, isBlock := schema.Elem().(shim.Resource)
		if !isBlock {
			return map[string]any{"map": elementLayout(schema, info.Elem, framework)}
		}
		// This is how the shim spells an object. The SDK has none, and reads it as a map of strings.
		if !framework {
			return map[string]any{"map": "scalar"}
		}
		infos := info.Fields
		if info.Elem != nil && info.Elem.Fields != nil {
			infos = info.Elem.Fields
		}
		return map[string]any{"block": fieldsOf(block.Schema(), infos, framework)}
	case shim.TypeString:
		return scalarLayout("string", info)
	case shim.TypeInt, shim.TypeFloat:
		return scalarLayout("number", info)
	case shim.TypeBool:
		return scalarLayout("bool", info)
	default:
		return "unknown"
	}
}

func elementLayout(collection shim.Schema, info *tfbridge.SchemaInfo, framework bool) any {
	switch element := collection.Elem().(type) {
	case shim.Schema:
		return layoutOf(element, info, framework)
	case shim.Resource:
		var infos map[string]*tfbridge.SchemaInfo
		if info != nil {
			infos = info.Fields
		}
		return map[string]any{"block": fieldsOf(element.Schema(), infos, framework)}
	default:
		return "unknown"
	}
}

// The scalar types that a provider may give an attribute in place of its own.
var overrides = map[string]string{
	"string": "string",
	"bool":   "bool", "boolean": "bool",
	"int": "number", "integer": "number", "float": "number", "number": "number",
}

func scalarLayout(terraform string, info *tfbridge.SchemaInfo) any {
	pulumi, overridden := overrides[strings.ToLower(string(info.Type))]
	if !overridden || pulumi == terraform {
		return "scalar"
	}
	return map[string]any{"coerced": map[string]string{"terraform": terraform, "pulumi": pulumi}}
}
