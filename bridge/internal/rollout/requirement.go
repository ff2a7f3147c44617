package rollout

// This file reads requirements on a release by Cargo's rules. Go's libraries follow npm's, which
// differ on bare versions, partial versions and prereleases; so they only parse and order versions.

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"
)

// As in Cargo.
const maxBounds = 32

// A Release is a semantic version, or in a requirement its first numbers.
type Release struct {
	numbers []uint64
	// With its leading "-".
	prerelease string
}

// ParseRelease reads a whole semantic version, with or without a leading v.
func ParseRelease(text string) (Release, bool) {
	release, ok := parsePartial(strings.TrimLeft(text, "v"))
	return release, ok && len(release.numbers) == 3
}

func parsePartial(text string) (Release, bool) {
	tag := "v" + text
	if !semver.IsValid(tag) {
		return Release{}, false
	}
	release := Release{prerelease: semver.Prerelease(tag)}
	core := strings.TrimSuffix(text, release.prerelease+semver.Build(tag))
	for digits := range strings.SplitSeq(core, ".") {
		number, err := strconv.ParseUint(digits, 10, 64)
		if err != nil {
			return Release{}, false
		}
		release.numbers = append(release.numbers, number)
	}
	return release, true
}

func (r Release) String() string {
	var digits []string
	for _, number := range r.numbers {
		digits = append(digits, strconv.FormatUint(number, 10))
	}
	return strings.Join(digits, ".") + r.prerelease
}

// A requirement is met by a release that is within all of its bounds.
type requirement struct {
	bounds []bound
}

type bound struct {
	// Empty for a wildcard, such as 1.*.
	operator string
	version  Release
}

var boundSyntax = regexp.MustCompile(`^ *([<>]=?|[=~^]|) *(\d+(?:\.\d+)*(?:[-+]\S+)?)((?:\.[*xX])*) *$`)

func parseRequirement(text string) (*requirement, bool) {
	if slices.Contains([]string{"*", "x", "X"}, strings.Trim(text, " ")) {
		return &requirement{}, true
	}
	var parsed requirement
	for written := range strings.SplitSeq(text, ",") {
		parts := boundSyntax.FindStringSubmatch(written)
		if parts == nil || len(parsed.bounds) == maxBounds {
			return nil, false
		}
		operator, wildcards := parts[1], strings.Count(parts[3], ".")
		version, ok := parsePartial(parts[2])
		if !ok || len(version.numbers)+wildcards > 3 {
			return nil, false
		}
		if operator == "" && wildcards == 0 {
			operator = "^"
		}
		parsed.bounds = append(parsed.bounds, bound{operator, version})
	}
	return &parsed, true
}

// metBy also takes a prerelease whose release would do: a development build counts as that release.
func (r *requirement) metBy(release Release) bool {
	if r.admits(Release{numbers: release.numbers}) {
		return true
	}
	// Otherwise a bound has to name a prerelease of the very same numbers.
	invites := func(b bound) bool {
		return b.version.prerelease != "" && slices.Equal(b.version.numbers, release.numbers)
	}
	return slices.ContainsFunc(r.bounds, invites) && r.admits(release)
}

func (r *requirement) admits(release Release) bool {
	return !slices.ContainsFunc(r.bounds, func(b bound) bool { return !b.admits(release) })
}

func (b bound) admits(release Release) bool {
	written := b.version.numbers
	shares := func(count int) bool { return slices.Equal(release.numbers[:count], written[:count]) }

	// Only the numbers that are written count, so 1.2.9 is equal to 1.2.
	order := slices.Compare(release.numbers[:len(written)], written)
	if len(written) == 3 {
		order = semver.Compare("v"+release.String(), "v"+b.version.String())
	} else if order == 0 && release.prerelease != "" {
		// But 1.2.9-rc is neither equal to 1.2, nor below or above it.
		return b.operator == "^"
	}

	switch b.operator {
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case ">=":
		return order >= 0
	case "~":
		return order >= 0 && shares(min(len(written), 2))
	case "^":
		// The first number that is not zero is the one that breaks compatibility.
		if first := slices.IndexFunc(written, func(number uint64) bool { return number != 0 }); first >= 0 {
			return order >= 0 && shares(first+1)
		}
		return order >= 0 && shares(len(written))
	default:
		return order == 0
	}
}

// String spells the requirement as Cargo does.
func (r *requirement) String() string {
	if len(r.bounds) == 0 {
		return "*"
	}
	var spelled []string
	for _, b := range r.bounds {
		if b.operator == "" {
			spelled = append(spelled, b.version.String()+".*")
		} else {
			spelled = append(spelled, b.operator+b.version.String())
		}
	}
	return strings.Join(spelled, ", ")
}
