package mapping

// This file lists the tokens under which a provider's resources may be stored.

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
)

// A Token is a Pulumi type, with the entry of ProviderInfo.Resources that serves it.
type Token struct {
	Name     tokens.Type
	Key      string
	Info     *tfbridge.ResourceInfo
	Resource *Resource
}

// Tokens lists each entry's Tok in the order of their keys, and then their aliases. No token is
// listed twice, so an alias that is also a Tok belongs to the entry that has it as its Tok.
func Tokens(info *tfbridge.ProviderInfo) []Token {
	var own, aliases []Token
	for _, key := range slices.Sorted(maps.Keys(info.Resources)) {
		entry := info.Resources[key]
		described := Describe(info.P, key, entry)
		if described == nil || entry.Tok == "" {
			continue
		}
		own = append(own, Token{entry.Tok, key, entry, described})
		for _, alias := range entry.Aliases {
			if alias.Type != nil {
				aliases = append(aliases, Token{tokens.Type(*alias.Type), key, entry, described})
			}
		}
	}
	var all []Token
	listed := map[tokens.Type]bool{}
	for _, token := range slices.Concat(own, aliases) {
		if !listed[token.Name] {
			listed[token.Name] = true
			all = append(all, token)
		}
	}
	return all
}
