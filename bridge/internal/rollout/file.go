package rollout

// This file reads and checks feature-flags.toml. It decodes into maps, because the TOML library
// would match a struct's fields in any letter case.

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"upstate/bridge/internal/text"
)

const (
	flagName = "zero_default_schema_version"
	maxBytes = 1 << 20
)

// A Flag is a valid flag file. Its maps go by TerraformName.
type Flag struct {
	// The stage in force, and the stage that names each provider.
	stage     int64
	stages    map[string]int64
	overrides map[string]override
}

type override struct {
	on bool
	// Nil where the override is on or off.
	releases *requirement
}

type table = map[string]any

// Parse reads the contents of a flag file. An error has the line.
func Parse(file []byte) (*Flag, error) {
	source, document, err := decode(file)
	if err != nil {
		return nil, err
	}
	flag, wrong := readDocument(document)
	if wrong != nil {
		return nil, fmt.Errorf("line %d: %s", lineOf(source, wrong.key), wrong.message)
	}
	return flag, nil
}

func decode(file []byte) (string, table, error) {
	if len(file) > maxBytes {
		return "", nil, errors.New("the file is larger than 1 MiB, so it is no flag file")
	}
	source, err := text.Decode(file)
	if err != nil {
		return "", nil, err
	}
	var document table
	_, err = toml.Decode(source, &document)
	if syntax := (toml.ParseError{}); errors.As(err, &syntax) {
		err = fmt.Errorf("line %d: %s; correct the TOML", syntax.Position.Line, syntax.Message)
	}
	return source, document, err
}

func readDocument(document table) (*Flag, *mistake) {
	// A later format's keys are no misspellings, so the version is judged first.
	version, isNumber := document["version"].(int64)
	if isNumber && version != 1 {
		return nil, at("version").say("this provider reads version 1, not %d; use a newer provider", version)
	}
	if wrong := checkKeys(at(), document, []string{"version", flagName}); wrong != nil {
		return nil, wrong
	}
	if !isNumber {
		return nil, at("version").say("write `version = 1`")
	}
	settings, isTable := document[flagName].(table)
	if !isTable {
		return nil, at(flagName).say("write it as a table, under [%s]", flagName)
	}
	return readFlag(settings)
}

func readFlag(settings table) (*Flag, *mistake) {
	required := []string{"stages", "stage", "since", "soak_days"}
	if wrong := checkKeys(at(flagName), settings, required, "overrides"); wrong != nil {
		return nil, wrong
	}
	stages, last, wrong := readStages(settings["stages"])
	if wrong != nil {
		return nil, wrong
	}
	stage, ok := numberUpTo(last, settings["stage"])
	if !ok {
		return nil, at(flagName, "stage").say("there is no such stage; use 0 to %d", last)
	}
	if !isDay(settings["since"]) {
		return nil, at(flagName, "since").say("`since` must be a day, written as \"2026-01-31\"")
	}
	if _, ok := numberUpTo(math.MaxUint16, settings["soak_days"]); !ok {
		return nil, at(flagName, "soak_days").say("`soak_days` must be a number from 0 to %d", math.MaxUint16)
	}
	overrides, wrong := readOverrides(settings["overrides"])
	if wrong != nil {
		return nil, wrong
	}
	return &Flag{stage: stage, stages: stages, overrides: overrides}, nil
}

func checkKeys(place key, values table, required []string, optional ...string) *mistake {
	known := slices.Concat(required, optional)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return place.child(name).say("unknown field `%s`, expected one of `%s`", name, strings.Join(known, "`, `"))
		}
	}
	for _, name := range required {
		if values[name] == nil {
			return place.say("missing field `%s`; add it", name)
		}
	}
	return nil
}

func numberUpTo(limit int64, value any) (int64, bool) {
	number, ok := value.(int64)
	return number, ok && 0 <= number && number <= limit
}

// readStages also returns how many there are.
func readStages(value any) (map[string]int64, int64, *mistake) {
	place := at(flagName, "stages")
	misshapen := place.say(`write the stages as lists of names, such as [["gcp"], ["*"]]`)
	stages, ok := value.([]any)
	if !ok {
		return nil, 0, misshapen
	}
	byProvider := map[string]int64{}
	for index, stage := range stages {
		names, ok := stage.([]any)
		if !ok {
			return nil, 0, misshapen
		}
		for _, item := range names {
			name, ok := item.(string)
			if !ok {
				return nil, 0, misshapen
			}
			if wrong := addProvider(place, byProvider, name, int64(index+1)); wrong != nil {
				return nil, 0, wrong
			}
		}
	}
	return byProvider, int64(len(stages)), nil
}

func readOverrides(value any) (map[string]override, *mistake) {
	written, ok := value.(table)
	if !ok && value != nil {
		return nil, at(flagName, "overrides").say("write it as a table, under [%s.overrides]", flagName)
	}
	byProvider := map[string]override{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		place := at(flagName, "overrides", name)
		read, ok := readOverride(written[name])
		if name == everyProvider && (!ok || read.on || read.releases != nil) {
			return nil, place.say(`"*" can only be "off", which is the kill switch; use ` + "`stage` for all")
		}
		if !ok {
			return nil, place.say(`an override is "on", "off" or a requirement such as ">=7.0.0"`)
		}
		if wrong := addProvider(place, byProvider, name, read); wrong != nil {
			return nil, wrong
		}
	}
	return byProvider, nil
}

func readOverride(value any) (override, bool) {
	switch value := value.(type) {
	case bool:
		return override{on: value}, true
	case string:
		if word := strings.ToLower(value); word == "on" || word == "off" {
			return override{on: word == "on"}, true
		}
		releases, ok := parseRequirement(value)
		return override{releases: releases}, ok
	default:
		return override{}, false
	}
}

var providerName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func addProvider[T any](place key, byProvider map[string]T, name string, value T) *mistake {
	if name != everyProvider && !providerName.MatchString(strings.TrimSpace(name)) {
		return place.say(`%q is no provider's name; write one such as "aws"`, name)
	}
	if _, again := byProvider[TerraformName(name)]; again {
		return place.say("the provider %q is named twice; keep one", name)
	}
	byProvider[TerraformName(name)] = value
	return nil
}

var dayInQuotes = regexp.MustCompile(`^\d{4}-\d\d-\d\d([Tt ][\d:.Zz+-]+)?$`)

// isDay takes a TOML date, with or without a time, and with or without quotes.
func isDay(value any) bool {
	switch value := value.(type) {
	case time.Time:
		// This is the library's mark on a time of day that has no date.
		return value.Location().String() != "time-local"
	case string:
		return dayInQuotes.MatchString(value) && toml.Unmarshal([]byte("day = "+value), new(table)) == nil
	default:
		return false
	}
}
