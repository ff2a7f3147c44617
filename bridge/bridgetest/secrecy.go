package bridgetest

// This file finds secrets that a refresh revealed, and keeps values out of failure messages.

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"upstate/bridge/internal/mapping"
)

// A leak is two paths.
type leak struct{ from, to string }

func leaks(before, after []leaf) []leak {
	oldSecrets, oldPlain := bySecrecy(before)
	newSecrets, newPlain := bySecrecy(after)
	// What anyone could read before tells nothing new, wherever it stands now.
	newPlain = slices.DeleteFunc(newPlain, func(plain leaf) bool { return hasText(oldPlain, plain.text) })

	var found []leak
	for _, secret := range oldSecrets {
		isStillSecret := hasText(newSecrets, secret.text)
		wasPlainToo := hasText(oldPlain, secret.text)
		for _, plain := range newPlain {
			holdsIt := isTelling(secret.text) && strings.Contains(plain.text, secret.text)
			// A short value or a part may be chance, unless the secret is no longer anywhere else.
			cameOfIt := plain.text == secret.text || isTelling(plain.text) && strings.Contains(secret.text, plain.text)
			revealed := !wasPlainToo && (holdsIt || cameOfIt && !isStillSecret)
			if each := (leak{secret.path, plain.path}); revealed && !slices.Contains(found, each) {
				found = append(found, each)
			}
		}
	}
	return found
}

func bySecrecy(leaves []leaf) (secret, plain []leaf) {
	for _, each := range leaves {
		if each.secret {
			secret = append(secret, each)
		} else {
			plain = append(plain, each)
		}
	}
	return secret, plain
}

func hasText(leaves []leaf, text string) bool {
	return slices.ContainsFunc(leaves, func(each leaf) bool { return each.text == text })
}

const redacted = "***"

var word = regexp.MustCompile(`[\pL\pN]+`)

// redact takes a resource's values out of the provider's words: each whole value, and each word of a secret.
func redact(message string, of *state) string {
	var w walker
	for _, properties := range []resource.PropertyMap{of.outputs, of.inputs} {
		w.visit(resource.NewObjectProperty(properties), place{}, mapping.Layout{})
	}
	// A value that holds another must go first.
	slices.SortFunc(w.leaves, func(a, b leaf) int { return cmp.Compare(len(b.text), len(a.text)) })
	hidden := map[string]bool{}
	for _, each := range w.leaves {
		hidden[each.text] = true
		words := word.FindAllString(each.text, -1)
		if each.secret {
			for _, part := range words {
				hidden[part] = true
			}
		}
		// A short word is hidden only where it stands alone.
		if isTelling(each.text) || !slices.Equal(words, []string{each.text}) {
			quoted := strconv.Quote(each.text)
			message = strings.NewReplacer(each.text, redacted, quoted[1:len(quoted)-1], redacted).Replace(message)
		}
	}
	return word.ReplaceAllStringFunc(message, func(each string) string {
		if hidden[each] {
			return redacted
		}
		return each
	})
}
