package bridgetest

// This file takes properties apart into single values.

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"upstate/bridge/internal/mapping"
)

// A leaf is a value that is not empty, and has none inside it.
type leaf struct {
	place
	// The same for a number or a bool as for the string that spells it.
	text string
}

// A place has no indexes, since a set may come back in another order.
type place struct {
	// The names and map keys on the way, each after a dot. Keys are data, so this is never printed.
	keys string
	// The names alone, as far as the current schema can tell them from keys.
	path   string
	secret bool
}

// isUnder reports whether one of the paths leads to this place, or to something that holds it.
func (p place) isUnder(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		return strings.HasPrefix(p.path+".", path+".") || strings.HasPrefix(p.keys+".", "."+path+".")
	})
}

func leavesOf(properties resource.PropertyMap, of *mapping.Resource) []leaf {
	// The SDK stores false and 0 for what was never set.
	w := walker{zeroIsEmpty: !of.Framework}
	w.visit(resource.NewObjectProperty(properties), place{}, mapping.Layout{Kind: mapping.Object, Fields: of.Fields()})
	return w.leaves
}

type walker struct {
	zeroIsEmpty bool
	leaves      []leaf
}

// visit takes an empty layout for a value that is outside the schema.
func (w *walker) visit(value resource.PropertyValue, at place, layout mapping.Layout) {
	switch {
	case value.IsSecret():
		at.secret = true
		w.visit(value.SecretValue().Element, at, layout)
	case layout.Single && !value.IsArray():
		w.visit(value, at, *layout.Element)
	case value.IsArray():
		for _, item := range value.ArrayValue() {
			w.visit(item, at, elementOf(layout))
		}
	case value.IsObject():
		for _, key := range slices.Sorted(maps.Keys(value.ObjectValue())) {
			if key != mapping.MetaKey && key != mapping.DeltaKey && key != mapping.DefaultsKey {
				below, inner := descend(at, layout, string(key))
				w.visit(value.ObjectValue()[key], below, inner)
			}
		}
	default:
		if text := w.textOf(value); text != "" {
			w.leaves = append(w.leaves, leaf{at, text})
		}
	}
}

func elementOf(layout mapping.Layout) mapping.Layout {
	if layout.Element == nil {
		return layout
	}
	return *layout.Element
}

func descend(at place, layout mapping.Layout, key string) (place, mapping.Layout) {
	at.keys += "." + key
	if layout.Kind == mapping.Map {
		return at, *layout.Element
	}
	named := at
	named.path = strings.TrimPrefix(at.path+"."+key, ".")
	for _, field := range layout.Fields {
		if field.Name == key {
			return named, field.Layout
		}
	}
	// What is a block now may have been a map, and the keys in a secret are secret too.
	if layout.Kind == mapping.Object && !at.secret {
		return named, mapping.Layout{}
	}
	return at, mapping.Layout{}
}

func (w *walker) textOf(value resource.PropertyValue) string {
	switch {
	case value.IsNull(), w.zeroIsEmpty && (value.V == false || value.V == 0.0):
		return ""
	case value.IsString():
		return value.StringValue()
	case value.IsNumber():
		return strconv.FormatFloat(value.NumberValue(), 'f', -1, 64)
	case value.IsBool():
		return strconv.FormatBool(value.BoolValue())
	case value.IsAsset():
		return "asset " + value.AssetValue().Hash
	case value.IsArchive():
		return "archive " + value.ArchiveValue().Hash
	default:
		return fmt.Sprint(value.V)
	}
}
