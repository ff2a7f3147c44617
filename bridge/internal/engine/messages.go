package engine

// This file holds the messages that docs/wasm-interface.md describes.

import "upstate/bridge/internal/mapping"

const interfaceVersion = 1

type call struct {
	Interface int          `json:"interface"`
	Start     *startCall   `json:"start,omitempty"`
	Inspect   *inspectCall `json:"inspect,omitempty"`
	Upgrade   *UpgradeCall `json:"upgrade,omitempty"`
}

type startCall struct {
	Provider string `json:"provider"`
}

type inspectCall struct {
	Provider     string         `json:"provider"`
	ResourceType string         `json:"resource_type"`
	Target       int            `json:"target"`
	Fields       mapping.Fields `json:"fields"`
}

// An UpgradeCall asks for the steps that are due on one resource's outputs.
type UpgradeCall struct {
	Provider     string         `json:"provider"`
	ResourceType string         `json:"resource_type"`
	Target       int            `json:"target"`
	Framework    bool           `json:"framework"`
	ZeroDefault  bool           `json:"zero_default,omitempty"`
	Review       bool           `json:"review,omitempty"`
	Seed         []byte         `json:"seed,omitempty"`
	Fields       mapping.Fields `json:"fields"`
	Outputs      any            `json:"outputs"`
}

type answer struct {
	Interface int    `json:"interface"`
	Error     string `json:"error"`

	// To start.
	ResourceTypes []string `json:"resource_types"`

	// To inspect.
	Faults []string `json:"faults"`

	// To upgrade.
	Outcome    string         `json:"outcome"`
	From       int            `json:"from"`
	Outputs    map[string]any `json:"outputs"`
	NewSecrets []string       `json:"new_secrets"`
	Review
}

// A Review is what the steps that ran say of themselves.
type Review struct {
	// The Pulumi paths that they declare they remove or reshape.
	Declared []string `json:"declared"`
	// The Terraform paths that they declare they remove, and left there.
	LeftOver []string `json:"left_over"`
	// The Terraform paths that they set, and the schema lacks.
	Unknown []string `json:"unknown"`
}

// A refusal is an error that the module itself reports. It never holds a value.
type refusal string

func (r refusal) Error() string { return string(r) }
