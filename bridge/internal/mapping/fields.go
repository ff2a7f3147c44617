package mapping

// This file says how Pulumi holds a resource's attributes.

import (
	"encoding/json"
	"strings"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	shim "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim"
)

// Fields are the attributes of a resource or a block, by their Terraform names.
type Fields map[string]Field

// A Field is one attribute.
type Field struct {
	// The Pulumi name.
	Name   string `json:"name"`
	Layout Layout `json:"layout"`
	Secret bool   `json:"secret,omitempty"`

	outputOnly bool
}

// A Kind is a sort of Terraform type, spelled as a catalogue spells it.
type Kind string

// The kinds.
const (
	String  Kind = "string"
	Number  Kind = "number"
	Bool    Kind = "bool"
	Dynamic Kind = "dynamic"
	List    Kind = "list"
	Set     Kind = "set"
	Map     Kind = "map"
	Object  Kind = "object"
)

// A Layout is a Terraform type, with what Pulumi makes of it.
type Layout struct {
	Kind Kind
	// Of a list, a set or a map.
	Element *Layout
	// Of a list or a set: Pulumi holds its one item in its place.
	Single bool
	// Of an object.
	Fields Fields
	// Of a scalar to which the provider gives another type in Pulumi.
	coerced Kind
}

// MarshalJSON writes the layout as docs/wasm-interface.md describes it.
func (l Layout) MarshalJSON() ([]byte, error) {
	tagged := func(tag string, contents any) ([]byte, error) { return json.Marshal(map[string]any{tag: contents}) }
	switch {
	case l.Single:
		return tagged("single", l.Element)
	case l.Kind == List, l.Kind == Set:
		return tagged("list", l.Element)
	case l.Kind == Map:
		return tagged("map", l.Element)
	case l.Kind == Object:
		return tagged("block", l.Fields)
	case l.Kind == Dynamic:
		return json.Marshal("unknown")
	case l.coerced != "":
		return tagged("coerced", map[string]Kind{"terraform": l.Kind, "pulumi": l.coerced})
	default:
		return json.Marshal("scalar")
	}
}

func fieldsOf(schemas shim.SchemaMap, infos map[string]*tfbridge.SchemaInfo, framework bool) Fields {
	fields := Fields{}
	schemas.Range(func(name string, schema shim.Schema) bool {
		info := infos[name]
		secret := schema.Sensitive()
		if info != nil && info.Secret != nil {
			secret = *info.Secret
		}
		fields[name] = Field{
			Name:       tfbridge.TerraformToPulumiNameV2(name, schemas, infos),
			Layout:     layoutOf(schema, info, framework),
			Secret:     secret,
			outputOnly: schema.Computed() && !schema.Optional(),
		}
		return true
	})
	return fields
}

func layoutOf(schema shim.Schema, info *tfbridge.SchemaInfo, framework bool) Layout {
	if info == nil {
		info = &tfbridge.SchemaInfo{}
	}
	collection := func(kind Kind) Layout {
		element := elementLayout(schema, info.Elem, framework)
		return Layout{Kind: kind, Element: &element, Single: kind != Map && tfbridge.IsMaxItemsOne(schema, info)}
	}
	switch schema.Type() {
	case shim.TypeList:
		return collection(List)
	case shim.TypeSet:
		return collection(Set)
	case shim.TypeMap:
		block, isBlock := schema.Elem().(shim.Resource)
		if !isBlock {
			return collection(Map)
		}
		// This is how the shim spells an object. The SDK has none, and reads it as a map of strings.
		if !framework {
			return Layout{Kind: Map, Element: &Layout{Kind: String}}
		}
		infos := info.Fields
		if info.Elem != nil && info.Elem.Fields != nil {
			infos = info.Elem.Fields
		}
		return Layout{Kind: Object, Fields: fieldsOf(block.Schema(), infos, framework)}
	case shim.TypeString:
		return scalarLayout(String, info)
	case shim.TypeInt, shim.TypeFloat:
		return scalarLayout(Number, info)
	case shim.TypeBool:
		return scalarLayout(Bool, info)
	default:
		return Layout{Kind: Dynamic}
	}
}

func elementLayout(collection shim.Schema, info *tfbridge.SchemaInfo, framework bool) Layout {
	switch element := collection.Elem().(type) {
	case shim.Schema:
		return layoutOf(element, info, framework)
	case shim.Resource:
		var infos map[string]*tfbridge.SchemaInfo
		if info != nil {
			infos = info.Fields
		}
		return Layout{Kind: Object, Fields: fieldsOf(element.Schema(), infos, framework)}
	default:
		return Layout{Kind: Dynamic}
	}
}

// The scalar types that a provider may give an attribute in place of its own.
var overrides = map[string]Kind{
	"string": String,
	"bool":   Bool, "boolean": Bool,
	"int": Number, "integer": Number, "float": Number, "number": Number,
}

func scalarLayout(terraform Kind, info *tfbridge.SchemaInfo) Layout {
	layout := Layout{Kind: terraform}
	if pulumi := overrides[strings.ToLower(string(info.Type))]; pulumi != terraform {
		layout.coerced = pulumi
	}
	return layout
}
