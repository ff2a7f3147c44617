package bridgetest

// This file follows values through a refresh by their text, since Go upgraders do not say what they move.

import (
	"slices"
	"strings"
)

// A shorter text turns up inside others by chance.
const telling = 4

func isTelling(text string) bool {
	return len(text) >= telling && text != "true" && text != "false"
}

// lostPaths lists the values that are neither set where they were nor newly placed elsewhere, and
// are not declared.
func lostPaths(before, after []leaf, byChain, drops []string) []string {
	gone, arrived := without(before, after), without(after, before)
	unclaimed := slices.Clone(arrived)
	// An arrival accounts for one value only: a `true` that was renamed must not hide one that was lost.
	claim := func(accounts func(leaf) bool) bool {
		index := slices.IndexFunc(unclaimed, accounts)
		if index >= 0 {
			unclaimed = slices.Delete(unclaimed, index, index+1)
		}
		return index >= 0
	}
	hasMoved := func(old leaf) bool { return claim(func(now leaf) bool { return now.text == old.text }) }
	hasChanged := func(old leaf) bool { return claim(func(now leaf) bool { return now.keys == old.keys }) }
	isInsideAnother := func(old leaf) bool {
		return slices.ContainsFunc(arrived, func(now leaf) bool {
			isPart := isTelling(old.text) && now.text != old.text && strings.Contains(now.text, old.text)
			return isPart || now.keys != "."+now.path && strings.HasSuffix(now.keys, "."+old.text)
		})
	}

	var undeclared []leaf
	for _, old := range gone {
		if old.isUnder(byChain) {
			hasMoved(old) // It takes its arrival out of the running.
		} else if !old.isUnder(drops) {
			undeclared = append(undeclared, old)
		}
	}
	for _, isKept := range []func(leaf) bool{hasMoved, hasChanged, isInsideAnother} {
		undeclared = slices.DeleteFunc(undeclared, isKept)
	}
	var paths []string
	for _, old := range undeclared {
		paths = append(paths, old.path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// without removes from leaves one for each of others that has the same place and text.
func without(leaves, others []leaf) []leaf {
	counts := map[[2]string]int{}
	for _, other := range others {
		counts[[2]string{other.keys, other.text}]++
	}
	var rest []leaf
	for _, each := range leaves {
		if identity := [2]string{each.keys, each.text}; counts[identity] > 0 {
			counts[identity]--
		} else {
			rest = append(rest, each)
		}
	}
	return rest
}
