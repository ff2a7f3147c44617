package bridge

// This file writes a catalogue, in the format that docs/catalogues.md describes.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"

	"upstate/bridge/internal/mapping"
	"upstate/bridge/internal/rollout"
)

type catalogueHead struct {
	Version    int           `json:"catalogue_version"`
	Provider   string        `json:"provider"`
	Releases   []string      `json:"releases"`
	FromSource []string      `json:"from_source"`
	Pulumi     pulumiPackage `json:"pulumi"`
}

type pulumiPackage struct {
	Package      string `json:"package"`
	SetsFlagFrom string `json:"sets_flag_from,omitempty"`
}

type typeEntry struct {
	Versions  []int                `json:"versions"`
	Framework []int                `json:"framework,omitempty"`
	Schemas   map[int]*schemaEntry `json:"schemas,omitempty"`
	Pulumi    pulumiNames          `json:"pulumi"`
}

type pulumiNames struct {
	Tokens  []string          `json:"tokens"`
	Renamed map[string]string `json:"renamed,omitempty"`
}

type schemaEntry struct {
	Type      any      `json:"type"`
	Sensitive []string `json:"sensitive,omitempty"`
	Single    []string `json:"single,omitempty"`

	renamed map[string]string
}

// Catalogue describes a provider's release for `upstate --catalogue FILE`: its types, with their
// schema versions, tokens and Pulumi names. The same info always gives the same bytes.
//
// Pass info as it is before Link, which sets the flag by the environment that it runs in.
func Catalogue(info tfbridge.ProviderInfo) ([]byte, error) {
	if info.P == nil {
		return nil, errors.New("upstate: set ProviderInfo.P before calling Catalogue")
	}
	if _, ok := rollout.ParseRelease(info.Version); !ok {
		return nil, fmt.Errorf("upstate: ProviderInfo.Version is %q; set it to the release, such as 1.2.3", info.Version)
	}
	types := typeEntries(&info)
	if len(types) == 0 {
		return nil, errors.New("upstate: no resource has a token; complete ProviderInfo.Resources before calling Catalogue")
	}
	pkg, release := mapping.Package(&info), strings.TrimLeft(info.Version, "v")
	head := catalogueHead{
		Version:    1,
		Provider:   rollout.TerraformName(pkg),
		Releases:   []string{release},
		FromSource: []string{},
		Pulumi:     pulumiPackage{Package: pkg},
	}
	if info.EnableZeroDefaultSchemaVersion {
		head.Pulumi.SetsFlagFrom = release
	}

	// Each type has a line, so that two releases' catalogues compare well.
	var lines [][]byte
	for _, name := range slices.Sorted(maps.Keys(types)) {
		lines = append(lines, fmt.Appendf(nil, "%s:%s", compact(name), compact(types[name])))
	}
	opening := bytes.TrimSuffix(compact(head), []byte("}"))
	return fmt.Appendf(nil, "%s,\"types\":{\n%s\n}}\n", opening, bytes.Join(lines, []byte(",\n"))), nil
}

func compact(value any) []byte {
	text, _ := json.Marshal(value) // A catalogue holds only text and whole numbers.
	return text
}

func typeEntries(info *tfbridge.ProviderInfo) map[string]*typeEntry {
	entries := map[string]*typeEntry{}
	for _, token := range mapping.Tokens(info) {
		entry := entries[token.Resource.Type]
		if entry == nil {
			entry = newTypeEntry(token.Resource)
			entries[token.Resource.Type] = entry
		}
		entry.Pulumi.Tokens = append(entry.Pulumi.Tokens, string(token.Name))
	}
	return entries
}

func newTypeEntry(of *mapping.Resource) *typeEntry {
	entry := &typeEntry{Versions: []int{of.Version}}
	if of.Framework {
		entry.Framework = []int{0}
	}
	if of.Version == 0 {
		return entry
	}
	fields := maps.Clone(of.Fields())
	// The SDK gives every resource an id that its schema need not list.
	if _, listed := fields["id"]; !listed && !of.Framework {
		fields["id"] = mapping.Field{Name: "id", Layout: mapping.Layout{Kind: mapping.String}}
	}
	schema := &schemaEntry{renamed: map[string]string{}}
	schema.Type = schema.add("", mapping.Layout{Kind: mapping.Object, Fields: fields})
	entry.Schemas = map[int]*schemaEntry{of.Version: schema}
	entry.Pulumi.Renamed = schema.renamed
	return entry
}

// add notes what is special at and below path, and returns the type there.
func (s *schemaEntry) add(path string, layout mapping.Layout) any {
	if layout.Single {
		s.Single = append(s.Single, path)
	}
	if layout.Element != nil {
		return map[mapping.Kind]any{layout.Kind: s.add(path, *layout.Element)}
	}
	if layout.Kind != mapping.Object {
		return layout.Kind
	}
	members := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(layout.Fields)) {
		field, below := layout.Fields[name], strings.TrimPrefix(path+"."+name, ".")
		if field.Secret {
			s.Sensitive = append(s.Sensitive, below)
		}
		if field.Name != camelCase(name) {
			s.renamed[below] = field.Name
		}
		members[name] = s.add(below, field.Layout)
	}
	return map[mapping.Kind]any{mapping.Object: members}
}

// camelCase is the name that a catalogue's reader assumes. Underscores at either end stay.
func camelCase(name string) string {
	inner := strings.Trim(name, "_")
	words := strings.FieldsFunc(inner, func(letter rune) bool { return letter == '_' })
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return strings.Replace(name, inner, strings.Join(words, ""), 1)
}
